"""How many of javac's stacks stock perf gets whole, and what each way of taking them costs."""

import argparse
import time
from pathlib import Path

import machine
from stacks import DWARF, reaches_root, recording_of
from jitdump import read_dump
from measure import cost_of, newest_jdk, print_table, scratch_workspace
from workspace import Sample, Workspace, agent_flag

TABLES = agent_flag("unwind=on")
FREQUENCY = 200
WARM_UP_S = 4
# What the JDK exports to its own copy of javac.
JAVAC_NEEDS = ("java.base/jdk.internal.jmod", "java.base/jdk.internal.misc", "java.base/jdk.internal.javac",
               "java.base/sun.reflect.annotation", "jdk.internal.opt/jdk.internal.opt")

# The JVM's flags and perf's. Without the agent's flag it is attached.
CASES: dict[str, tuple[list[str], tuple[str, ...]]] = {
    "tables": ([TABLES], DWARF),
    "attach": ([], DWARF),
    "zgc": ([TABLES, "-XX:+UseZGC"], DWARF),
    "churn": ([TABLES, "-XX:SoftRefLRUPolicyMSPerMB=0"], DWARF),
    "small-copy": ([TABLES], ("--call-graph", "dwarf")),
    "no-tables": ([agent_flag("unwind=off")], DWARF),
    "frame-pointers": ([agent_flag("unwind=off"), "-XX:+PreserveFramePointer"], ("-g",)),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--case", action="append", choices=CASES, help="repeat for several; default: all")
    parser.add_argument("--perf", type=Path, default=Path("perf"), help="the perf to use")


def record_attached(ws: Workspace, jdk: machine.Jdk, javac: list[object]) -> None:
    with ws.start([jdk.java, *javac]) as java:
        time.sleep(WARM_UP_S)
        ws.run(["jattach", java.pid, "load", machine.AGENT, "true", "unwind=on"])
        with recording_of(ws, java.pid, FREQUENCY):
            java.communicate()


def percent(part: int, whole: list[Sample]) -> float:
    return 100 * part / len(whole)


def record_case(ws: Workspace, case: str, jdk: machine.Jdk) -> None:
    java_flags, perf_flags = CASES[case]
    javac = ws.javac_arguments(jdk)
    if case == "churn":
        ws.run([jdk.javac, "-d", ".", Path(__file__).parent / "java/ReloadingJavac.java"])
        javac[:2] = [*(f"--add-exports={package}=ALL-UNNAMED" for package in JAVAC_NEEDS), "ReloadingJavac"]
    if java_flags:
        ws.record([jdk.java, *java_flags, *javac], *perf_flags, frequency=FREQUENCY)
    else:
        record_attached(ws, jdk, javac)


def measure(case: str, jdk: machine.Jdk, perf: Path) -> list[object]:
    with scratch_workspace() as ws:
        ws.perf = perf
        record_case(ws, case, jdk)
        inject = cost_of(ws, [perf, "inject", "--jit", "-i", "perf.data", "-o", "jit.data"])
        script = cost_of(ws, [perf, "script", "--no-inline", "-i", "jit.data"])
        samples = [s for s in ws.samples() if s.thread == "java" and s.stack and s.stack[0].generated]
        # Frame pointers end in the C library, which keeps none.
        whole = sum(reaches_root(s) or (case == "frame-pointers" and any(f.symbol == "JavaMain" for f in s.stack))
                    for s in samples)
        return [case, len(read_dump(*ws.dumps()).unloads), len(samples), percent(whole, samples),
                percent(sum(s.stack[0].named for s in samples), samples),
                (ws.path / "perf.data").stat().st_size / 1e6, inject.wall_s, script.wall_s]


def run(args: argparse.Namespace) -> None:
    jdk = newest_jdk()
    rows = [measure(case, jdk, args.perf) for case in args.case or CASES]
    print(f"javac of JDK {jdk.version} at {FREQUENCY} Hz, samples of its main thread in generated code\n")
    print_table(["Case", "Unloads", "Samples", "% to the root", "% named", "perf.data, MB", "inject, s", "script, s"], rows)
