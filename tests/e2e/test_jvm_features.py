"""One binary on every JDK, whatever the JVM does with its code."""

import os
import re
import zipfile
from collections import Counter

import pytest

from agent_support import PROGRAMS, TOTAL, generated_leaves, named_share, only_dump
from jitdump import read_dump
from needs import require_jdk
from workspace import agent_flag

COLLECTORS = ["G1GC", "ParallelGC", "ZGC", "ShenandoahGC"]


def collectors_of(ws, jdk):
    """A collector that a JDK was built without is not a gap in the tests."""
    for name in COLLECTORS:
        flags = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{name}", "-Xmx256m"]
        if ws.run([jdk.java, *flags, "-version"], check=False).returncode == 0:
            yield flags


def test_every_kind_of_code_under_every_collector(perf, each_jdk, compile_java):
    collectors = list(collectors_of(perf, each_jdk))
    assert len(collectors) >= 2
    for flags in collectors:
        result = perf.record([each_jdk.java, agent_flag("unwind=on"), *flags, "-Xcheck:jni", "-Xbatch", "-XX:-Inline",
                              "-cp", compile_java("agent"), "Features"])
        assert (result.stdout, result.stderr) == ("done\n", ""), flags
        newest = read_dump(max(perf.dumps(), key=os.path.getmtime))
        assert any(method.name == "void Features.longLoop()" for method in newest.methods), flags
        perf.inject()
        samples = perf.samples()
        assert named_share(samples) >= 0.998, flags
        sampled = {leaf.symbol for leaf in generated_leaves(samples)}
        for expected in [r"void Features\.longLoop\(\)", r"long Features\$Circle\.area\(long\)",
                         r"long Features\.lambda\$main\$\d\(long\)", r"long java\.lang\.Runtime\.maxMemory\(\)",
                         r"void Features\.onVirtualThread\(\)"]:
            assert any(re.fullmatch(expected, symbol) for symbol in sampled), (flags, expected)


def test_deoptimised_method_is_reported_again(ws, each_jdk, compile_java):
    ws.run([each_jdk.java, agent_flag(), "-Xbatch", "-XX:-TieredCompilation", "-cp", compile_java("agent"), "Features"])
    bodies = only_dump(ws).named("Features.measure(")
    assert any(b"Square.area" in body.trailer and b"Circle.area" not in body.trailer for body in bodies)
    assert b"Circle.area" in bodies[-1].trailer


def test_a_body_includes_the_stubs_at_its_end(ws, each_jdk, compile_java):
    listing = ws.run([each_jdk.java, agent_flag(), "-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintNMethods",
                      "-XX:CompileCommand=compileonly,shop/*.*", "-cp", compile_java("agent"), "Shop", 200]).stdout
    extents = {(int(begin, 16), int(end, 16))
               for begin, end in re.findall(r"main code +\[(\w+),\w+\].*\n stub code +\[\w+,(\w+)\]", listing)}
    bodies = {(body.address, body.address + body.size) for body in only_dump(ws).named(" shop.")}
    assert len(bodies) >= 3 and bodies <= extents


def test_xint_is_all_interpreter(perf, each_jdk, compile_java):
    perf.record([each_jdk.java, agent_flag(), "-Xint", "-cp", compile_java("agent"), "Shop", 200])
    perf.inject()
    leaves = Counter(leaf.symbol for leaf in generated_leaves(perf.samples()))
    assert leaves["Interpreter"] >= 0.95 * leaves.total() > 100


def test_xcomp_names_code_from_before_the_vm_was_up(perf, each_jdk, compile_java):
    perf.record([each_jdk.java, agent_flag(), "-Xcomp", "-XX:TieredStopAtLevel=1", "-cp", compile_java("agent"), "Shop", 200])
    perf.inject()
    assert named_share(perf.samples()) >= 0.998
    dump = only_dump(perf)
    assert dump.named("void Shop.main(java.lang.String[])") and not dump.duplicates


def test_classes_without_debug_information_keep_their_names(ws, each_jdk, compile_java):
    ws.run([each_jdk.java, agent_flag(), "-Xbatch", "-cp", compile_java("agent", "-g:none"), "Shop", 200])
    dump = only_dump(ws)
    assert dump.named(TOTAL)[-1].lines == []
    assert b"shop.Tax.costly" in dump.named(TOTAL)[-1].trailer
    assert any(load.lines for load in dump.named("java.lang.String"))


def test_redefinition_brings_new_lines(ws, each_jdk, compile_java):
    moved_down = "\n" * 100 + (PROGRAMS / "agent/Phase0000000.java").read_text()
    (ws.path / "Phase0000000.java").write_text(moved_down)
    ws.run([each_jdk.javac, "Phase0000000.java"])
    with zipfile.ZipFile(ws.path / "redefine.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Redefine\nCan-Redefine-Classes: true\n")
    ws.run([each_jdk.java, agent_flag(), "-Xbatch", "-javaagent:redefine.jar", "-cp", compile_java("agent"),
            "Redefine", "Phase0000000.class"])
    bodies = only_dump(ws).named("Phase0000000.run")
    assert max(line for _, _, line in bodies[0].lines) < 100 < min(line for _, _, line in bodies[-1].lines)


def test_reused_addresses_never_take_another_phase_s_name(perf, each_jdk, compile_java):
    check_churn(perf, [each_jdk.java, "-XX:+UseSerialGC", "-cp", compile_java("agent")])


@pytest.mark.parametrize("collector", ["G1GC", "ZGC", "ShenandoahGC"])
def test_reused_addresses_under_concurrent_collectors(perf, compile_java, collector):
    check_churn(perf, [require_jdk(25).java, f"-XX:+Use{collector}", "-cp", compile_java("agent")])


def test_code_of_an_unloaded_class_ends_with_the_collection_that_found_it(ws, each_jdk, compile_java):
    """Its event may come later, when the addresses' next owner is running already."""
    result = ws.run([each_jdk.java, agent_flag(), "-XX:+UseSerialGC", "-Xbatch", "-cp", compile_java("agent"), "Churn", 6, 200])
    phases = [(name, int(start), int(end)) for name, start, end in map(str.split, result.stdout.splitlines())]
    unloads = only_dump(ws).unloads
    for (name, _, end), (_, next_start, _) in zip(phases[:4], phases[1:]):
        assert end < max(time for body, time in unloads if name in body.name) < next_start, name


def check_churn(perf, java):
    result = perf.record([*java, agent_flag(), "-XX:ReservedCodeCacheSize=8m", "-Xmx64m", "Churn", 100, 20])
    phases = {name: (int(start) / 1e9, int(end) / 1e9) for name, start, end in map(str.split, result.stdout.splitlines())}
    dump = only_dump(perf)
    bodies = dump.named(" Phase")
    reused = sum(any(a.address < b.address + b.size and b.address < a.address + a.size for a in bodies[:i])
                 for i, b in enumerate(bodies))
    assert reused >= 30 and len(dump.unloads) >= 30

    perf.inject()
    samples = perf.samples()
    in_phases = [(s.time, m[0]) for s in samples if s.stack and (m := re.search(r"Phase\d+", s.stack[0].symbol))]
    assert len(in_phases) > 1000
    assert [(time, name) for time, name in in_phases if not phases[name][0] <= time <= phases[name][1]] == []
    assert named_share(samples) >= 0.998


@pytest.mark.parametrize("how", ["exit", "halt"])
def test_exit_amid_compilation(ws, each_jdk, compile_java, how):
    for run in range(int(os.environ.get("JITAGENT_TEST_EXITS", 2))):
        options = "" if run % 4 == 1 else "unwind=on"
        result = ws.run([each_jdk.java, agent_flag(options), "-XX:CompileThreshold=50", "-XX:Tier3InvocationThreshold=10",
                         "-cp", compile_java("agent"), "ExitEarly", how, 100 + 17 * run], check=False, timeout=60)
        assert (result.returncode, result.stdout, result.stderr) == (7, "", "")
        dump = only_dump(ws)
        assert dump.closed and dump.named("java.lang.String")
        ws.dumps()[0].unlink()
