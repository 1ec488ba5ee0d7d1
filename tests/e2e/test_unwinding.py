"""How jitagent unwinds stack copies, and what it says of them. test_stacks.py judges Java's frames."""

import platform
import re

import pytest

import machine
from chain import describe, follow_chain
from exported import diagnosis_of, exported_samples
from needs import require_program
from stacks import DWARF, reaches_root
from test_stacks import chain, perf, record_chain  # noqa: F401 (two are fixtures)
from workspace import agent_flag

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are for x86-64")

NESTED_C = """
#include <stdlib.h>
#include <time.h>
#define FRAME __attribute__((noinline, noclone))
volatile long sink;
FRAME void leaf(void) { for (int i = 0; i < 100000; i++) sink++; }
FRAME void middle(int size) { volatile char room[size]; room[0] = 0; leaf(); sink += room[0]; }
int main(int argc, char** argv) {
  while (clock() < CLOCKS_PER_SEC / 5) middle(atoi(argv[1]));
  return 0;
}
"""

NESTED_JS = """
function leaf(n) { let sum = 0; for (let i = 0; i < n; i++) sum += Math.sqrt(i); return sum }
function middle(n) { return leaf(n) + 1 }
function top() { let sum = 0; for (let i = 0; i < 3e6; i++) sum += middle(20); return sum }
top()
"""


def record_c(perf, compiler_flags, frame_size, *perf_flags):
    (perf.path / "nested.c").write_text(NESTED_C)
    perf.run([require_program("cc"), *compiler_flags, "nested.c", "-o", "nested"])
    perf.record(["./nested", frame_size], "--call-graph", "dwarf,4096", *perf_flags, frequency=1000)
    stacks = [[frame.symbol for frame in sample.stack] for sample in exported_samples(perf)]
    stacks = [stack for stack in stacks if stack[0] == "leaf"]
    assert len(stacks) >= 50
    return stacks


def warning_codes(diagnosis):
    return [warning["code"] for warning in diagnosis["warnings"]]


def java_samples(perf):
    return [sample for sample in exported_samples(perf, "--no-inline") if sample.thread == "main"]


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-g", "-fno-asynchronous-unwind-tables"]],
                         ids=["eh_frame", "debug_frame"])
def test_native_stacks_reach_the_root_in_a_compressed_recording(perf, flags):
    stacks = record_c(perf, flags, 100, "-z")
    assert {(*stack[:3], stack[-1]) for stack in stacks} == {("leaf", "middle", "main", "_start")}


def test_native_code_without_tables_is_left_by_its_frame_pointer_or_not_at_all(perf):
    stacks = record_c(perf, ["-O0", "-fno-asynchronous-unwind-tables"], 100)
    whole = [stack for stack in stacks if stack != ["leaf"]]
    assert len(whole) > 0.9 * len(stacks)
    assert {(*stack[:3], stack[-1]) for stack in whole} == {("leaf", "middle", "main", "_start")}

    stacks = record_c(perf, ["-O2", "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer"], 100)
    assert not [stack for stack in stacks if stack[:2] not in (["leaf"], ["leaf", "middle"])]
    assert diagnosis_of(perf)["short_stack_reasons"]["no_native_rule"] > 0.9 * len(stacks)


def test_stacks_that_the_copy_cuts_are_counted(perf):
    stacks = record_c(perf, ["-O2"], 5000)
    assert {tuple(stack) for stack in stacks} == {("leaf", "middle")}

    diagnosis = diagnosis_of(perf)
    short = diagnosis["short_stack_reasons"]
    assert diagnosis["read"] == diagnosis["unwound"] == diagnosis["unwound_to_root"] + sum(short.values())
    assert short["stack_copy"] >= len(stacks)
    for command in (["report"], ["export", "-o", "out.html"]):
        result = perf.run([machine.JITAGENT, *command])
        assert f"stack copy of 4,096 bytes cut {short['stack_copy']:,} stacks" in result.stderr
        assert "--call-graph dwarf,16384" in result.stderr


def test_java_without_tables_or_frame_pointers_ends_early_and_says_so(perf, jdk, chain):
    record_chain(perf, jdk, chain, options="unwind=off")
    assert not [sample for sample in java_samples(perf) if reaches_root(sample) and follow_chain(sample) is None]
    assert warning_codes(diagnosis_of(perf)) == ["no_unwinding_tables"]


def test_java_without_tables_falls_back_to_frame_pointers(perf, jdk, chain):
    record_chain(perf, jdk, chain, "-XX:+PreserveFramePointer", options="unwind=off")
    samples = java_samples(perf)
    whole = [sample for sample in samples if reaches_root(sample)]
    assert describe(sample for sample in whole if follow_chain(sample) is None) == ""
    # Many samples interrupt the interpreter, where rbp cannot be trusted.
    compiled = [sample for sample in samples if "Chain" in sample.stack[0].symbol]
    assert len(whole) >= 0.4 * len(compiled) > 0


def test_inline_frames_go_on_top_of_unwound_ones(perf, jdk, compile_java):
    perf.record([jdk.java, agent_flag("unwind=on"), "-Xbatch", "-cp", compile_java("agent"), "Shop", 500], *DWARF,
                frequency=500)

    def stacks_with_leaf(method, *flags):
        return [[frame.symbol for frame in sample.stack] for sample in exported_samples(perf, *flags)
                if method in sample.stack[0].symbol and reaches_root(sample)]

    with_inlined = stacks_with_leaf("Tax.costly")
    machine_frames = stacks_with_leaf("Prices.total", "--no-inline")
    assert sum(stack[1:] in machine_frames for stack in with_inlined) >= 30


def test_tables_of_v8_lead_to_the_root(perf):
    (perf.path / "nested.js").write_text(NESTED_JS)
    perf.record([require_program("node"), "--perf-prof", "--perf-prof-unwinding-info", "--no-turbo-inlining",
                 "--no-concurrent-recompilation", "nested.js"], *DWARF, frequency=1000)
    stacks = [[re.sub(r"^\w+:[*^~+]?(\w*) .*", r"\1", frame.symbol) for frame in sample.stack]
              for sample in exported_samples(perf)]
    stacks = [(*stack[:3], stack[-1]) for stack in stacks if stack[0] == "leaf"]
    assert len(stacks) >= 30
    assert stacks.count(("leaf", "middle", "top", "_start")) >= 0.95 * len(stacks)
