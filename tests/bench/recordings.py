"""The javac recording that the offline benchmarks share."""

import argparse
import contextlib
import shutil
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import newest_jdk, scratch_workspace
from reports import Report
from workspace import Workspace, agent_flag

JAVAC_SAMPLES = 250_000

# Where the pids and tids are in MMAP, COMM, EXIT, FORK, SAMPLE and MMAP2 records.
_ID_OFFSETS = {1: (8, 12), 3: (8, 12), 4: (8, 12, 16, 20), 7: (8, 12, 16, 20), 9: (16, 20), 10: (8, 12)}
_PID_STEP = 1 << 22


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
        ws.run([*ws.record_command("-g", "-m", "4M", frequency=frequency), "--", *command], timeout=1800)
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


def write_copies(source: Path, target: Path, copies: int) -> None:
    """Writes the recording with each process that many times, under other pids, so that no stack is shared."""
    data = source.read_bytes()
    start, size = struct.unpack_from("QQ", data, 40)
    records = bytearray(data[start:start + size])
    id_places: list[int] = []
    offset = 0
    while offset < size:
        kind, _, length = struct.unpack_from("IHH", records, offset)
        id_places += [(offset + at) // 4 for at in _ID_OFFSETS.get(kind, ())]
        offset += length

    header, features = bytearray(data[:start]), bytearray(data[start + size:])
    struct.pack_into("Q", header, 48, size * copies)
    for index in range(int.from_bytes(data[72:104], "little").bit_count()):
        struct.pack_into("Q", features, 16 * index, struct.unpack_from("Q", features, 16 * index)[0] + size * (copies - 1))
    words = memoryview(records).cast("i")
    with target.open("wb") as out:
        out.write(header)
        for _ in range(copies):
            out.write(records)
            for place in id_places:
                words[place] += _PID_STEP
        out.write(features)
