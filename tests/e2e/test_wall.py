"""`jitagent record --wall` shows where threads wait as well as where they run."""

import json
import time

import pytest

import machine
from exported import stacks_in
from record_support import (as_nobody, kept_directory, public_java, public_workspace, recording, running,
                            samples_matching, spin)
from needs import require_jdk
from waits import check_stuck_stacks

WALL = ("--wall", "-e", "cpu-clock")


def folded_of(ws, kept, *filters):
    return ws.run([machine.JITAGENT, "export", "-i", kept, "-f", "folded", *filters]).stdout


def spent_ns(jvm):
    jvm.stdin.write("\n")
    jvm.stdin.flush()
    return json.loads(jvm.stdout.readline())


@pytest.mark.parametrize("version", [8, 17, 25])
def test_threads_that_blocked_earlier_have_whole_stacks(ws, compile_java, version):
    with ws.start([require_jdk(version).java, "-cp", compile_java("waits"), "Waits", "stuck"]) as jvm:
        assert jvm.stdout.readline() == "ready\n"
        with recording(ws, jvm.pid, *WALL, "--keep") as recorder:
            time.sleep(0.5)
    check_stuck_stacks(folded_of(ws, kept_directory(recorder.said), "--thread-frames", "-t", "stuck-*"))


def test_shares_agree_with_the_programs_own_timing(ws, compile_java, jdk):
    with ws.start([jdk.java, "-cp", compile_java("waits"), "Waits", "requests"]) as jvm:
        assert jvm.stdout.readline() == "ready\n"
        with recording(ws, jvm.pid, *WALL, "--keep") as recorder:
            before = spent_ns(jvm)
            time.sleep(6)
            after = spent_ns(jvm)
    kept = kept_directory(recorder.said)
    stacks = stacks_in(folded_of(ws, kept, "-t", "request-*"))
    timed = [end - start for start, end in zip(before, after)]
    for method, time_ns in zip(["useDatabase", "callService", "backOff"], timed):
        seen = sum(count for stack, count in stacks.items() if f"Waits.{method}(" in ";".join(stack))
        assert seen / sum(stacks.values()) == pytest.approx(time_ns / sum(timed), abs=0.05), method

    report = json.loads(ws.run([machine.JITAGENT, "report", "-i", kept, "-t", "request-*", "--json"]).stdout)
    [event] = report["events"]
    assert event["name"] == "wall-clock"
    assert event["period"] == pytest.approx(3 * report["duration_ns"], rel=0.05)
    assert "waiting-time" in ws.run(["perf", "report", "-i", kept / "perf.data", "--stdio", "-g", "none"]).stdout


def test_each_sample_is_running_or_waiting(ws, compile_java, jdk):
    with running(ws, compile_java("record"), jdk.java) as jvm:
        with recording(ws, jvm.pid, *WALL, "--keep") as recorder:
            spin(jvm, 400)
            time.sleep(0.4)
    for state, present, absent in (("running", r"Spinner\.inner", "readBytes"), ("waiting", "readBytes", r"Spinner\.inner")):
        ws.run([machine.JITAGENT, "export", "-i", kept_directory(recorder.said), "--state", state, "-o", "s.folded"])
        assert samples_matching(ws.path / "s.folded", present) > 40
        assert samples_matching(ws.path / "s.folded", absent) < 3


def test_without_the_right_to_read_stacks_it_says_what_to_grant(compile_java):
    # Yama would refuse the file in the same way, but its setting is the whole machine's.
    with public_workspace(compile_java("waits")) as ws:
        (ws.path / "locked").touch(0o000)
        with ws.start([*as_nobody(), "sh", "-c", "echo ready; read line"]) as target:
            assert target.stdout.readline() == "ready\n"
            script = f'mount --bind locked /proc/{target.pid}/syscall && exec "$@"'
            record = [*as_nobody(), ws.path / "bin/jitagent", "record", *WALL, "-p", target.pid]
            result = ws.run(["unshare", "-m", "sh", "-c", script, "sh", *record], check=False)
    assert result.returncode == 1
    assert "SYS_PTRACE" in result.stderr and "ptrace_scope" in result.stderr


def test_an_ordinary_user_can_record_a_command(compile_java):
    with public_workspace(compile_java("waits")) as ws:
        script = f"sleep 2 | {public_java()} -cp classes Waits idle 2"
        ws.run([*as_nobody(), ws.path / "bin/jitagent", "record", *WALL, "-o", "out.folded", "--", "sh", "-c", script])
        assert samples_matching(ws.path / "out.folded", r"Waits\.inPark.*Unsafe\.park") > 0


def test_wall_time_needs_our_own_sampler_and_a_clock(ws):
    for options in (["--perf", "perf"], ["-e", "page-faults"]):
        result = ws.run([machine.JITAGENT, "record", "--wall", *options, "--", "true"], check=False)
        assert result.returncode == 2
        assert "--wall" in result.stderr
