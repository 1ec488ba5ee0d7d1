"""Stock perf and jitagent unwind through generated code, with no JVM flag for stacks."""

import collections
import gzip
import json
import platform
import re
import shutil

import pytest

import machine
from agent_support import TOTAL, line_of, lines_in, named_share
from chain import check_chain, check_tiers, describe, has_wrong_line, is_interpreted, named_share_of_interpreted
from exported import exported_samples
from jitdump import read_dump
from needs import require, require_jdk, require_program
from stacks import DWARF, build_chain, chain_flags, reaches_root, read_until, recording_of
from workspace import Workspace, agent_flag

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="unwinding tables are for x86-64")


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    require(machine.jdks(), "no JDK is installed")
    require_program("cc")
    return build_chain(Workspace(tmp_path_factory.mktemp("chain")))


@pytest.fixture
def perf(perf):
    """Stack copies make recordings large, so none is kept."""
    yield perf
    shutil.rmtree(perf.path)


def record_chain(perf, jdk, chain, *flags, attach=False, options="unwind=on"):
    """The samples of Chain's thread, from when all its code is compiled."""
    agent = [] if attach else [agent_flag(options)]
    with perf.start([jdk.java, *chain_flags(jdk), "-XX:+PrintCompilation", *agent, *flags, *chain]) as java:
        check_tiers(read_until(java, "warm"))
        if attach:
            perf.run([require_program("jattach"), java.pid, "load", machine.AGENT, "true", options])
        with recording_of(perf, java.pid, frequency=2000):
            print(1.5, file=java.stdin, flush=True)
            read_until(java, "done")
    perf.inject()
    samples = [sample for sample in perf.samples() if sample.thread == "java" and sample.stack]
    assert len(samples) >= 100
    return samples


def check_both_unwinders(perf, samples_of_perf):
    check_chain(samples_of_perf)
    samples = exported_samples(perf, "--no-inline", "--thread", "main")
    check_chain(samples)
    assert describe(filter(has_wrong_line, samples)) == ""
    print(f"{named_share_of_interpreted(samples):.2%} of the interpreted frames are named")
    assert named_share_of_interpreted(samples) >= 0.99


@pytest.mark.parametrize("flag", ["-XX:-PreserveFramePointer", "-XX:+PreserveFramePointer"])
def test_every_frame_of_a_known_chain_is_right(perf, each_jdk, chain, flag):
    check_both_unwinders(perf, record_chain(perf, each_jdk, chain, flag))


def test_stacks_are_whole_after_attaching(perf, each_jdk, chain):
    check_both_unwinders(perf, record_chain(perf, each_jdk, chain, attach=True))


def test_stacks_are_whole_with_zgc(perf, chain):
    jdk = require_jdk(25)
    check_both_unwinders(perf, record_chain(perf, jdk, chain, "-XX:+UseZGC", "-Xmx64m"))


def test_conda_forges_perf_unwinds_too(perf, jdk, chain):
    perf.perf = machine.TOOLS / "perf/bin/perf"
    require(perf.perf.exists(), "conda-forge's perf is not installed")
    check_chain(record_chain(perf, jdk, chain))


def test_without_tables_stacks_end_in_java(perf, jdk, chain):
    samples = record_chain(perf, jdk, chain, options="unwind=off")
    assert sum(map(reaches_root, samples)) < 0.1 * len(samples)


def test_tables_survive_the_reuse_of_addresses(perf, jdk, compile_java):
    perf.record([jdk.java, agent_flag("unwind=on"), "-XX:ReservedCodeCacheSize=8m", "-Xmx32m", "-XX:+UseSerialGC",
                 "-cp", compile_java("agent"), "Churn", 50, 20], *DWARF, frequency=500)
    bodies = read_dump(*perf.dumps()).named(" Phase")
    assert sum(any(a.address < b.address + b.size and b.address < a.address + a.size for a in bodies[:i])
               for i, b in enumerate(bodies)) >= 15
    perf.inject()
    # Only jitagent names a phase while it is still interpreted.
    in_perf, in_jitagent = ([s for s in samples if s.stack and re.search(r" Phase\d", s.stack[0].symbol)
                             and not is_interpreted(s.stack[0])]
                            for samples in (perf.samples(), exported_samples(perf, "--no-inline")))
    assert len(in_perf) == len(in_jitagent) >= 100

    def is_whole(sample):
        # Below the phase come Cpu.burn, Churn.main and the call stub.
        return reaches_root(sample) and sample.stack[3].symbol == "call_stub"

    for samples in (in_perf, in_jitagent):
        assert sum(map(is_whole, samples)) >= 0.98 * len(samples), describe([s for s in samples if not is_whole(s)])
    # Not asked of perf, which may apply the rule that it has cached for an address's previous owner.
    assert describe([s for s in in_jitagent if reaches_root(s) and not is_whole(s)]) == ""


def test_a_virtual_thread_shows_the_frames_that_are_on_its_carrier(perf, compile_java):
    perf.record([require_jdk(25).java, agent_flag("unwind=on"), "-XX:CompileCommand=dontinline,Virtual::*",
                 "-cp", compile_java("virtual"), "Virtual"], *DWARF, frequency=500)
    perf.inject()
    by_caller = collections.defaultdict(list)
    for sample in perf.samples():
        if len(sample.stack) > 1 and sample.stack[0].symbol == "void Virtual.spin()":
            by_caller[sample.stack[1].symbol].append(sample)
    mounted, resumed = by_caller["void Virtual.neverYields()"], by_caller["void Virtual.yields()"]
    assert len(mounted) >= 20 and len(resumed) >= 20
    assert all(reaches_root(s) and any("enterSpecial" in frame.symbol for frame in s.stack) for s in mounted)
    for sample in resumed:
        whole = any("enterSpecial" in frame.symbol for frame in sample.stack)
        assert whole or sample.stack[-1].symbol == "cont_thaw", describe([sample])


def test_tables_cost_no_names_or_lines(perf, jdk, compile_java):
    perf.record([jdk.java, agent_flag("unwind=on"), "-Xbatch", "-XX:CompileCommand=dontinline,shop.Prices::total",
                 "-cp", compile_java("agent"), "Shop", 500])
    perf.inject()
    assert named_share(perf.samples()) >= 0.995
    lines = lines_in(perf, TOTAL)
    assert lines[line_of("Tax.java", "costly")] >= 0.9 * lines.total() > 100

    # samply must not lose names to the shadows.
    perf.run([require_program("samply"), "import", "--save-only", "-o", "samply.json.gz", "perf.data"])
    threads = json.loads(gzip.decompress((perf.path / "samply.json.gz").read_bytes()))["threads"]
    assert any(TOTAL in thread["stringArray"] for thread in threads)


def test_unknown_shapes_are_counted(ws, each_jdk):
    messages = ws.run([each_jdk.java, agent_flag("unwind=on,verbose"), "-version"]).stderr
    counts = re.search(r"made (\d+) unwinding tables; (\d+) methods and (\d+) stubs have an unknown shape", messages)
    tables, methods, stubs = map(int, counts.groups())
    assert methods == 0 and 0 < stubs < tables / 2
    assert tables + stubs == len(read_dump(*ws.dumps()).loads)


def test_perf_unwinds_through_the_c_example(perf):
    example, library = machine.SOURCE / "examples/c-jit", machine.BUILD / "lib"
    perf.run([require_program("cc"), "-O2", "-I", machine.SOURCE / "include", example / "expr_jit.c",
              "-o", "expr_jit", "-L", library, f"-Wl,-rpath,{library}", "-lopagent"])
    perf.record(["./expr_jit", example / "sample.expr"], "--call-graph", "dwarf,4096")
    perf.inject()
    stacks = [[frame.symbol for frame in s.stack] for s in perf.samples() if s.stack and s.stack[0].generated]
    assert len(stacks) >= 50
    assert {(*stack[:2], stack[-1]) for stack in stacks} == {("expression", "main", "_start")}
