"""A runtime's rules for names and threads, and its advice, apply to that runtime alone."""

import collections
import re
import shutil
from pathlib import Path

import pytest

import dotnet
import machine
from exported import exported_samples, folded_stacks
from needs import require, require_jdk, require_newer_jdks, require_program, require_tool
from reports import Report, build_copy_jit
from workspace import Workspace, agent_flag

PROGRAMS = machine.SOURCE / "tests/e2e/programs"
# What only the users of one runtime can act on.
ADVICE = {
    "jvm": r"-XX:|-agentpath|JAVA_TOOL_OPTIONS|\bJVM\b",
    "node": r"--perf-prof|\bnode\b",
    "dotnet": r"CORECLR_|DOTNET_|libjitagent_clr",
    "python": r"-X perf",
    "erlang": r"\+JP",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("copy_jit"))
    return build_copy_jit(ws, ws.path / "copy_jit")


def runtimes_advised(report):
    cures = "\n".join(warning["cure"] for warning in report.diagnosis["warnings"])
    return {runtime for runtime, pattern in ADVICE.items() if re.search(pattern, cures)}


def categories_by_thread(ws):
    """The categories of the samples in native code."""
    found = collections.defaultdict(collections.Counter)
    for sample in exported_samples(ws):
        if not sample.stack[0].generated and sample.stack[0].named:
            found[sample.thread][sample.stack[0].category] += 1
    return found


def test_the_names_of_an_unknown_runtime_stay_as_written(perf, program):
    # HotSpot's, V8's or .NET's rules would make one name of each pair.
    names = ["block.0x00000000004005d0", "block.0x0000000000400a00", "Job$$Lambda$14", "Job$$Lambda$15",
             "Script:*setup", "Script:~setup", "Grid::cell()[0]", "Grid::cell()[1]"]
    perf.record([program, *(word for slot, name in enumerate(names) for word in ("load", name, slot, "run", slot, 20))])
    assert {row["symbol"] for row in Report(perf).rows if row["image"].endswith(".jo")} == set(names)
    assert {stack[-1] for stack in folded_stacks(perf)} >= set(names)


def test_a_name_makes_no_stub_or_interpreter_in_an_unknown_runtime(perf, program):
    names = ["Interpreter", "Builtin:sort", "StubRoutines"]
    perf.record([program, *(word for slot, name in enumerate(names) for word in ("load", name, slot, "run", slot, 20))])
    leaves = {sample.stack[0] for sample in exported_samples(perf) if sample.stack[0].symbol in names}
    assert {(leaf.symbol, leaf.category) for leaf in leaves} == {(name, "Compiled") for name in names}


@pytest.mark.parametrize("name", ["CMS worker", "GC Thread#0", "C2 CompilerThre", ".NET BGC"])
def test_the_threads_of_an_unknown_runtime_are_the_applications(perf, program, name):
    perf.record([program, "name", name, "load", "first", 0, "native", 50])
    assert categories_by_thread(perf)[name].keys() == {"Native"}


@pytest.mark.parametrize("version", [11, 25, "newest"])
def test_only_hotspots_own_threads_collect_and_compile(perf, compile_java, version):
    jdk = require_newer_jdks()[-1] if version == "newest" else require_jdk(version)
    lookalikes = ["CMS worker", "G1 results", ".NET BGC"]
    perf.record([jdk.java, agent_flag(), "-XX:+UseG1GC", "-XX:ParallelGCThreads=2", "-Xbatch",
                 "-cp", compile_java("rules"), "Lookalikes", *lookalikes], frequency=4000)
    found = categories_by_thread(perf)

    def categories(pattern):
        return {category for thread in found if re.match(pattern, thread) for category in found[thread]}

    assert {name: categories(re.escape(name)) for name in lookalikes} == {name: {"Native"} for name in lookalikes}
    # From JDK 26 the kernel knows a long name by its two ends: "C2 Comp..hread0".
    assert categories("C1 Comp") == categories("C2 Comp") == {"JIT compiler"}
    assert categories("GC Thread") == {"GC"}


def test_a_jvm_without_the_agent_gets_its_own_advice(perf, jdk, compile_java):
    perf.record([jdk.java, "-cp", compile_java("report"), "Nest", 100])
    report = Report(perf)
    assert "-agentpath" in report.warnings["no_dump"]
    assert runtimes_advised(report) == {"jvm"}


def test_node_without_a_dump_gets_its_own_advice(perf):
    perf.record([require_program("node"), PROGRAMS / "report/spin.js"], "-g")
    report = Report(perf)
    assert "--perf-prof" in report.warnings["no_dump"]
    assert runtimes_advised(report) == {"node"}


def test_dotnet_without_the_agent_gets_its_own_advice(perf):
    sdk = dotnet.find()
    require(sdk, "no .NET SDK is installed")
    perf.record([sdk.program, sdk.compile(perf, [PROGRAMS / "report/Spin.cs"], perf.path / "Spin.dll")], env=sdk.env)
    report = Report(perf)
    assert "no_dump" in report.warnings
    assert runtimes_advised(report) == {"dotnet"}


def test_an_unknown_runtime_gets_no_other_ones_advice(perf, program):
    perf.record([program, *"silent 0 run 0 50 map first 1 run 1 20 map second 1 run 1 20".split()], "-g")
    report = Report(perf)
    assert {"no_dump", "perf_map_reused"} <= report.warnings.keys()
    assert runtimes_advised(report) == set()


def take_from_tmp(ws, process):
    """Erlang and Python write their dumps and maps to /tmp, whatever they are told."""
    # The busiest, since a child has the same name between fork and exec.
    pid = next(row["pid"] for row in Report(ws, "--by", "process").rows if row["application"].startswith(process))
    shutil.move(f"/tmp/jit-{pid}.dump", ws.path)
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def test_erlangs_stacks_are_whole_and_not_said_to_be_broken(perf):
    perf.run([require_program("erlc"), PROGRAMS / "rules/sums.erl"])
    perf.record([require_program("erl"), "+JPperf", "true", "+S", "1", "-noshell", "-s", "sums", "main"], "-g")
    take_from_tmp(perf, "beam")
    stacks = collections.Counter({stack: n for stack, n in folded_stacks(perf).items() if "sums:triangle/1" in stack[-1]})
    whole = sum(n for stack, n in stacks.items() if "normal_exit" in stack[0] and "sums:repeat/1" in stack)
    assert whole >= 0.9 * stacks.total() > 50
    report = Report(perf)
    assert "no_frame_pointers" not in report.warnings
    assert runtimes_advised(report) <= {"erlang"}


def test_pythons_broken_stacks_get_pythons_advice(perf):
    perf.record([require_tool("python3.13") / "bin/python", "-X", "perf_jit", PROGRAMS / "rules/sums.py"], "-g",
                frequency=10_000)
    take_from_tmp(perf, "python")
    report = Report(perf)
    assert runtimes_advised(report) <= {"python"}
    assert "--call-graph dwarf" in "".join(report.warnings.values())


@pytest.fixture
def hybrid(perf, program):
    """A recording as from a CPU with two kinds of core, where perf opens an event once for each kind."""
    command = perf.record_command("--", program, *"load first 0 run 0 200".split())
    event = command.index("-e")
    command[event:event + 2] = ["-e", "cpu-clock/period=2000000,name=cpu_atom_cycles_/u",
                                "-e", "task-clock/period=500000,name=cpu_core_cycles_/u"]
    perf.run(command)
    data = perf.path / "perf.data"
    data.write_bytes(re.sub(rb"(cpu_atom|cpu_core)_cycles_", rb"\1/cycles/", data.read_bytes()))
    return perf


def test_events_that_differ_only_in_their_pmu_are_one(hybrid):
    report = Report(hybrid)
    (event,) = report.events
    assert "cycles" in event["name"] and "cpu_atom" not in event["name"] and "cpu_core" not in event["name"]
    assert event["samples"] == report.diagnosis["read"] == folded_stacks(hybrid).total() > 200
    assert Report(hybrid, "--event", "cycles").events == report.events


def test_one_kind_of_core_can_still_be_chosen(hybrid):
    atom, core = (Report(hybrid, "--event", f"cpu_{kind}/cycles/").events[0]["samples"] for kind in ("atom", "core"))
    assert 0 < 2 * atom < core
    assert atom + core == Report(hybrid).diagnosis["read"]
