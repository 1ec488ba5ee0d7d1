"""jitagent export in each format, against samply import on the same javac recording."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import machine
from measure import Cost, cost_of, print_table
from recordings import add_recording_argument, count_samples, javac_recording
from workspace import Command

PEER = "samply import --save-only"
OUTPUTS = {"firefox": "out.json.gz", "html": "out.html", "pprof": "out.pb.gz", "folded": "out.folded"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording_argument(parser)
    parser.add_argument("--runs", type=int, default=5, help="of each command (default: 5)")


def run(args: argparse.Namespace) -> None:
    samply = machine.find_program("samply")
    if not samply:
        sys.exit("samply is not installed.")
    with javac_recording(args.recording) as ws, tempfile.TemporaryDirectory(prefix="jitagent-bench-") as scratch:
        commands: dict[str, tuple[Command, Path]] = {
            PEER: ([samply, "import", "--save-only", "perf.data"], Path(scratch, "samply.json.gz"))
        }
        for name, file in OUTPUTS.items():
            commands[f"jitagent export --format {name}"] = ([machine.JITAGENT, "export"], Path(scratch, file))
        costs: dict[str, list[Cost]] = {name: [] for name in commands}
        sizes: dict[str, int] = {}
        for _ in range(args.runs):
            for name, (command, output) in commands.items():
                costs[name].append(cost_of(ws, [*command, "-o", output]))
                sizes[name] = output.stat().st_size
                output.unlink()

        print(f"{count_samples(ws):,} samples, median of {args.runs} runs\n")
        wall_s = {name: statistics.median(cost.wall_s for cost in runs) for name, runs in costs.items()}
        print_table(
            ["Command", "Time (s)", "Speed against samply", "Peak memory (MiB)", "Output (MiB)"],
            [
                [name, wall_s[name], wall_s[PEER] / wall_s[name], round(max(cost.peak_mib for cost in runs)),
                 f"{sizes[name] / 2**20:.1f}"]
                for name, runs in costs.items()
            ],
        )
