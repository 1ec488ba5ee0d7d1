"""Java stacks from `jitagent record`, against those of async-profiler in the same JVM."""

import argparse
import contextlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import machine
from agreement import (TOLERANCE, TOP_METHODS, Stacks, agreement, async_profilers_method, java_stacks, jitagents_method,
                       percent_with_unknown_call, stacks_below)
from exported import folded_stacks, stacks_in
from measure import newest_jdk, print_table, scratch_workspace
from workspace import Workspace

# Neither period is a multiple of the other, so the two samplers do not fall into step.
FREQUENCY = 499
# Without `mixed`, async-profiler ends some stacks where the VM calls Java, as it does to load a class.
PEER_OPTIONS = "start,event=cpu,interval=2100us,features=mixed,ann,collapsed"
H2_SECONDS = 8
# H2's start-up is left out: most of its calls are sampled once, by one profiler or the other.
ONLY_BELOW = {"h2": "org.h2.jdbc.JdbcStatement.executeQuery"}


def javac(ws: Workspace, peer: str, _: argparse.Namespace) -> list[object]:
    return [newest_jdk().java, peer, *ws.javac_arguments(newest_jdk())]


def kotlinc(_ws: Workspace, peer: str, _: argparse.Namespace) -> list[object]:
    kotlin = machine.tool("kotlin") or sys.exit("Kotlin is missing; run: cmake/fetch-tools kotlin")
    return ["env", f"JAVA_HOME={newest_jdk().home}", kotlin / "libexec/kotlin/bin/kotlinc", f"-J{peer}", "-d", "classes",
            machine.SOURCE / "tests/e2e/programs/defaults/Orders.kt"]


def h2(ws: Workspace, peer: str, args: argparse.Namespace) -> list[object]:
    if not args.h2.exists():
        sys.exit(f"{args.h2} is missing. Install libh2-java, or name H2's jar with --h2.")
    ws.run([newest_jdk().javac, "-d", ".", Path(__file__).parent / "java/Queries.java"])
    return [newest_jdk().java, peer, "-cp", f"{args.h2.resolve()}:.", "Queries", H2_SECONDS]


PROGRAMS: dict[str, Callable[[Workspace, str, argparse.Namespace], list[object]]] = {
    "javac": javac, "kotlinc": kotlinc, "h2": h2,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=Path, required=True, metavar="libasyncProfiler.so")
    parser.add_argument("--program", action="append", choices=PROGRAMS, help="repeat for several; default: all")
    parser.add_argument("--h2", type=Path, default=Path("/usr/share/java/h2.jar"), metavar="JAR")
    parser.add_argument("--recordings", type=Path, metavar="DIR",
                        help="keep the recordings below DIR, or use those that are there")


def both_profiles(ws: Workspace, program: str, args: argparse.Namespace) -> tuple[Stacks, Stacks]:
    peers_file = ws.path / "peer.folded"
    if not peers_file.exists():
        peer = f"-agentpath:{args.peer.resolve()}={PEER_OPTIONS},file={peers_file}"
        ws.run([machine.JITAGENT, "record", "-e", "cpu-clock", "-F", FREQUENCY, "--keep", "-o", "profile.pb.gz",
                "--", *PROGRAMS[program](ws, peer, args)], timeout=1200)
        shutil.rmtree(ws.path / "src", ignore_errors=True)
    (recording,) = (ws.path / "dumps").rglob("perf.data")
    return (java_stacks(folded_stacks(ws, "-i", recording), jitagents_method),
            java_stacks(stacks_in(peers_file.read_text()), async_profilers_method))


def run(args: argparse.Namespace) -> None:
    rows: list[list[object]] = []
    far: list[list[object]] = []
    for program in args.program or PROGRAMS:
        kept = args.recordings and contextlib.nullcontext(Workspace(args.recordings.resolve() / program))
        with kept or scratch_workspace() as ws:
            ours, peers = both_profiles(ws, program, args)
        if program in ONLY_BELOW:
            ours, peers = (stacks_below(ONLY_BELOW[program], stacks) for stacks in (ours, peers))
        found = agreement(ours, peers)
        rows.append([program, ours.total(), peers.total(), TOP_METHODS - len(found.absent), TOP_METHODS - len(found.far),
                     found.largest, percent_with_unknown_call(ours, peers),
                     percent_with_unknown_call(peers, ours)])
        far += [[program, method, points] for method, points in found.far.items()]
    print(f"Samples with Java frames, and async-profiler's top {TOP_METHODS} methods by total time\n")
    print_table(["Program", "Samples", "Its samples", "Present", f"Within {TOLERANCE:g} points", "Largest difference",
                 "% with a call unknown to it", "Its % with a call unknown to us"], rows)
    if far:
        print_table(["Program", "Method", "Our total minus its (points)"], far)
