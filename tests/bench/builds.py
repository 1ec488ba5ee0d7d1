"""`report` and each export on the javac recording, against another build of jitagent."""

import argparse
import hashlib
import os
import sys
from pathlib import Path

import machine
from measure import Cost, cost_of, print_table, scratch_workspace
from recordings import add_recording_argument, count_samples, javac_recording, write_copies
from workspace import Workspace

COMMANDS = {"out.txt": "report", "out.html": "export", "out.json.gz": "export", "out.pb.gz": "export", "out.folded": "export"}
LARGE_SAMPLES = 2_700_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording_argument(parser)
    parser.add_argument("--peer", type=Path, required=True, metavar="JITAGENT", help="the other build's command")
    parser.add_argument("--runs", type=int, default=3, help="the fastest of this many runs counts")
    parser.add_argument("--only", choices=("time", "memory"), help="run one part")


def write_output(ws: Workspace, jitagent: list[object], output: Path, *flags: object) -> tuple[Cost, bytes]:
    """The cost, and a digest of the output. The file is removed, since folded stacks take half a gigabyte."""
    cost = cost_of(ws, [*jitagent, COMMANDS[output.name], "-o", output, *flags])
    with output.open("rb") as file:
        digest = hashlib.file_digest(file, "sha1").digest()
    output.unlink()
    return cost, digest


def compare_times(ws: Workspace, scratch: Path, peer: Path, runs: int) -> None:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        sys.exit("This needs two CPUs.")
    one, two = (["taskset", "-c", ",".join(map(str, cpus[:count]))] for count in (1, 2))
    rows: list[list[object]] = []
    for name, command in COMMANDS.items():
        pairs = [[write_output(ws, [*two, jitagent], scratch / name) for jitagent in (peer, machine.JITAGENT)]
                 for _ in range(runs)]
        theirs, ours = (min(cost.wall_s for cost, _ in results) for results in zip(*pairs))
        alone, digest = write_output(ws, [*one, machine.JITAGENT], scratch / name)
        same = all(pair[1][1] == digest for pair in pairs)
        rows.append([f"{command} -o {name}", theirs, ours, ours / theirs, alone.wall_s, "yes" if same else "NO"])
    print(f"javac, {count_samples(ws):,} samples, two CPUs\n")
    print_table(["Command", "Other build (s)", "This build (s)", "Ratio", "On one CPU (s)", "Same output"], rows)
    if any(row[-1] == "NO" for row in rows):
        sys.exit("The output depends on the number of CPUs, or differs between runs.")


def compare_memory(ws: Workspace, scratch: Workspace, peer: Path) -> None:
    write_copies(ws.path / "perf.data", scratch.path / "perf.data", -(-LARGE_SAMPLES // count_samples(ws)))
    rows: list[list[object]] = []
    for name in ("out.html", "out.pb.gz"):
        theirs, ours = (write_output(scratch, [jitagent], scratch.path / name, "--jit-dir", ws.path)[0]
                        for jitagent in (peer, machine.JITAGENT))
        rows.append([f"export -o {name}", *(round(cost.peak_mib * 2**20 / 1e6) for cost in (theirs, ours)),
                     ours.peak_mib / theirs.peak_mib, ours.wall_s / theirs.wall_s])
    print(f"Copies of that recording under other pids, {count_samples(scratch):,} samples\n")
    print_table(["Command", "Other build's peak (MB)", "This build's peak (MB)", "Ratio", "Time ratio"], rows)


def run(args: argparse.Namespace) -> None:
    with javac_recording(args.recording) as ws, scratch_workspace() as scratch:
        if args.only != "memory":
            compare_times(ws, scratch.path, args.peer.resolve(), args.runs)
        if args.only != "time":
            compare_memory(ws, scratch, args.peer.resolve())
