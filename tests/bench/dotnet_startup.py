"""Start-up cost of the .NET agent, beside that of the runtime's built-in dump."""

import argparse
import random
import shutil
import statistics
import sys
from collections.abc import Sequence

import dotnet
import machine
from measure import Cost, cost_of, print_table, scratch_workspace
from workspace import Command, Workspace

PEER = "built-in dump"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--program", choices=("small", "compiler"), action="append", help="default: both")
    parser.add_argument("--rounds", type=int, help="default: 200 for the small program, 20 for the compiler")


def paired_difference(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The median of the rounds' differences in milliseconds, and its 95% bootstrap interval."""
    differences = [(a - b) * 1000 for a, b in zip(ours, theirs)]
    chance = random.Random(1)
    medians = sorted(statistics.median(chance.choices(differences, k=len(differences))) for _ in range(1000))
    return f"{statistics.median(differences):+.1f} ({medians[25]:+.1f} to {medians[974]:+.1f})"


def compare(ws: Workspace, sdk: dotnet.Dotnet, command: Command, rounds: int) -> None:
    dumps = ws.path / "dumps"
    setups: dict[str, dict[str, str]] = {
        "no dump": {},
        PEER: dotnet.built_in_dump_env(dumps),
        "jitagent, lines=off": dotnet.agent_env("lines=off"),
        "jitagent": dotnet.agent_env(),
    }
    costs: dict[str, list[Cost]] = {name: [] for name in setups}
    sizes: dict[str, int] = {}
    order = random.Random(1)
    for round_number in range(rounds + 1):
        for name in order.sample(list(setups), len(setups)):
            cost = cost_of(ws, command, sdk.env | setups[name])
            if round_number > 0:  # the first fills the page cache
                costs[name].append(cost)
            sizes[name] = sum(dump.stat().st_size for dump in ws.dumps())
            if setups[name] and sizes[name] < 10_000:
                sys.exit(f"{name} wrote no whole dump.")
            shutil.rmtree(dumps)
            dumps.mkdir()

    wall = {name: [cost.wall_s for cost in runs] for name, runs in costs.items()}
    cpu = {name: statistics.median(cost.cpu_s for cost in runs) for name, runs in costs.items()}
    print_table(
        ["Set-up", "Wall ms", "Ratio to built-in", "ms above built-in (95%)", "CPU ms", "Dump KiB"],
        [
            [name, f"{statistics.median(wall[name]) * 1000:.1f}",
             statistics.median(wall[name]) / statistics.median(wall[PEER]),
             "" if name == PEER else paired_difference(wall[name], wall[PEER]),
             f"{cpu[name] * 1000:.1f}", sizes[name] // 1024]
            for name in setups
        ],
    )


def run(args: argparse.Namespace) -> None:
    sdk = dotnet.find()
    if sdk is None:
        sys.exit("No .NET SDK is installed.")
    source = machine.SOURCE / "tests/e2e/programs/dotnet/App.cs"
    with scratch_workspace() as ws:
        app = sdk.compile(ws, [source], ws.path / "App.dll")
        programs: dict[str, tuple[Command, int]] = {
            "small": ([sdk.program, app, "once"], 200),
            "compiler": (sdk.compile_command([source], ws.path / "Output.dll"), 20),
        }
        for name in args.program or programs:
            command, rounds = programs[name]
            print(f".NET {sdk.framework.name}, {name} program, medians of {args.rounds or rounds} runs\n")
            compare(ws, sdk, command, args.rounds or rounds)
