"""Reads a recording through jitagent, into the form in which Workspace gives perf's samples."""

import collections
import functools
import json
from typing import Any

from machine import JITAGENT
from workspace import Frame, Sample, Workspace

MISSING_CALLER = "[missing caller]"
FRAMES_ON_HEAP = "[virtual thread's frames on the heap]"


def diagnosis_of(ws: Workspace, *flags: object) -> Any:
    return json.loads(ws.run([JITAGENT, "report", "--json", "-n", "1", *flags]).stdout)["diagnosis"]


def stacks_in(folded: str) -> collections.Counter[tuple[str, ...]]:
    """Samples by stack, root first."""
    stacks: collections.Counter[tuple[str, ...]] = collections.Counter()
    for stack, _, count in (line.rpartition(" ") for line in folded.splitlines()):
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def folded_stacks(ws: Workspace, *flags: object) -> collections.Counter[tuple[str, ...]]:
    return stacks_in(ws.run([JITAGENT, "export", "--format", "folded", *flags]).stdout)


def first_sample_time(ws: Workspace) -> float:
    """In seconds of the recording's clock."""
    return float(ws.run([ws.perf, "script", "-i", "perf.data", "--ns", "-F", "time"]).stdout.partition(":")[0])


def exported_samples(ws: Workspace, *flags: object) -> list[Sample]:
    """The samples of perf.data, thread by thread. Their times count from the first."""
    return samples_in(ws.run([JITAGENT, "export", "--format", "firefox", "-o", "-", *flags]).stdout)


def samples_in(firefox_profile: str) -> list[Sample]:
    profile = json.loads(firefox_profile)
    tables = profile["shared"]
    frames, stacks = tables["frameTable"], tables["stackTable"]

    @functools.cache
    def frame_at(index: int) -> Frame:
        name = tables["stringArray"][tables["funcTable"]["name"][frames["func"][index]]]
        library = profile["libs"][frames["lib"][index]] if frames["lib"][index] >= 0 else None
        image = "//anon" if library is None or library["name"].endswith(".jo") else library["path"]
        category = profile["meta"]["categories"][frames["category"][index]]["name"]
        symbol = "[unknown]" if name.startswith("[") and name not in (MISSING_CALLER, FRAMES_ON_HEAP) else name
        return Frame(frames["address"][index], symbol, image, frames["line"][index], category)

    @functools.cache
    def stack_at(index: int) -> list[Frame]:
        stack = [frame_at(stacks["frame"][index])]
        while stacks["prefixOffset"][index]:
            index -= stacks["prefixOffset"][index]
            stack.append(frame_at(stacks["frame"][index]))
        return stack

    samples = []
    for thread in profile["threads"]:
        time_ms = 0.0
        for stack, delta_ms in zip(thread["samples"]["stack"], thread["samples"]["timeDeltas"]):
            time_ms += delta_ms
            samples.append(Sample(thread["name"], int(thread["pid"]), time_ms / 1000, stack_at(stack)))
    return samples
