"""The main job with each perf and each JDK, once."""

import contextlib
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import machine
from agent_support import TOTAL, compile_client, generated_leaves, line_of, named_share
from jitdump import read_dump
from needs import require_jdk, require_newer_jdks, require_perf
from record_support import SPINNER_LEAF, recording, running, samples_matching, spin, whole_spinner_stacks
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


def is_perf_5_10(ws):
    return machine.TOOLS / "perf5.10" in Path(ws.perf).parents


def lines_in(ws, symbol):
    """One symbol's samples by source line."""
    (ws.path / "symbol").write_text(symbol + "\n")
    script = [ws.perf, "script", "-i", "jit.data", "-G", "--symbols", "file://symbol", "-F"]
    if not is_perf_5_10(ws):
        return Counter(line.strip() for line in ws.run([*script, "ip,srcline"]).stdout.splitlines()[1::2])
    # Debian's 5.10 writes a function's lines from address 0x40, and looks for them from 0. Only its files are right.
    places = re.findall(r"\+0x(\w+) \((/.*)\)$", ws.run([*script, "ip,sym,symoff,dso"]).stdout, re.M)
    lines = Counter()
    for image in {image for _, image in places}:
        addresses = [hex(0x40 + int(offset, 16)) for offset, of in places if of == image]
        lines.update(ws.run(["addr2line", "--basenames", "-e", image, *addresses]).stdout.splitlines())
    return lines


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
    result = ws.record(java, *perf_flags, frequency=1000, env={"JITDUMPDIR": ""})
    pid = ws.run([ws.perf, "script", "-i", "perf.data", "-G", "-F", "pid"]).stdout.split()[0]
    (folder,) = Path("/tmp").glob(f"jitted-{pid}-*")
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
        if not is_perf_5_10(perf) and not paired_jdk.early_access:
            assert len(whole) >= 0.98 * len(hot)


def check_spinner(ws, jdk):
    assert samples_matching(ws.path / "out.folded", re.escape(SPINNER_LEAF)) > 50
    assert jdk.early_access or whole_spinner_stacks(ws.path / "out.folded") > 20


def test_record_launches(perf, paired_jdk, compile_java):
    java = ["sh", "-c", 'echo 400 | "$@"', "sh", paired_jdk.java, "-cp", compile_java("record"), "Spinner"]
    perf.run([machine.JITAGENT, "record", "--perf", perf.perf, "-F", 499, "-o", "out.folded", "--", *java])
    check_spinner(perf, paired_jdk)


def test_record_attaches(perf, paired_jdk, compile_java):
    with running(perf, compile_java("record"), paired_jdk.java) as jvm:
        with recording(perf, jvm.pid, "--perf", perf.perf, "-F", 499):
            spin(jvm, 400)
    check_spinner(perf, paired_jdk)


@pytest.mark.parametrize("version", ["5.10", "6.12", "newest"])
def test_perf_follows_code_that_moves(perf, version):
    use_perf(perf, version)
    perf.record([compile_client(perf, "life_cycle.c", "-std=c11")])
    perf.inject()
    samples = perf.samples()
    assert named_share(samples) == 1
    assert sum(leaf.symbol == "moved" for leaf in generated_leaves(samples)) > 100
    assert set(lines_in(perf, "moved")) == {"moved.c:5"}


@pytest.fixture
def churn(request, perf, jdk, compile_java):
    """The samples of classes that come and go. The dump is in a chosen directory, with the prefix that libdw needs."""
    use_perf(perf, request.param)
    with tempfile.TemporaryDirectory(prefix="jitted-", dir="/tmp") as folder:
        result = perf.record([jdk.java, agent_flag(f"unwind=on,dir={folder}"), "-XX:ReservedCodeCacheSize=8m", "-Xmx32m",
                              "-XX:+UseSerialGC", "-cp", compile_java("agent"), "Churn", 50, 20], *DWARF, frequency=500)
        bodies = read_dump(*Path(folder).rglob("*.dump")).named(" Phase")
        assert sum(any(a.address < b.address + b.size and b.address < a.address + a.size for a in bodies[:i])
                   for i, b in enumerate(bodies)) >= 15
        perf.inject()
        samples = [s for s in perf.samples() if s.stack and re.search(r" Phase\d", s.stack[0].symbol)]
        assert len(samples) >= 100
        spans = {name: (int(start), int(end)) for name, start, end in map(str.split, result.stdout.splitlines())}
        for sample in samples:
            start, end = spans[re.search(r"Phase\d+", sample.stack[0].symbol)[0]]
            assert start <= sample.time * 1e9 <= end, sample.stack[0]
        yield samples
    shutil.rmtree(perf.path)


def is_whole_in_churn(sample):
    # Below the phase come Cpu.burn, Churn.main and the call stub.
    return reaches_root(sample) and sample.stack[3].symbol == "call_stub"


@pytest.mark.parametrize("churn", ["6.12"], indirect=True)
def test_libunwind_keeps_stacks_whole_when_addresses_are_reused(churn):
    assert sum(map(is_whole_in_churn, churn)) >= 0.98 * len(churn)


@pytest.mark.parametrize("churn", ["newest"], indirect=True)
def test_libdw_finds_the_right_table_unless_it_has_cached_an_older_one(perf, churn):
    """perf 7 keeps the table of an address's first owner, so its broken stacks are unwound again, each alone."""
    broken = [sample for sample in churn if not is_whole_in_churn(sample)]
    assert len(broken) < len(churn) - 20

    def is_whole_alone(sample):
        window = f"{sample.time - 1e-6:.9f},{sample.time + 1e-6:.9f}"
        listing = perf.run([perf.perf, "script", "-i", "jit.data", "--no-inline", "-F", "ip,sym", "--time", window])
        return re.search(r" Phase\d.*\n.*\n.*\n.* call_stub\n(.+\n)*.* start_thread\n", listing.stdout)

    tried = broken[:: len(broken) // 8 + 1]
    still_broken = [sample for sample in tried if not is_whole_alone(sample)]
    assert len(still_broken) <= 2, still_broken
