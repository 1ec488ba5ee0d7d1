"""op_write_native_code with 1 KiB of code, against a bare write(2) of as many bytes."""

import argparse
from pathlib import Path
from statistics import median

import machine
from measure import print_table, scratch_workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=Path, help="another libopagent.so.1, such as OProfile's")
    parser.add_argument("--runs", type=int, default=5)


def run(args: argparse.Namespace) -> None:
    libraries = {"libopagent": machine.BUILD / "lib/libopagent.so.1"}
    if args.peer:
        libraries["peer"] = args.peer.resolve()
    turns: list[list[float]] = []
    for _ in range(args.runs):
        with scratch_workspace() as ws:
            with ws.start([machine.BUILD / "bin/write_bench", "bare", *libraries.values()]) as process:
                output, errors = process.communicate()
            if args.peer:  # OProfile's library has one place for its dump
                Path(f"/tmp/.oprofile/jitdump/{process.pid}.dump").unlink(missing_ok=True)
            assert process.returncode == 0, errors
        turns += [[float(ns) for ns in line.split()] for line in output.splitlines()]
    print_table(
        ["Writer", "ns per call", "Ratio to write(2)"],
        [[name, round(median(turn[i] for turn in turns)), median(turn[i] / turn[0] for turn in turns)]
         for i, name in enumerate(["write(2)", "getrlimit, lseek, write", *libraries])],
    )
