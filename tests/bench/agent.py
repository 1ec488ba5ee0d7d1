"""The JVM agent's CPU time and dump size on javac, against another agent."""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import machine
from measure import newest_jdk, print_table, scratch_workspace
from workspace import Workspace, agent_flag

FLOOR = "empty callback"
# An agent's work on other threads than the Service Thread. Without frame pointers the agent itself is
# often missing from such a stack, so these include the system calls that only it makes in javac.
AGENT_WORK = ("JvmtiExport::post_", "check_shared_class_file_load_hook", " jvmti_", "sys_pwritev", "sys_writev",
              "pipe_read", "sys_pipe2", "pipe_release")


@dataclass(frozen=True)
class Run:
    share: float  # of all samples, in percent
    dump_bytes: int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=Path, help="another agent, such as perf's libperf-jvmti.so")
    parser.add_argument("--options", action="append", help="our agent's options; repeat to compare")
    parser.add_argument("--runs", type=int, default=5)


def measure(ws: Workspace, command: list[object], library: str) -> Run:
    """Counts the Service Thread's samples, and those of other threads that are in the agent or post to it."""
    ws.run([ws.perf, "record", "-q", "-e", "cpu-clock", "-F", 4000, "-g", "-N", "--no-bpf-event",
            "-o", "perf.data", "--", *command])
    listing = ws.run([ws.perf, "script", "-i", "perf.data", "-F", "comm,ip,sym,dso", "--no-inline"]).stdout
    samples = [sample for sample in listing.split("\n\n") if sample.strip()]
    ours = sum(sample.lstrip().startswith("Service Thread") or any(mark in sample for mark in (library, *AGENT_WORK))
               for sample in samples)
    dump_bytes = sum(dump.stat().st_size for dump in ws.dumps())
    shutil.rmtree(ws.path / "dumps")
    (ws.path / "dumps").mkdir()
    return Run(100 * ours / len(samples), dump_bytes)


def run(args: argparse.Namespace) -> None:
    floor = machine.BUILD / "lib/libempty_agent.so"
    agents = {FLOOR: (f"-agentpath:{floor}", floor.name)}
    if args.peer:
        agents["peer"] = (f"-agentpath:{args.peer.resolve()}", args.peer.name)
    for options in args.options or [""]:
        agents[f"jitagent {options}".strip()] = (agent_flag(options), machine.AGENT.name)

    jdk = newest_jdk()
    runs: dict[str, list[Run]] = {name: [] for name in agents}
    with scratch_workspace() as ws:
        javac = ws.javac_arguments(jdk)
        for _ in range(args.runs):
            for name, (flag, library) in agents.items():
                runs[name].append(measure(ws, [jdk.java, flag, *javac], library))

    share = {name: median(r.share for r in each) for name, each in runs.items()}
    size = {name: median(r.dump_bytes for r in each) / 1e6 for name, each in runs.items()}
    above = {name: share[name] - share[FLOOR] for name in agents}
    print(f"javac of JDK {jdk.version}, median of {args.runs} runs\n")
    print_table(
        ["Agent", "% of all CPU", "Above the floor", "Ratio to peer", "Dump, MB", "Ratio to peer"],
        [[name, share[name], above[name], above[name] / above["peer"] if args.peer else "",
          size[name], size[name] / size["peer"] if args.peer else ""] for name in agents],
    )
