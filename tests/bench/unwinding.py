"""jitagent's unwinding of javac's stack copies, against perf inject plus perf script."""

import argparse

import machine
from exported import exported_samples
from measure import cost_of, newest_jdk, print_table, scratch_workspace
from perf_stacks import FREQUENCY, percent, record_case
from stacks import reaches_root

CASES = ("tables", "attach", "zgc", "churn", "no-tables")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--case", action="append", choices=CASES, help="repeat for several; default: all")


def measure(case: str, jdk: machine.Jdk) -> list[object]:
    with scratch_workspace() as ws:
        record_case(ws, case, jdk)
        ours = cost_of(ws, [machine.JITAGENT, "export", "--format", "folded"])
        samples = [s for s in exported_samples(ws, "--no-inline") if s.thread == "main" and s.stack[0].generated]
        inject = cost_of(ws, [ws.perf, "inject", "--jit", "-i", "perf.data", "-o", "jit.data"])
        script = cost_of(ws, [ws.perf, "script", "--no-inline", "-i", "jit.data"])
        perf_s = inject.wall_s + script.wall_s
        return [case, len(samples), percent(sum(map(reaches_root, samples)), samples),
                percent(sum(s.stack[0].named for s in samples), samples), ours.wall_s, perf_s, perf_s / ours.wall_s]


def run(args: argparse.Namespace) -> None:
    jdk = newest_jdk()
    rows = [measure(case, jdk) for case in args.case or CASES]
    print(f"javac of JDK {jdk.version} at {FREQUENCY} Hz, samples of its main thread in generated code\n")
    print_table(["Case", "Samples", "% to the root", "% named", "jitagent, s", "perf, s", "Times as fast"], rows)
