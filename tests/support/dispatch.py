"""The calls that e2e/programs/callers/Dispatch.java can show."""

import re
from collections import Counter

from exported import MISSING_CALLER

Stacks = Counter[tuple[str, ...]]

NO_INLINING = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Dispatch::*"]


def share_with_gap(stacks: Stacks) -> float:
    return sum(count for stack, count in stacks.items() if MISSING_CALLER in stack) / stacks.total()


def callers_of(stacks: Stacks, pattern: str) -> set[str]:
    return {caller for stack in stacks for caller, callee in zip(stack, stack[1:]) if re.search(pattern, callee)}


def check_no_false_call(stacks: Stacks) -> None:
    unknown = {MISSING_CALLER, "Interpreter"}
    assert callers_of(stacks, r"itable stub|vtable chunks|\.handle\(") <= {"void Dispatch.route()", *unknown}
    assert callers_of(stacks, r"Dispatch\.route\(") <= {"void Dispatch.serve()", *unknown}
