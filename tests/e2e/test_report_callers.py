"""A chain of frame pointers skips callers. Each gap is marked and counted, and no false call is drawn."""

import re

from exported import MISSING_CALLER, folded_stacks
from reports import Report
from workspace import agent_flag

FRAME_POINTERS = "-XX:+PreserveFramePointer"


def record_dispatch(perf, jdk, classes, *flags):
    perf.record([jdk.java, agent_flag(), "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Dispatch::*",
                 *flags, "-cp", classes, "Dispatch", 500], "-g")


def share_with_gap(stacks):
    return sum(count for stack, count in stacks.items() if MISSING_CALLER in stack) / stacks.total()


def callers_of(stacks, pattern):
    return {caller for stack in stacks for caller, callee in zip(stack, stack[1:]) if re.search(pattern, callee)}


def check_no_false_call(stacks):
    assert callers_of(stacks, r"itable stub|vtable chunks|\.handle\(") <= {"void Dispatch.route()", MISSING_CALLER, "Interpreter"}
    assert callers_of(stacks, r"Dispatch\.route\(") <= {"void Dispatch.serve()", MISSING_CALLER, "Interpreter"}


def check_warned_of_share(warning, stacks):
    """The warning may count all stacks, or those through generated code, which are nearly as many."""
    assert abs(float(re.search(r"([\d.]+)%", warning)[1]) - 100 * share_with_gap(stacks)) < 20


def test_samples_in_stubs_prologues_and_epilogues_mark_their_missing_caller(perf, jdk, compile_java):
    record_dispatch(perf, jdk, compile_java("callers"), FRAME_POINTERS)
    stacks = folded_stacks(perf)
    check_no_false_call(stacks)
    assert share_with_gap(stacks) > 0.1
    warnings = Report(perf).warnings
    check_warned_of_share(warnings["missing_callers"], stacks)
    assert FRAME_POINTERS not in "".join(warnings.values())


def test_without_frame_pointers_skipped_callers_are_marked_and_the_flag_is_named(perf, jdk, compile_java):
    perf.record([jdk.java, agent_flag(), "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Nest::*",
                 "-cp", compile_java("report"), "Nest", 400], "-g")
    stacks = folded_stacks(perf)
    assert callers_of(stacks, r"Nest\.third\(") <= {"long Nest.second(long)", MISSING_CALLER}
    assert FRAME_POINTERS in "".join(Report(perf).warnings.values())


def test_methods_that_run_in_their_own_frames_have_no_gap(perf, jdk, compile_java):
    perf.record([jdk.java, agent_flag(), FRAME_POINTERS, "-Xbatch", "-XX:CompileCommand=quiet",
                 "-XX:CompileCommand=dontinline,Nest::*", "-cp", compile_java("report"), "Nest", 400], "-g")
    stacks = folded_stacks(perf)
    in_loop = {stack: count for stack, count in stacks.items() if "Nest.third" in stack[-1]}
    whole = sum(count for stack, count in in_loop.items() if MISSING_CALLER not in stack)
    assert whole > 0.97 * sum(in_loop.values()) > 400
