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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=30, help="of each recording")
    parser.add_argument("--warm-up", type=float, default=15, help="seconds before the first")
    parser.add_argument("--frequency", type=int, default=99)
    parser.add_argument("--h2", type=Path, help="H2's jar, to run queries instead of a loop over collections")
    parser.add_argument("--peer", type=Path, help="another build's jitagent")
    parser.add_argument("--async-profiler", type=Path, help="libasyncProfiler.so")


@dataclass(frozen=True)
class Outcome:
    rounds_per_cpu_s: float  # of the JVM, while it was sampled
    own_cpu_s: float = 0  # of the recorder from start to page; for async-profiler, of the JVM's start and stop
    wait_s: float = 0  # from the end of sampling to the page


class Jvm:
    def __init__(self, ws: Workspace, process: "subprocess.Popen[str]", seconds: float) -> None:
        self.ws, self.process, self.seconds = ws, process, seconds

    def progress(self) -> tuple[float, float]:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        # async-profiler prints there too.
        rounds, cpu_s = next(line for line in self.process.stdout if line[0].isdigit()).split()
        return float(rounds), float(cpu_s)

    def speed(self) -> float:
        first_rounds, first_cpu_s = self.progress()
        time.sleep(self.seconds)
        rounds, cpu_s = self.progress()
        return (rounds - first_rounds) / (cpu_s - first_cpu_s)

    def alone(self) -> Outcome:
        return Outcome(self.speed())

    def recorded(self, command: Command) -> Outcome:
        with self.ws.start([*command, "-p", self.process.pid, "-n", 0]) as recorder:
            assert recorder.stderr
            if not any("Ctrl-C" in line for line in iter(recorder.stderr.readline, "")):
                sys.exit(f"{command[0]} could not record")
            speed = self.speed()
            end = time.perf_counter()
            recorder.send_signal(signal.SIGINT)
            said = recorder.stderr.read()
            _, recorder.returncode, usage = os.wait4(recorder.pid, 0)
            if recorder.returncode != 0:
                sys.exit(said)
            return Outcome(speed, usage.ru_utime + usage.ru_stime, time.perf_counter() - end)

    def with_async_profiler(self, library: Path, frequency: int) -> Outcome:
        jattach = machine.find_program("jattach") or sys.exit("jattach is not installed.")

        def call(options: str) -> tuple[float, float]:
            """Its seconds, and the JVM's CPU seconds beyond those of the busy thread."""
            cpu_s, start = self.progress()[1], time.perf_counter()
            self.ws.run([jattach, self.process.pid, "load", library.resolve(), "true", options])
            took_s = time.perf_counter() - start
            return took_s, max(self.progress()[1] - cpu_s - took_s, 0)

        _, start_cpu_s = call(f"start,event=cpu,interval={10**9 // frequency}")
        speed = self.speed()
        wait_s, stop_cpu_s = call(f"stop,file={self.ws.path}/async.html")
        return Outcome(speed, start_cpu_s + stop_cpu_s, wait_s)


def run(args: argparse.Namespace) -> None:
    jdk = newest_jdk()
    with scratch_workspace() as ws:
        ws.run([jdk.javac, "-d", ".", JAVA_SOURCES / "Workload.java", JAVA_SOURCES / "Steady.java"])
        program = ["-cp", f".:{args.h2.resolve()}", "Workload", "h2"] if args.h2 else ["Workload"]
        with ws.start([jdk.java, *program]) as process:
            jvm = Jvm(ws, process, args.seconds)
            record = ["record", "-e", "cpu-clock", "-F", args.frequency]
            ways: dict[str, Callable[[], Outcome]] = {
                "Not sampled": jvm.alone,
                "jitagent": partial(jvm.recorded, [machine.JITAGENT, *record]),
                "jitagent through perf": partial(jvm.recorded, [machine.JITAGENT, *record, "--perf", "perf"]),
            }
            if args.peer:
                ways["The peer"] = partial(jvm.recorded, [args.peer.resolve(), *record])
            if args.async_profiler:
                ways["async-profiler"] = partial(jvm.with_async_profiler, args.async_profiler, args.frequency)
            while jvm.progress()[0] == 0:
                time.sleep(0.1)
            time.sleep(args.warm_up)
            runs = [{name: way() for name, way in ways.items()} for _ in range(args.runs)]

    def figures(name: str) -> list[float]:
        """Percentages of a core, then seconds."""
        slowdown = median(100 - 100 * run[name].rounds_per_cpu_s / run["Not sampled"].rounds_per_cpu_s for run in runs)
        own = median(100 * run[name].own_cpu_s / args.seconds for run in runs)
        return [slowdown, own, slowdown + own, median(run[name].wait_s for run in runs)]

    ours = figures("jitagent")
    print_table(
        [f"{args.frequency} Hz for {args.seconds:g} s, median of {args.runs}", "JVM slower, %", "Own CPU, % of a core",
         "Together, %", "Wait for the page, s", "Our own CPU / this", "Ours together / this", "Our wait / this"],
        [[name, *each, *(ours[i] / each[i] if each[i] > 0 else "-" for i in (1, 2, 3))]
         for name in list(ways)[1:] for each in [figures(name)]])
