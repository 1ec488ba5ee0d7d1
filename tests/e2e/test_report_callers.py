"""A chain of frame pointers skips callers. Each gap is marked and counted, and no false call is drawn."""

import re

import pytest

from chain import describe, follow_chain
from dispatch import NO_INLINING, callers_of, check_no_false_call, share_with_gap
from exported import MISSING_CALLER, exported_samples, folded_stacks
from needs import require_jdk
from reports import Report
from stacks import build_chain, chain_flags, read_until, recording_of
from workspace import Workspace, agent_flag

FRAME_POINTERS = "-XX:+PreserveFramePointer"


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return build_chain(Workspace(tmp_path_factory.mktemp("chain")), c_flags=["-fno-omit-frame-pointer"])


def record_dispatch(perf, jdk, classes, *flags):
    perf.record([jdk.java, agent_flag(), *NO_INLINING, *flags, "-cp", classes, "Dispatch", 500], "-g")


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


@pytest.mark.parametrize("version", [8, 17, 25])
@pytest.mark.parametrize("flag", [FRAME_POINTERS, "-XX:-PreserveFramePointer"])
def test_no_stack_of_the_known_chain_has_an_unmarked_gap(perf, chain, version, flag):
    jdk = require_jdk(version)
    with perf.start([jdk.java, *chain_flags(jdk), agent_flag(), flag, *chain]) as java:
        read_until(java, "warm")
        with recording_of(perf, java.pid, frequency=4000, stacks=["-g"]):
            print(0.4, file=java.stdin, flush=True)
            read_until(java, "done")
    samples = [s for s in exported_samples(perf, "--no-inline") if s.thread == "main" and s.stack[0].generated]
    rooted = [sample for sample in samples if any(frame.symbol == "JavaMain" for frame in sample.stack)]
    assert len(samples) > 500
    assert len(rooted) > 0.9 * len(samples) or flag != FRAME_POINTERS
    assert describe(sample for sample in rooted if follow_chain(sample) is None) == ""
