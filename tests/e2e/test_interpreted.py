"""Interpreted frames have their own method and line, or none. test_stacks.py mixes them with compiled ones."""

import platform
import re
import shutil
import zipfile

import pytest

import machine
from chain import describe, has_wrong_line, is_interpreted, named_share_of_interpreted
from exported import exported_samples, first_sample_time, samples_in
from needs import require_jdk, require_newer_jdks
from stacks import build_chain, jitagent_recording_of, read_until
from workspace import Workspace, agent_flag

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are for x86-64")

STEP = machine.SOURCE / "tests/e2e/programs/reload/Step0000000.java"
LINE_SHIFT = 100
# Of Chain's methods, those that may call each one with no other of them between.
CALLERS = {
    "osrLoop": {"main"}, "c2Top": {"osrLoop"}, "c1StackArguments": {"c2Top"},
    "interpretedStackArguments": {"c1StackArguments"}, "c2StackArguments": {"interpretedStackArguments"},
    "interpretedOuter": {"c2StackArguments"}, "interpretedLocked": {"interpretedOuter"}, "c2Locked": {"interpretedLocked"},
    "applyAsLong": {"c2Locked"}, "lambda$static$0": {"applyAsLong"}, "callNative": {"lambda$static$0"},
    "c1Callback": {"callNative"}, "c2Leaves": {"lambda$static$0", "c1Callback"}, "c2Dispatch": {"c2Leaves"},
    "area": {"c2Dispatch"}, "c2Copy": {"c2Leaves"}, "c2Search": {"c2Leaves"}, "c2Catcher": {"c1Callback"},
    "c1Passes": {"c2Catcher"}, "interpretedPasses": {"c1Passes"}, "c2Thrower": {"interpretedPasses"},
}


@pytest.fixture(scope="module", params=[*machine.JDK_VERSIONS, "newest"], ids="jdk{}".format)
def any_jdk(request):
    return require_newer_jdks()[-1] if request.param == "newest" else require_jdk(request.param)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return build_chain(Workspace(tmp_path_factory.mktemp("chain")), c_flags=["-DWARM_UP_CALLS=1"])


def has_wrong_caller(sample):
    """Frames that stayed `Interpreter` may be anything."""
    names = [m[1] if (m := re.match(r"\S+ Chain[^(]*\.([^.(]+)\(", frame.symbol)) else frame.symbol
             for frame in sample.stack if is_interpreted(frame)]
    return any(caller not in CALLERS[callee] | {"Interpreter"} for callee, caller in zip(names, names[1:]) if callee in CALLERS)


def check_interpreted_chain(ws):
    samples = samples_in((ws.path / "out.json").read_text())
    samples = [sample for sample in samples if any("Chain.osrLoop" in frame.symbol for frame in sample.stack)]
    assert len(samples) > 300
    assert describe(filter(has_wrong_caller, samples)) == ""
    assert describe(filter(has_wrong_line, samples)) == ""
    print(f"{named_share_of_interpreted(samples):.2%} of the interpreted frames of {len(samples)} stacks are named")
    assert named_share_of_interpreted(samples) >= 0.99
    leaves = [sample.stack[0] for sample in samples if is_interpreted(sample.stack[0])]
    assert sum(leaf.symbol != "Interpreter" for leaf in leaves) > 0.8 * len(leaves)


def test_an_interpreted_chain_is_named_from_start_up(perf, any_jdk, chain):
    with perf.start([machine.JITAGENT, "record", "-F", 2000, "-o", "out.json", "--", any_jdk.java, "-Xint", *chain]) as record:
        errors = record.communicate("0.4\n", timeout=300)[1]
    assert record.returncode == 0, errors
    check_interpreted_chain(perf)


def test_an_interpreted_chain_is_named_after_attaching(perf, any_jdk, chain):
    with perf.start([any_jdk.java, "-Xint", *chain]) as java:
        read_until(java, "warm")
        with jitagent_recording_of(perf, java.pid, "-F", 2000, "-o", "out.json"):
            print(0.4, file=java.stdin, flush=True)
            read_until(java, "done")
    check_interpreted_chain(perf)


@pytest.fixture(scope="module")
def reload(tmp_path_factory, compile_java):
    """java's last arguments. The second version of Step is the same source, further down in its file."""
    ws, classes = Workspace(tmp_path_factory.mktemp("reload")), compile_java("reload")
    (ws.path / STEP.name).write_text("\n" * LINE_SHIFT + STEP.read_text())
    ws.run([require_jdk(8).javac, STEP.name])
    with zipfile.ZipFile(ws.path / "agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Reload\nCan-Redefine-Classes: true\n")
    return [f"-javaagent:{ws.path}/agent.jar", "-cp", classes, "Reload", 40,
            *(folder / f"{STEP.stem}.class" for folder in (classes, ws.path))]


def test_no_frame_gets_the_name_or_line_of_an_unloaded_or_redefined_method(perf, any_jdk, reload):
    result = perf.record([any_jdk.java, agent_flag("unwind=on"), "-Xint", "-Xmx32m", "-XX:+UseSerialGC", *reload],
                         "--call-graph", "dwarf,1024")
    runs = [(name, int(version), redefined == "true", int(start) / 1e9, int(end) / 1e9)
            for name, version, redefined, start, end in map(str.split, result.stdout.splitlines())]
    lines = {"mix": range(5, 11), "run": range(12, 17), "<init>": [2]}
    first = first_sample_time(perf)
    wrong, of_loaded, named = [], 0, 0
    for sample in exported_samples(perf, "--thread", "main"):
        run = next((run for run in runs if run[3] <= first + sample.time <= run[4]), None)
        steps = [(m[1], m[2], frame.line) for frame in sample.stack if (m := re.search(r" (Step\d+)\.(\S+)\(", frame.symbol))]
        if any(not run or name != run[0] or line - LINE_SHIFT * run[1] not in lines[method] for name, method, line in steps):
            wrong.append((run, steps))
        if run and not run[2] and is_interpreted(sample.stack[0]):
            of_loaded += 1
            named += sample.stack[0].symbol != "Interpreter"
    shutil.rmtree(perf.path)
    assert wrong == []
    assert named > 0.95 * of_loaded > 100
