"""What `jitagent record -p` costs a busy JVM and its machine, and how long the page takes afterwards."""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import machine
from measure import newest_jdk, print_table, scratch_workspace
from workspace import Command, Workspace

JAVA_SOURCES = Path(__file__).parent / "java"

# What the samples cost the busy thread is far below the machine's noise, so it is measured at a higher rate.
PROBE_FREQUENCY = 9999
PROBE_SECONDS = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=30, help="of each recording")
    parser.add_argument("--warm-up", type=float, default=15, help="seconds before the first")
    parser.add_argument("--frequency", type=int, default=99)
    parser.add_argument("--probes", type=int, default=15, help=f"short recordings at {PROBE_FREQUENCY} Hz")
    parser.add_argument("--h2", type=Path, help="H2's jar, to run queries instead of a loop over collections")
    parser.add_argument("--peer", type=Path, help="another build's jitagent")
    parser.add_argument("--async-profiler", type=Path, help="libasyncProfiler.so")


@dataclass(frozen=True)
class Outcome:
    rounds_per_s: float  # of the JVM, while it was sampled
    own_cpu_s: float = 0  # of the recorder and its children, from start to page
    agent_cpu_s: float = 0  # of the JVM's threads that an agent runs on
    wait_s: float = 0  # from the end of sampling to the page


class Jvm:
    def __init__(self, ws: Workspace, process: "subprocess.Popen[str]") -> None:
        self.ws, self.process = ws, process

    def rounds(self) -> int:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        # async-profiler prints there too.
        return int(next(line for line in self.process.stdout if line[0].isdigit()))

    def speed(self, seconds: float) -> float:
        first, start = self.rounds(), time.perf_counter()
        time.sleep(seconds)
        return (self.rounds() - first) / (time.perf_counter() - start)

    def agent_cpu_s(self) -> float:
        threads = [thread for thread in Path(f"/proc/{self.process.pid}/task").iterdir()
                   if (thread / "comm").read_text().strip() in ("Attach Listener", "Service Thread")]
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def recorded(self, command: Command, frequency: int, seconds: float) -> Outcome:
        before_s = self.agent_cpu_s()
        with self.ws.start([*command, "-e", "cpu-clock", "-F", frequency, "-p", self.process.pid, "-n", 0]) as recorder:
            assert recorder.stderr
            if not any("Ctrl-C" in line for line in iter(recorder.stderr.readline, "")):
                sys.exit(f"{command[0]} could not record")
            speed = self.speed(seconds)
            end = time.perf_counter()
            recorder.send_signal(signal.SIGINT)
            said = recorder.stderr.read()
            _, recorder.returncode, usage = os.wait4(recorder.pid, 0)
            wait_s = time.perf_counter() - end
        if recorder.returncode != 0:
            sys.exit(said)
        return Outcome(speed, usage.ru_utime + usage.ru_stime, self.agent_cpu_s() - before_s, wait_s)

    def with_async_profiler(self, library: Path, frequency: int, seconds: float) -> Outcome:
        load = [machine.find_program("jattach") or sys.exit("jattach is not installed."), self.process.pid, "load",
                library.resolve(), "true"]
        before_s = self.agent_cpu_s()
        self.ws.run([*load, f"start,event=cpu,interval={10**9 // frequency}"])
        speed = self.speed(seconds)
        end = time.perf_counter()
        self.ws.run([*load, f"stop,file={self.ws.path}/async.html"])
        return Outcome(speed, 0, self.agent_cpu_s() - before_s, time.perf_counter() - end)


def ways_to_record(jvm: Jvm, args: argparse.Namespace) -> dict[str, Callable[[int, float], Outcome]]:
    ways: dict[str, Callable[[int, float], Outcome]] = {
        "jitagent": partial(jvm.recorded, [machine.JITAGENT, "record"]),
        "jitagent through perf": partial(jvm.recorded, [machine.JITAGENT, "record", "--perf", "perf"]),
    }
    if args.peer:
        ways["The peer"] = partial(jvm.recorded, [args.peer.resolve(), "record"])
    if args.async_profiler:
        ways["async-profiler"] = partial(jvm.with_async_profiler, args.async_profiler)
    return ways


def slowdown_while(jvm: Jvm, way: Callable[[int, float], Outcome]) -> float:
    before = jvm.speed(PROBE_SECONDS / 2)
    sampled = way(PROBE_FREQUENCY, PROBE_SECONDS).rounds_per_s
    return 1 - 2 * sampled / (before + jvm.speed(PROBE_SECONDS / 2))


def run(args: argparse.Namespace) -> None:
    jdk = newest_jdk()
    with scratch_workspace() as ws:
        ws.run([jdk.javac, "-d", ".", "-sourcepath", JAVA_SOURCES, JAVA_SOURCES / "Workload.java"])
        program = ["-cp", f".:{args.h2.resolve()}", "Workload", "h2"] if args.h2 else ["Workload"]
        with ws.start([jdk.java, *program]) as process:
            jvm = Jvm(ws, process)
            ways = ways_to_record(jvm, args)
            while jvm.rounds() == 0:
                time.sleep(0.1)
            time.sleep(args.warm_up)
            runs = [{name: way(args.frequency, args.seconds) for name, way in ways.items()} for _ in range(args.runs)]
            probes = [{name: slowdown_while(jvm, way) for name, way in ways.items()} for _ in range(args.probes)]

    def figures(name: str) -> list[float]:
        """Percentages of a core, then seconds."""
        parts = [median(100 * run[name].own_cpu_s / args.seconds for run in runs),
                 median(100 * run[name].agent_cpu_s / args.seconds for run in runs),
                 median(100 * probe[name] * args.frequency / PROBE_FREQUENCY for probe in probes)]
        return [*parts, sum(parts), median(run[name].wait_s for run in runs)]

    ours = figures("jitagent")
    print_table(
        [f"{args.frequency} Hz for {args.seconds:g} s, median of {args.runs}", "Own CPU, % of a core", "Agent, %",
         "Samples, %", "Together, %", "Wait for the page, s", "Our own CPU / this", "Ours together / this",
         "Our wait / this"],
        [[name, *each, *(ours[i] / each[i] if each[i] > 0 else "-" for i in (0, 3, 4))]
         for name in ways for each in [figures(name)]])
