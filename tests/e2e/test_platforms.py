"""The main job with each perf and each JDK, once."""

import contextlib
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

import machine
from agent_support import TOTAL, compile_client, generated_leaves, line_of, lines_in, named_share
from jitdump import read_dump
from needs import require_jdk, require_newer_jdks, require_perf
from record_support import spin, whole_spinner_stacks
from stacks import DWARF, reaches_root
from workspace import agent_flag

# "system" is 6.1 on Debian 12. Without the newer JDKs, their one case says how to get them.
PAIRS = [("5.10", 8), ("system", 11), ("system", 17), ("6.12", 21), ("newest", 25),
         *(("newest", version) for version in machine.newer_jdks() or [26])]
# JDK 8 records no position for the copies of an unrolled loop.
SHOP_FLAGS = ["-Xbatch", "-XX:LoopUnrollLimit=0", "-XX:CompileCommand=quiet",
              "-XX:CompileCommand=dontinline,shop.Prices::total", "-XX:CompileCommand=dontinline,Shop::checkout"]
COSTLY_LINE = line_of("Tax.java", "costly")


def use_perf(ws, version):
    if version != "system":
        ws.perf = require_perf(version)
    # With its default reader of line tables, perf 7.3 finds no lines in the files that it has made.
    (ws.path / "home/.perfconfig").write_text("[addr2line]\nstyle = addr2line\n")


@pytest.fixture(params=PAIRS, ids=lambda pair: "perf-{}-jdk{}".format(*pair))
def paired_jdk(request, perf):
    """A JDK. The workspace's perf is the one that goes with it."""
    perf_version, version = request.param
    use_perf(perf, perf_version)
    if version in machine.JDK_VERSIONS:
        yield require_jdk(version)
    else:
        require_newer_jdks()
        yield machine.newer_jdks()[version]
    shutil.rmtree(perf.path)


@contextlib.contextmanager
def shop_recorded_as_the_readme_says(ws, jdk, classes, options, *perf_flags):
    """Gives the samples. The dump is in its default place, the only one from which libdw unwinds."""
    java = [jdk.java, agent_flag(options), *SHOP_FLAGS, "-cp", classes, "Shop", 500]
    result = ws.record(["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *java], *perf_flags, frequency=1000,
                       env={"JITDUMPDIR": ""})
    (folder,) = Path("/tmp").glob(f"jitted-{int((ws.path / 'pid').read_text())}-*")
    try:
        assert (result.stdout, result.stderr) == ("done\n", "")
        ws.inject()
        yield ws.samples()
    finally:
        shutil.rmtree(folder)


def test_perf_shows_names_and_lines(perf, paired_jdk, compile_java):
    with shop_recorded_as_the_readme_says(perf, paired_jdk, compile_java("agent"), "") as samples:
        assert named_share(samples) >= 0.99
        assert TOTAL in perf.run([perf.perf, "report", "-i", "jit.data", "--stdio", "--sort", "sym"]).stdout
        lines = lines_in(perf, TOTAL)
        assert lines[COSTLY_LINE] >= 0.9 * lines.total() > 100


def test_perf_shows_whole_stacks(perf, paired_jdk, compile_java):
    with shop_recorded_as_the_readme_says(perf, paired_jdk, compile_java("agent"), "unwind=on", *DWARF) as samples:
        assert named_share(samples) >= 0.99
        hot = [sample for sample in samples if sample.stack and sample.stack[0].symbol == TOTAL]
        assert len(hot) > 100
        whole = [sample for sample in hot if reaches_root(sample)]
        assert {sample.stack[1].symbol for sample in whole} <= {"void Shop.checkout()", "Interpreter"}
        # perf 5.10 reads no tables of generated code, and an unreleased JDK may yet change its frames.
        if "perf5.10" not in str(perf.perf) and not paired_jdk.early_access:
            assert len(whole) >= 0.98 * len(hot)


def test_record_launches(perf, paired_jdk, compile_java):
    java = ["sh", "-c", 'echo 300 | "$@"', "sh", paired_jdk.java, "-cp", compile_java("record"), "Spinner"]
    perf.run([machine.JITAGENT, "record", "--perf", perf.perf, "-o", "out.folded", "--", *java])
    assert whole_spinner_stacks(perf.path / "out.folded") > 50


def test_record_attaches(perf, paired_jdk, compile_java):
    with perf.start([paired_jdk.java, "-cp", compile_java("record"), "Spinner"]) as jvm:
        spin(jvm, 100)
        with perf.start([machine.JITAGENT, "record", "--perf", perf.perf, "-p", jvm.pid, "-o", "out.folded"]) as recorder:
            said = ""
            while "Ctrl-C" not in said:
                line = recorder.stderr.readline()
                assert line, said
                said += line
            spin(jvm, 400)
            os.killpg(recorder.pid, signal.SIGINT)
            said += recorder.communicate(timeout=120)[1]
            assert recorder.returncode == 0, said
        assert jvm.communicate("1\n", timeout=60)[0] == "done\n" and jvm.returncode == 0
    assert whole_spinner_stacks(perf.path / "out.folded") > 20


@pytest.mark.parametrize("version", ["5.10", "6.12", "newest"])
def test_perf_follows_code_that_moves(perf, version):
    use_perf(perf, version)
    perf.record([compile_client(perf, "life_cycle.c", "-std=c11")])
    perf.inject()
    samples = perf.samples()
    assert named_share(samples) == 1
    assert sum(leaf.symbol == "moved" for leaf in generated_leaves(samples)) > 100
    assert set(lines_in(perf, "moved")) == {"moved.c:5"}


@pytest.mark.parametrize("version", ["6.12", "newest"])
def test_stacks_stay_whole_while_classes_come_and_go(perf, jdk, compile_java, version):
    """The dumps are in a directory of the user's choice, with the prefix that libdw needs."""
    use_perf(perf, version)
    with tempfile.TemporaryDirectory(prefix="jitted-", dir="/tmp") as folder:
        result = perf.record([jdk.java, agent_flag(f"unwind=on,dir={folder}"), "-XX:ReservedCodeCacheSize=8m", "-Xmx32m",
                              "-XX:+UseSerialGC", "-cp", compile_java("agent"), "Churn", 50, 20], *DWARF, frequency=500)
        bodies = read_dump(*Path(folder).rglob("*.dump")).named(" Phase")
        assert sum(any(a.address < b.address + b.size and b.address < a.address + a.size for a in bodies[:i])
                   for i, b in enumerate(bodies)) >= 15
        perf.inject()
        samples = [s for s in perf.samples() if s.stack and re.search(r" Phase\d", s.stack[0].symbol)]
    shutil.rmtree(perf.path)

    spans = {name: (int(start), int(end)) for name, start, end in map(str.split, result.stdout.splitlines())}
    for sample in samples:
        start, end = spans[re.search(r"Phase\d+", sample.stack[0].symbol)[0]]
        assert start <= sample.time * 1e9 <= end, sample.stack[0]
    # Below the phase come Cpu.burn, Churn.main and the call stub.
    whole = [sample for sample in samples if reaches_root(sample) and sample.stack[3].symbol == "call_stub"]
    assert len(whole) >= 0.98 * len(samples) >= 100
