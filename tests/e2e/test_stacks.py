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
from exported import exported_samples
from jitdump import read_dump
from needs import require, require_jdk, require_program
from stacks import DWARF, build_chain, chain_flags, reaches_root, recording_of
from workspace import Workspace, agent_flag

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="unwinding tables are for x86-64")

# Every frame that may follow each frame of Chain, from the outermost inwards. perf shows all
# interpreted methods alike; what follows '#' only tells them apart here.
ADAPTER = "adapter"
CALL_SITE_STUB = "InlineCacheBuffer"  # up to JDK 21, virtual calls pass through it until the next safepoint
RUNTIME = "*"  # any stubs and native code, but no more Java
CALLEES = {
    "call_stub": ["Interpreter#main"],
    "Interpreter#main": ["osrLoop"],
    "osrLoop": ["c2Top"],
    "c2Top": ["c1StackArguments"],
    "c1StackArguments": [ADAPTER, "Interpreter#stackArguments"],
    "Interpreter#stackArguments": [ADAPTER, "c2StackArguments"],
    "c2StackArguments": [ADAPTER, "Interpreter#outer"],
    "Interpreter#outer": ["Interpreter#locked"],
    "Interpreter#locked": [ADAPTER, "c2Locked"],
    "c2Locked": [CALL_SITE_STUB, "applyAsLong"],
    "applyAsLong": ["lambda$static$0"],
    "lambda$static$0": ["c2Leaves", "callNative"],
    "callNative": ["Java_Chain_callNative"],
    "Java_Chain_callNative": ["native#jni"],
    "native#jni": ["call_stub#jni"],
    "call_stub#jni": [ADAPTER, "c1Callback"],
    "c1Callback": ["c2Leaves", "c2Catcher"],
    "c2Leaves": ["c2Dispatch", "c2Copy", "c2Search"],
    "c2Dispatch": [CALL_SITE_STUB, "itable stub", "area"],
    "c2Copy": ["arraycopy"],
    "c2Search": ["indexof"],
    "c2Catcher": ["c1Passes", RUNTIME],
    "c1Passes": [ADAPTER, "Interpreter#passes", RUNTIME],
    "Interpreter#passes": [ADAPTER, "c2Thrower", RUNTIME],
}
STUB_NAMES = {"I2C/C2I": ADAPTER, "arraycopy": "arraycopy", "indexof": "indexof", "vtable chunks": "itable stub"}


def may_be_java(frame):
    return frame.generated and bool(re.match(r"\[unknown]$|Interpreter$|\S+ [^ (]+\.[^ (]+\(", frame.symbol))


def label(frame):
    if not frame.generated:
        return frame.symbol if frame.symbol.startswith("Java_") else "native"
    if method := re.match(r"\S+ Chain[^(]*\.([^.(]+)\(", frame.symbol):
        return method[1]
    return next((name for part, name in STUB_NAMES.items() if part in frame.symbol), frame.symbol)


def follow_chain(sample):
    """The nodes of CALLEES that the stack goes through, or None if any frame is wrong or missing."""
    frames = sample.stack[::-1]
    frames = frames[next(i for i, frame in enumerate(frames) if frame.generated) :]
    path, allowed = [], ["call_stub"]
    for i, frame in enumerate(frames):
        name = label(frame)
        if name == "native" and path[-1:] == ["native#jni"]:
            continue
        node = next((node for node in allowed if node.partition("#")[0] == name), None)
        if node is None:
            counts_calls = frame.symbol.startswith("InterpreterRuntime::") and frames[i - 1].symbol == "Interpreter"
            in_runtime = RUNTIME in allowed or counts_calls or name == "SafepointBlob"
            return path if in_runtime and not any(map(may_be_java, frames[i:])) else None
        path.append(node)
        allowed = CALLEES.get(node, [])
    return path


def read_until(process, word):
    lines = []
    while (line := process.stdout.readline()) != word + "\n":
        assert line, "".join(lines[-20:]) + process.stderr.read()
        lines.append(line)
    return "".join(lines)


def check_tiers(compilations):
    """Each method's last compilation must be of the kind that its name promises."""
    last = {}
    for osr, tier, method, rest in re.findall(r"(%?)[ s!bn]* (\d) +Chain::(\w+)(.*)", compilations):
        if "made " not in rest and "SKIPPED" not in rest:
            last[method] = osr + tier
    promised = {name: "1" if name.startswith("c1") else "4" for name in CALLEES if re.match("c[12]", name)}
    assert {name: last.get(name) for name in promised} == promised
    assert last["osrLoop"] == "%4"
    assert not [method for method in last if method.startswith("interpreted")]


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
            # Enough seconds that chance does not lift the 0.5% of short stacks on JDK 8 above 1%.
            print(1.5, file=java.stdin, flush=True)
            read_until(java, "done")
    perf.inject()
    samples = [sample for sample in perf.samples() if sample.thread == "java" and sample.stack]
    assert len(samples) >= 100
    return samples


def describe(samples):
    stacks = collections.Counter(" < ".join(f"{f.symbol[:50]}+{f.address:x}" for f in s.stack[:5]) for s in samples)
    return "\n".join(f"{count} x {stack}" for stack, count in stacks.most_common(12))


def check_chain(samples):
    complete = [sample for sample in samples if reaches_root(sample)]
    cut = [sample for sample in samples if not reaches_root(sample)]
    print(f"{len(complete)} of {len(samples)} stacks reach the root\n{describe(cut)}")
    paths = [follow_chain(sample) for sample in complete]
    wrong = [sample for sample, path in zip(complete, paths) if path is None]
    if wrong:
        pytest.fail(f"{len(wrong)} stacks have a wrong or missing frame:\n{describe(wrong)}")
    assert len(complete) >= 0.99 * len(samples)
    assert {"c1Callback", "c2Catcher", "c2Leaves", ADAPTER} <= {node for path in paths for node in path}


def check_both_unwinders(perf, samples_of_perf):
    check_chain(samples_of_perf)
    check_chain([sample for sample in exported_samples(perf, "--no-inline") if sample.thread == "java"])


@pytest.mark.parametrize("flag", ["-XX:-PreserveFramePointer", "-XX:+PreserveFramePointer"])
def test_every_frame_of_a_known_chain_is_right(perf, each_jdk, chain, flag):
    check_both_unwinders(perf, record_chain(perf, each_jdk, chain, flag))


def test_stacks_are_whole_after_attaching(perf, each_jdk, chain):
    check_both_unwinders(perf, record_chain(perf, each_jdk, chain, attach=True))


def test_stacks_are_whole_with_zgc(perf, chain):
    check_both_unwinders(perf, record_chain(perf, require_jdk(25), chain, "-XX:+UseZGC", "-Xmx64m"))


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
    in_perf, in_jitagent = ([s for s in samples if s.stack and re.search(r" Phase\d", s.stack[0].symbol)]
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
