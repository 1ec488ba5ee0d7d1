"""Compares `jitagent report` with perf inject plus perf report, and shows how it scales."""

import argparse
import shutil
from collections.abc import Iterable
from pathlib import Path

import machine
from measure import Cost, cost_of, print_table, scratch_workspace
from recordings import add_recording_argument, count_samples, javac_recording, write_copies
from reports import Report, build_copy_jit, counts_by_perf, counts_by_us
from workspace import Workspace

TOP_SYMBOLS = 100
COPIES = 10
FUNCTION_COUNTS = (20_000, 200_000)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording_argument(parser)
    parser.add_argument("--runs", type=int, default=3, help="the fastest of this many runs counts")
    parser.add_argument("--only", choices=("perf", "samples", "functions"), help="run one part")


def fastest(costs: Iterable[Cost]) -> Cost:
    return min(costs, key=lambda cost: cost.wall_s)


def best_report(ws: Workspace, runs: int, *flags: object) -> Cost:
    return fastest(cost_of(ws, [machine.JITAGENT, "report", *flags]) for _ in range(runs))


def files_below(path: Path) -> set[Path]:
    return {file for file in path.rglob("*") if file.is_file() and not file.is_symlink()}


def compare_with_perf(ws: Workspace, runs: int) -> None:
    before = files_below(ws.path)
    ours = best_report(ws, runs)
    ours_left = len(files_below(ws.path) - before)
    our_counts = counts_by_us(Report(ws, "--no-inline", "--bodies"))

    attempts: list[tuple[Cost, Cost, Cost]] = []
    for _ in range(runs):
        inject = cost_of(ws, ["perf", "inject", "--jit", "-i", "perf.data", "-o", "jit.data"])
        report = ["perf", "report", "-i", "jit.data", "--stdio", "--no-inline", "-g", "none"]
        attempts.append((inject, cost_of(ws, [*report, "--no-children"]), cost_of(ws, [*report, "--children"])))
        perf_counts = counts_by_perf(ws)
        perf_left = files_below(ws.path) - before
        for file in perf_left:
            file.unlink()
        shutil.rmtree(ws.path / "home/.debug", ignore_errors=True)
    inject, flat, with_totals = map(fastest, zip(*attempts))

    rows: list[list[object]] = [["jitagent report", ours.wall_s, ours.peak_mib, ours_left, 1.0, 1.0]]
    for name, cost in (("self cost", flat), ("self and total cost", with_totals)):
        wall_s, peak_mib = inject.wall_s + cost.wall_s, max(inject.peak_mib, cost.peak_mib)
        rows.append([f"perf inject + perf report, {name}", wall_s, peak_mib, len(perf_left),
                     wall_s / ours.wall_s, peak_mib / ours.peak_mib])
    print(f"javac, {count_samples(ws):,} samples\n")
    print_table(["Route", "Time (s)", "Peak (MiB)", "Files left", "Time ratio", "Memory ratio"], rows)

    top = {name for counts in (our_counts, perf_counts) for name, _ in counts.most_common(TOP_SYMBOLS)}
    differing = sorted(name for name in top if our_counts[name] != perf_counts[name])
    print(f"{len(top) - len(differing)} of the top {len(top)} symbols have the same count in both.\n")
    if differing:
        print_table(["Symbol", "jitagent", "perf"], [[name, our_counts[name], perf_counts[name]] for name in differing])


def print_growth(what: str, cases: list[tuple[int, Cost]]) -> None:
    first_size, first = cases[0]
    print_table([what, "Time (s)", "Input ratio", "Time ratio"],
                [[f"{size:,}", cost.wall_s, size / first_size, cost.wall_s / first.wall_s]
                 for size, cost in cases])


def scale_samples(ws: Workspace, runs: int) -> None:
    with scratch_workspace() as scratch:
        write_copies(ws.path / "perf.data", scratch.path / "perf.data", COPIES)
        small, large = ((count_samples(each), best_report(each, runs, "--jit-dir", ws.path)) for each in (ws, scratch))
    print_growth("Samples", [small, large])


def scale_functions(runs: int) -> None:
    cases = []
    for count in FUNCTION_COUNTS:
        with scratch_workspace() as ws:
            ws.record([build_copy_jit(ws, ws.path / "copy_jit"), "many", count], "-g", frequency=10_000)
            print(f"{count:,} functions: {len(Report(ws).rows):,} with samples, {count_samples(ws):,} samples")
            cases.append((count, best_report(ws, runs)))
    print()
    print_growth("Functions", cases)


def run(args: argparse.Namespace) -> None:
    if args.only != "functions":
        with javac_recording(args.recording) as ws:
            if args.only != "samples":
                compare_with_perf(ws, args.runs)
            if args.only != "perf":
                scale_samples(ws, args.runs)
    if args.only in (None, "functions"):
        scale_functions(args.runs)
