"""What the agent writes beyond code: interpreted methods, tiers, thread names and source maps.

The programs take no arguments: under -Xcheck:jni, JDK 8's launcher warns of its own way of passing them.
"""

import functools
import json
import os
import re
import shutil
import subprocess
import zipfile
from collections import Counter

import pytest

import machine
from agent_support import PROGRAMS, only_dump
from needs import require_jdk, require_newer_jdks, require_program, require_tool
from workspace import agent_flag

WINDING = "long Facts.winding(long, java.lang.String[])"


@pytest.fixture(scope="module", params=[*machine.JDK_VERSIONS, "newest"], ids="jdk-{}".format)
def any_jdk(request):
    return require_newer_jdks()[-1] if request.param == "newest" else require_jdk(request.param)


@pytest.fixture(scope="module")
def facts(compile_java):
    return compile_java("facts")


def run_until_ready(ws, jdk, arguments, attach_options=None):
    """Returns all that the program printed."""
    with ws.start([jdk.java, *arguments]) as process:
        lines = []
        for line in process.stdout:
            lines.append(line)
            if line == "ready\n":
                break
        if attach_options is not None:
            ws.run([require_program("jattach"), process.pid, "load", machine.AGENT, "true", attach_options])
        process.stdin.close()
        text = "".join(lines) + process.stdout.read() + process.stderr.read()
        assert process.wait() == 0, text
    assert "jitagent:" not in text and not re.search("WARNING.*(JNI|native method)", text)
    return text


@functools.cache
def listing_of_winding(facts):
    listing = subprocess.check_output([require_jdk(8).home / "bin/javap", "-p", "-l", "-c", facts / "Facts.class"], text=True)
    return listing.partition(" winding(")[2].partition("\n\n")[0]


def check_vm_facts(ws, jdk, facts, output):
    dump = only_dump(ws)
    methods = {method.name: method for method in dump.methods}
    # Method handles' intrinsics are made on demand, and belong to no class's list.
    compiled = {load.name for load in dump.loads if load.tier and "MethodHandle." not in load.name}
    assert compiled - methods.keys() == set() and any("Facts$$Lambda" in name for name in compiled)
    assert methods["long java.lang.Runtime.maxMemory()"].is_native and not methods[WINDING].is_native

    winding = listing_of_winding(facts)
    assert methods[WINDING].lines == [(int(offset), "Facts.java", int(line))
                                      for line, offset in re.findall(r"line (\d+): (\d+)", winding)]
    assert len(methods[WINDING].bytecode) == int(re.search(r"(\d+): lreturn", winding)[1]) + 1

    announced = {int(tid): name for tid, name in re.findall(r"thread (\d+) (.*)", output)}
    assert len(announced) == 4 and announced.items() <= dict(dump.thread_names).items()

    summary = json.loads(ws.run([machine.JITAGENT, "inspect", "--json", *ws.dumps()]).stdout)
    assert summary["summary"]["interpreted_methods"] == len(dump.methods) > 3000
    assert summary["vm"]["kind"] == "hotspot"
    if jdk.version >= 21:
        (barrier,) = [load for load in dump.loads if hex(load.address) == summary["interpreter"]["return_barrier"]]
        assert "barrier" in barrier.name.lower() and summary["interpreter"]["continuation_entry_size"] >= 48
    return dump, summary


def without_class_suffix(method):
    """JDK 11 gives a hidden class one suffix in its log and another through JVMTI."""
    return re.sub(r"\.(0x[0-9a-f]+|\d+)\.", ".", method)


def test_from_start_up(ws, any_jdk, facts):
    log = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-DisplayVMOutput", "-XX:+LogVMOutput", "-XX:LogFile=vm.log"]
    output = run_until_ready(ws, any_jdk, [agent_flag("unwind=on"), "-Xcheck:jni", "-Xbatch", "-XX:+PrintCompilation",
                                           *log, "-cp", facts, "Facts"])
    log_text = (ws.path / "vm.log").read_text().replace("&lt;", "<").replace("&gt;", ">")
    assert "WARNING" not in log_text
    dump, summary = check_vm_facts(ws, any_jdk, facts, output)
    assert summary["vm"]["complete_since"] == 0

    printed = Counter()
    for flags, level, name, rest in re.findall(r"^ *\d+ +\d+ ([%s!bn ]+)(\d) +(\S+)(.*)$", log_text, re.MULTILINE):
        tier = "native wrapper" if "n" in flags else "C2" if level == "4" else f"C1 level {level}"
        if "made " not in rest:
            method = re.sub(r"\(.*", "", name).replace("::", ".").replace("/", ".")
            printed[without_class_suffix(method), tier + " OSR" * ("%" in flags)] += -1 if "COMPILE SKIPPED" in rest else 1
    bodies = [load for load in dump.loads if load.name.endswith(")") and re.match(r"\S+ \S+\.\S+\(", load.name)]
    written = Counter((without_class_suffix(re.search(r" (\S+)\(", load.name)[1]), load.tier) for load in bodies)
    # The JVM makes some of the method handles' intrinsics without printing them.
    assert all("MethodHandle." in name and tier == "native wrapper" for name, tier in written - printed)
    own = {key: count for key, count in printed.items() if key[0].startswith("Facts.") and count}
    assert own.items() <= written.items()
    assert {"C1 level 3", "C2", "C1 level 3 OSR", "native wrapper"} <= {tier for _, tier in written}


def test_after_attaching(ws, any_jdk, facts):
    output = run_until_ready(ws, any_jdk, ["-Xcheck:jni", "-Xbatch", "-cp", facts, "Facts"], "unwind=on")
    dump, summary = check_vm_facts(ws, any_jdk, facts, output)
    assert summary["header"]["timestamp"] < summary["vm"]["complete_since"] <= min(m.time_ns for m in dump.methods)


@pytest.mark.parametrize("options", ["", "unwind=on,interpreted=off"])
def test_tiers_and_thread_names_need_no_method_table(ws, jdk, facts, options):
    run_until_ready(ws, jdk, [agent_flag(options), "-Xbatch", "-cp", facts, "Facts"])
    dump = only_dump(ws)
    assert dump.methods == [] and dump.named(WINDING)[-1].tier == "C2"
    assert "http-nio-127.0.0.1-8080-exec-1" in dict(dump.thread_names).values()


def test_perf_off_omits_only_what_perf_reads(ws, jdk, facts):
    seen = []
    for options in ["unwind=on", "unwind=on,perf=off"]:
        run_until_ready(ws, jdk, [agent_flag(options), "-Xbatch", "-XX:TieredStopAtLevel=1", "-cp", facts, "Facts"])
        dump, (path,) = only_dump(ws), ws.dumps()
        shown = ws.run([machine.JITAGENT, "inspect", "--json", "--check", "--show", WINDING, path], check=False)
        view = json.loads(shown.stdout)
        seen.append([view["functions"][0][key] for key in ("lines", "inline_stacks", "eh_frame_size")])
        for_perf = "perf=off" not in options
        assert (dump.shadow_count > 0, any(load.lines for load in dump.loads)) == (for_perf, for_perf)
        assert [finding["code"] for finding in view["findings"]] == ([] if for_perf else ["not_for_perf"])
        path.unlink()
    assert seen[0] == seen[1] and len(seen[0][0]) > 3


def test_attaching_stopping_and_exiting_while_classes_unload(ws, any_jdk, facts):
    """For a longer run, set JITAGENT_TEST_EXITS and JITAGENT_TEST_ATTACHES."""
    jattach = require_program("jattach")
    for run in range(int(os.environ.get("JITAGENT_TEST_EXITS", 1))):
        flags = [agent_flag("unwind=on"), "-Xcheck:jni", "-Xmx32m", f"-Dhalt={run % 2 == 1}"]
        with ws.start([any_jdk.java, *flags, "-cp", facts, "Unloader"]) as jvm:
            assert jvm.stdout.readline() == "ready\n"
            for _ in range(int(os.environ.get("JITAGENT_TEST_ATTACHES", 2)) if run == 0 else 0):
                ws.run([jattach, jvm.pid, "load", machine.AGENT, "true", "stop"])
                shutil.rmtree(ws.dumps()[0].parent)
                ws.run([jattach, jvm.pid, "load", machine.AGENT, "true", "unwind=on"])
            output, errors = jvm.communicate("", timeout=120)
        assert (jvm.returncode, output) == (7, "") and "jitagent:" not in errors, errors
        dump = only_dump(ws)
        assert dump.closed and not dump.has_loss and any("Unloader.churn" in method.name for method in dump.methods)
        shutil.rmtree(ws.dumps()[0].parent)


def test_an_archived_class_loads_after_its_jar_has_gone(ws, jdk, facts):
    with zipfile.ZipFile(ws.path / "app.jar", "w") as jar:
        for name in ["LateLoader.class", "Versioned.class"]:
            jar.write(facts / name, name)
    program = ["-Xint", "-cp", "app.jar", "LateLoader"]
    ws.run([jdk.java, "-XX:ArchiveClassesAtExit=app.jsa", *program])
    with ws.start([jdk.java, "-Xshare:on", "-XX:SharedArchiveFile=app.jsa", "-Xcheck:jni", *program]) as jvm:
        assert jvm.stdout.readline() == "ready\n"
        ws.run([require_program("jattach"), jvm.pid, "load", machine.AGENT, "true", "unwind=on"])
        (ws.path / "app.jar").unlink()
        output, errors = jvm.communicate("", timeout=120)
    assert (jvm.returncode, output) == (0, "ran 1\n"), errors
    assert any("Versioned.spin" in method.name for method in only_dump(ws).methods)


@pytest.fixture(scope="module")
def versions(tmp_path_factory, facts):
    """Versioned.class with its lines moved down by 100, 200 and so on."""
    folder = tmp_path_factory.mktemp("versions")
    original = (facts / "Versioned.class").read_bytes()
    rows = bytes.fromhex("0003 0000 0004 0002 0005")  # spin's table: three rows, of lines 4, 5 and 6
    at = original.index(rows) + 2
    for number in range(1, 13):
        moved = bytearray(original)
        for line in (at + 2, at + 6, at + 10):
            moved[line : line + 2] = (original[line + 1] + 100 * number).to_bytes(2, "big")
        (folder / f"{number:02}.class").write_bytes(moved)
    return sorted(folder.iterdir())


def test_every_redefined_version_is_in_the_table_before_it_runs(ws, any_jdk, facts, versions):
    with zipfile.ZipFile(ws.path / "versions.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF",
                     "Premain-Class: Versions\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n")
    result = ws.run([any_jdk.java, agent_flag("unwind=on"), "-Xint", "-Xcheck:jni", "-XX:+UseSerialGC",
                     "-javaagent:versions.jar=" + ",".join(map(str, versions)), "-cp", facts, "Versions"])
    assert result.stderr == ""
    runs = [tuple(map(int, line.split())) for line in result.stdout.splitlines()]
    spins = sorted((m for m in only_dump(ws).methods if "Versioned.spin" in m.name), key=lambda m: m.time_ns)
    assert [spin.lines[0][2] for spin in spins] == list(range(4, 1300, 100))
    previous_end = 0
    for spin, (start, end) in zip(spins[1:], runs, strict=True):
        assert previous_end < spin.time_ns < start
        previous_end = end


def test_kotlins_inline_functions_have_their_real_lines(ws, jdk):
    kotlinc = require_tool("kotlin") / "libexec/kotlin/bin/kotlinc"
    ws.run([kotlinc, "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-d", "classes", PROGRAMS / "kotlin/Inlined.kt"],
           env={"JAVA_HOME": str(require_jdk(21).home)})
    library = next(require_tool("kotlin").rglob("kotlin-stdlib.jar"))
    program = ["-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", "-cp", f"classes:{library}",
               "sums.InlinedKt"]
    for arguments, attach_options in [([agent_flag("unwind=on"), *program], None), (program, "unwind=on")]:
        run_until_ready(ws, jdk, arguments, attach_options)
        dump = only_dump(ws)
        for name in ["InlinedKt.total(", "InlinedKt.main()"]:
            for source in [*dump.named(name), *(method for method in dump.methods if name in method.name)]:
                assert all(line <= 17 for _, file, line in source.lines if file == "sums/Inlined.kt"), source.lines
                assert not any("fake" in file for _, file, _ in source.lines)
        (total,) = [method for method in dump.methods if "InlinedKt.total(" in method.name]
        assert {("sums/Inlined.kt", 4), ("sums/Inlined.kt", 7)} <= {(file, line) for _, file, line in total.lines}
        (mapper,) = [method for method in dump.methods if "InlinedKt.doubled(" in method.name]
        for source in [mapper, dump.named("InlinedKt.doubled(")[0]]:
            assert any(file == "kotlin/collections/_Collections.kt" and line > 100 for _, file, line in source.lines)
        ws.dumps()[0].unlink()
