"""`jitagent record` gives the right profile with no option for stacks, and no flag for the runtime."""

import collections
import platform
import re
import shutil

import pytest

import machine
from exported import FRAMES_ON_HEAP, MISSING_CALLER, stacks_in
from needs import require_jdk, require_tool
from reports import Report
from workspace import Workspace

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are for x86-64")

PROGRAMS = machine.SOURCE / "tests/e2e/programs"
# More samples in less time. All else is the default.
RECORD = [machine.JITAGENT, "record", "-F", 999]


def record_stacks(ws, *command):
    ws.run([*RECORD, "-o", "out.folded", "--", *command])
    return stacks_in((ws.path / "out.folded").read_text())


def record_and_keep(ws, *command):
    """Returns the flags with which `report` reads the recording."""
    ws.run([*RECORD, "--keep", "-o", "out.folded", "--", *command])
    (recording,) = (ws.path / "dumps").rglob("perf.data")
    return ["-i", recording]


def having(stacks, part):
    return collections.Counter({stack: count for stack, count in stacks.items() if any(part in name for name in stack)})


def test_a_megamorphic_call_keeps_its_caller(perf, jdk, compile_java):
    stacks = record_stacks(perf, jdk.java, "-cp", compile_java("callers"), "Dispatch", 1000)
    serving = having(stacks, "Dispatch.serve(")
    assert having(serving, "Dispatch.route(").total() >= 0.98 * serving.total() > 700
    # With its argument, so as not to match Signal.handle, which runs while the JVM starts.
    handling = having(stacks, ".handle(int)")
    assert handling and handling == having(having(handling, "Dispatch.serve("), "Dispatch.route(")
    assert not having(stacks, MISSING_CALLER)


def test_a_method_too_large_to_compile_has_its_name(perf, jdk):
    steps = "".join(f"    x = x * 37 + {number};\n" for number in range(1000, 2100))
    (perf.path / "Large.java").write_text(f"""
        public class Large {{
          static int decide(int x) {{\n{steps}    return x; }}
          static int serve(int x) {{ return decide(x + 1); }}
          public static void main(String[] args) {{ for (int i = 0, x = 0; i < 100_000; i++) x = serve(x); }}
        }}""")
    perf.run([require_jdk(8).javac, "Large.java"])
    stacks = having(record_stacks(perf, jdk.java, "-cp", ".", "Large"), "Large.main(")
    assert having(having(stacks, "Large.serve("), "Large.decide(").total() >= 0.98 * stacks.total() > 100


def test_python_frames_are_in_every_stack(perf):
    stacks = record_stacks(perf, require_tool("python3.13") / "bin/python", "-X", "perf_jit", PROGRAMS / "rules/sums.py")
    # Python imports its first modules before it turns the trampolines on.
    running = having(stacks, "_PyEval_EvalFrameDefault") - having(stacks, "pymain_init")
    assert having(running, "py::work").total() >= 0.99 * running.total() > 0.9 * stacks.total() > 400
    assert having(having(running, "py::work"), "py::triangle").total() > 100


def test_kotlins_inlined_code_has_its_real_lines(perf, jdk):
    kotlin, source = require_tool("kotlin"), PROGRAMS / "defaults/Orders.kt"
    perf.run([kotlin / "libexec/kotlin/bin/kotlinc", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", source, "-d", "classes"],
             {"JAVA_HOME": str(require_jdk(21).home)})
    # C2 unrolls the inlined loop, and keeps few of its lines.
    recording = record_and_keep(perf, jdk.java, "-XX:TieredStopAtLevel=1",
                                "-cp", f"classes:{kotlin}/libexec/kotlin/lib/kotlin-stdlib.jar", "OrdersKt")
    lines = source.read_text().splitlines()
    samples = collections.Counter()
    for row in Report(perf, *recording, "--by", "line").rows:
        if "OrdersKt." in row["symbol"] and row["line"]:
            samples[row["file"].rpartition("/")[2], row["line"]] += row["total_samples"]
    assert {file for file, _ in samples} == {"Orders.kt", "_Collections.kt"}
    assert max(line for file, line in samples if file == "Orders.kt") <= len(lines)
    assert samples["Orders.kt", next(i for i, text in enumerate(lines, 1) if text.endswith("// line: scramble"))] > 50


def test_threads_have_their_whole_names(perf, jdk, compile_java):
    names = ["https-jsse-nio-8443-exec-1", "https-jsse-nio-8443-Poller", "batch-import-pool-worker-1",
             "batch-import-pool-worker-2"]
    recording = record_and_keep(perf, jdk.java, "-cp", compile_java("defaults"), "Work", "threads", *names)

    def threads(*flags):
        return {row["thread"] for row in Report(perf, *recording, "--by", "thread", *flags).rows}

    assert threads() >= set(names)
    assert threads("-t", "*exec*") == {names[0]}
    assert threads("-t", names[3]) == {names[3]}
    result = perf.run([machine.JITAGENT, "report", *recording, "-t", "batch-import-pool-nonsense"], check=False)
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.parametrize("flags", [[], ["-Xint"]], ids=["compiled", "interpreted"])
def test_stacks_of_300_frames_are_whole(perf, jdk, compile_java, flags):
    stacks = having(record_stacks(perf, jdk.java, *flags, "-cp", compile_java("defaults"), "Work", "deep"), "Work.spin(")
    whole = sum(n for stack, n in stacks.items() if stack.count("void Work.descend(int)") == 300 and "JavaMain" in stack)
    assert whole >= 0.99 * stacks.total() > 200


@pytest.mark.parametrize("flags", [[], ["-Xint"]], ids=["compiled", "interpreted"])
@pytest.mark.parametrize("version", [21, 25])
def test_a_resumed_virtual_thread_reaches_its_carriers_root(perf, compile_java, version, flags):
    stacks = record_stacks(perf, require_jdk(version).java, *flags, "-XX:CompileCommand=dontinline,Virtual::*",
                           "-cp", compile_java("virtual"), "Virtual", 800 if flags else 6000)
    spinning = having(stacks, "Virtual.spin(")
    mounted, resumed = having(spinning, "Virtual.neverYields("), having(spinning, "Virtual.yields(")
    for part in (mounted, resumed):
        assert having(having(part, "Continuation.run("), "thread_native_entry").total() >= 0.99 * part.total() > 50
    assert not having(mounted, FRAMES_ON_HEAP)
    # The frames that a thread has not yet returned to stay on the heap. If they are few, all come back at once.
    partial = resumed - having(resumed, "Continuation.enter(")
    assert all(stack.count(FRAMES_ON_HEAP) == 1 for stack in having(partial, "Continuation.run("))
    assert partial or not flags


@pytest.fixture(scope="module")
def tiers(tmp_path_factory, working_perf, jdk, compile_java):
    """tiers(*flags) gives the samples by tier of a JVM that keeps one method in the interpreter."""
    def samples_by_tier(*flags):
        ws = Workspace(tmp_path_factory.mktemp("tiers"))
        recording = record_and_keep(ws, jdk.java, "-Xbatch", "-XX:CompileCommand=exclude,Work::interpreted", *flags,
                                    "-cp", compile_java("defaults"), "Work", "tiers")
        report = Report(ws, *recording, "--by", "tier")
        shutil.rmtree(ws.path)
        assert sum(row["samples"] for row in report.rows) == report.diagnosis["read"]
        found = collections.Counter()
        for row in report.rows:
            found[row["tier"]] += row["samples"]
        return found
    return samples_by_tier


@pytest.mark.parametrize("flag, compiler, other",
                         [("-XX:-TieredCompilation", "C2", "C1"), ("-XX:TieredStopAtLevel=1", "C1", "C2")])
def test_by_tier_splits_the_time_between_the_interpreter_and_each_compiler(tiers, flag, compiler, other):
    found = tiers(flag)

    def samples(pattern):
        return sum(count for tier, count in found.items() if re.match(pattern, tier or ""))

    assert samples("interpreted") > 150 and samples(compiler) > 300
    assert samples(other) == 0
