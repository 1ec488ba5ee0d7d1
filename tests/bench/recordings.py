"""The javac recording that the offline benchmarks share."""

import argparse
import contextlib
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import newest_jdk, scratch_workspace
from reports import Report
from workspace import Workspace, agent_flag

JAVAC_SAMPLES = 250_000


def add_recording_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recording", type=Path, metavar="DIR",
                        help="keep the javac recording in DIR, or use the one that is there")


def count_samples(ws: Workspace, recording: str = "perf.data") -> int:
    return int(Report(ws, "-i", recording, "--by", "process").diagnosis["read"])


def record_javac(ws: Workspace, samples: int) -> None:
    """Leaves perf.data and its dump: javac compiles java.util, at the frequency that gives `samples`."""
    jdk = newest_jdk()
    if not jdk.src_zip:
        sys.exit(f"{jdk.home} has no src.zip.")
    command = [jdk.java, agent_flag(), "-XX:+PreserveFramePointer", *ws.javac_arguments(jdk)]
    frequency = 10_000
    for _ in range(3):
        shutil.rmtree(ws.path / "dumps")
        (ws.path / "dumps").mkdir()
        ws.record(command, "-g", "-m", "4M", frequency=frequency)
        taken = count_samples(ws)
        if abs(taken - samples) < samples / 10:
            break
        frequency = frequency * samples // taken
    (ws.path / "perf.data.old").unlink(missing_ok=True)
    for folder in ("src", "javac-out"):
        shutil.rmtree(ws.path / folder)


@contextlib.contextmanager
def javac_recording(directory: Path | None) -> Iterator[Workspace]:
    """A workspace whose perf.data has about JAVAC_SAMPLES samples with call stacks."""
    with contextlib.nullcontext(Workspace(directory.resolve())) if directory else scratch_workspace() as ws:
        if not (ws.path / "perf.data").exists():
            record_javac(ws, JAVAC_SAMPLES)
        yield ws
