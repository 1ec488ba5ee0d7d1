"""`jitagent record --every`: a profile for each interval, with nothing lost and nothing piling up."""

import contextlib
import gzip
import os
import re
from pathlib import Path

import pytest

from machine import JITAGENT
from record_support import dumps_of, leftovers, recording, running, samples_matching, spin, wait_for
from workspace import agent_flag

EVERY_SECOND = ["--every", "1s", "-e", "cpu-clock"]


@pytest.fixture
def churn(jdk, compile_java):
    """Compiles and unloads a class every 10 ms of CPU time, and prints a line for each."""
    # Only the phases are compiled, or the JDK's own live code would outgrow a small cap.
    return [jdk.java, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xbatch", "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=compileonly,Phase*::*", "-cp", compile_java("agent"), "Churn", 10**6, 10]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def phases_in(folded):
    return {int(number) for number in re.findall(r"Phase(\d{7})\.run", folded.read_text())}


def scratch_files(ws):
    """Tolerates the removals that go on meanwhile."""
    return [name for _, _, names in os.walk(ws.path / "dumps") for name in names]


def test_the_intervals_add_up_to_the_process(perf, jdk, compile_java):
    with running(perf, compile_java("record"), jdk.java) as jvm:
        with recording(perf, jvm.pid, *EVERY_SECOND, "-o", "app-%t.pb.gz", output="%n.folded"):
            start = cpu_seconds(jvm.pid)
            while not (perf.path / "000003.folded").exists():
                spin(jvm, 100)
            spin(jvm, 1000)
            used = cpu_seconds(jvm.pid) - start
        assert dumps_of(jvm.pid) == set() and leftovers(perf) == []
    pieces = sorted(perf.path.glob("*.folded"))
    assert sum(samples_matching(piece, "") for piece in pieces) / 199 == pytest.approx(used, rel=0.05, abs=0.05)
    assert sum(samples_matching(piece, "JavaMain.*Spinner.main") for piece in pieces) / 199 > 0.85 * used
    profiles = list(perf.path.glob("app-????????T??????Z.pb.gz"))
    assert len(profiles) == len(pieces) and all(gzip.decompress(profile.read_bytes()) for profile in profiles)


@pytest.mark.parametrize("how", ["attach", "launch", "an agent that fills its dump"])
def test_the_dumps_cap_does_not_end_the_names(perf, churn, how):
    options = "interpreted=off,lines=off,max-size=1000k"  # the JVM starts with 700k, and each phase adds 2k
    record = [*EVERY_SECOND, "--agent-options", options]
    dump_directories, most_files = set(), 0

    def has_renewed_thrice():
        nonlocal most_files
        dump_directories.update(name for _, names, _ in os.walk(perf.path / "dumps") for name in names
                                if re.match(r"jitted-\d", name))
        most_files = max(most_files, len(scratch_files(perf)))
        return len(dump_directories) > 3

    with contextlib.ExitStack() as stack:
        if how == "launch":
            process = stack.enter_context(perf.start([JITAGENT, "record", *record, "-o", "%n.folded", "--", *churn]))
        else:
            agent = [] if how == "attach" else [agent_flag(f"unwind=on,{options}")]
            process = stack.enter_context(perf.start([churn[0], *agent, *churn[1:]]))
            process.stdout.readline()
            stack.enter_context(recording(perf, process.pid, *record, output="%n.folded"))
        for line in process.stdout:
            phase = int(line[5:12])
            assert phase < 3000, "the dump is not being renewed"
            if has_renewed_thrice():
                break
        wait_for(lambda: any(max(phases_in(piece), default=0) > phase for piece in perf.path.glob("*.folded")))

    # Phases follow each other, so a stale name would show as an earlier phase in a later profile.
    named = [phases for piece in sorted(perf.path.glob("*.folded")) if (phases := phases_in(piece))]
    assert all(max(earlier) <= min(later) for earlier, later in zip(named, named[1:]))
    assert most_files < 10
