"""`jitagent record -p` and `jitagent attach`: the target comes to no harm, and is left as found."""

import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from machine import AGENT, JITAGENT
from needs import require, require_jdk, require_newer_jdks, require_program, require_tool
from record_support import (as_nobody, children_of, copy_product, dumps_of, kept_directory, leftovers, mapped,
                            path_with, public_java, public_workspace, recording, running, samples_matching, spin,
                            wait_for, whole_spinner_stacks)
from reports import Report
from workspace import agent_flag

FRAME_POINTERS = "-XX:+PreserveFramePointer"


@pytest.fixture
def classes(compile_java):
    return compile_java("record")


def test_a_jvm_is_unwound_with_nothing_on_path_and_left_as_found(perf, each_jdk, classes):
    with running(perf, classes, each_jdk.java) as jvm:
        with recording(perf, jvm.pid, env=path_with(perf.path / "bin")) as recorder:
            spin(jvm, 400)
        assert "--stacks unwind" in recorder.said
        assert dumps_of(jvm.pid) == set()
        assert not Path(f"/tmp/.attach_pid{jvm.pid}").exists()
    assert whole_spinner_stacks(perf.path / "out.folded") > 20
    assert leftovers(perf) == []


@pytest.mark.parametrize("flags", [[], ["-XX:-UsePerfData"]])
def test_a_jvm_that_cuts_thread_names_in_the_middle_is_attached_to(perf, classes, flags):
    with running(perf, classes, require_newer_jdks()[0].java, *flags) as jvm:
        assert "Signal ..atcher\n" in [comm.read_text() for comm in Path(f"/proc/{jvm.pid}/task").glob("*/comm")]
        assert "can be attached to" in perf.run([JITAGENT, "doctor", "-p", jvm.pid]).stdout
        with recording(perf, jvm.pid):
            spin(jvm, 400)
    assert whole_spinner_stacks(perf.path / "out.folded") > 20


def test_frame_pointers_are_used_only_when_chosen_and_recording_can_be_repeated(perf, jdk, classes):
    with running(perf, classes, jdk.java, FRAME_POINTERS) as jvm:
        for options, stacks in (([], "unwind"), (["--stacks", "fp"], "fp")):
            with recording(perf, jvm.pid, *options) as recorder:
                spin(jvm, 300)
            assert f"--stacks {stacks}" in recorder.said
            assert whole_spinner_stacks(perf.path / "out.folded") > 20


def test_jvms_are_found_by_main_class_or_jar_and_several_are_recorded_at_once(perf, jdk, classes):
    jar = f"spin-{os.getpid()}.jar"
    perf.run([jdk.home / "bin/jar", "cfe", jar, "Spinner", "-C", classes, "."])
    with running(perf, classes, jdk.java) as first, running(perf, classes, jdk.java, "-XX:-UsePerfData") as second:
        result = perf.run([JITAGENT, "record", "-p", "Spinner"], check=False)
        assert result.returncode == 1 and f"{first.pid}  Spinner" in result.stderr
        assert f"{second.pid}  Spinner" in result.stderr
        result = perf.run([JITAGENT, "record", "-p", "NoSuchMain"], check=False)
        assert result.returncode == 1 and f"{first.pid}  Spinner" in result.stderr

        with perf.start([jdk.java, "-jar", perf.path / jar]) as third:
            spin(third, 100)
            with recording(perf, f"{first.pid},{second.pid}", "-p", jar, "--keep") as recorder:
                for jvm in (first, second, third):
                    spin(jvm, 200)
    rows = Report(perf, "-i", kept_directory(recorder.said), "--by", "process").rows
    assert {row["pid"] for row in rows if row["samples"] > 20} == {first.pid, second.pid, third.pid}
    assert samples_matching(perf.path / "out.folded", "Spinner.inner") > 80


def test_a_duration_ends_it_and_forced_frame_pointers_earn_a_warning(perf, jdk, classes):
    with running(perf, classes, jdk.java) as jvm:
        result = perf.run([JITAGENT, "record", "-p", jvm.pid, "-d", "0.2", "--stacks", "fp"])
        assert FRAME_POINTERS in result.stderr
        # An idle JVM may yield no sample.
        assert (perf.path / "profile.html").exists() != ("profile.html was not written" in result.stderr)
        assert dumps_of(jvm.pid) == set()


def test_the_end_of_the_jvm_ends_it(perf, jdk, classes):
    with running(perf, classes, jdk.java, FRAME_POINTERS) as jvm:
        with perf.start([JITAGENT, "record", "-p", jvm.pid, "-o", "out.folded"]) as recorder:
            assert "Ctrl-C" in recorder.stderr.readline()
            jvm.communicate("300\n")
            assert recorder.wait(60) == 0
    assert whole_spinner_stacks(perf.path / "out.folded") > 20
    assert leftovers(perf) == []


def test_an_agent_that_was_recording_goes_on_and_needs_no_attach(perf, jdk, classes):
    with running(perf, classes, jdk.java, agent_flag("unwind=off"), FRAME_POINTERS,
                 "-XX:+DisableAttachMechanism") as jvm:
        with recording(perf, jvm.pid):
            spin(jvm, 300)
        assert dumps_of(jvm.pid) == {str(dump) for dump in perf.dumps()} != set()
    assert whole_spinner_stacks(perf.path / "out.folded") > 100


def test_the_agent_is_stopped_when_perf_fails(perf, jdk, classes):
    with running(perf, classes, jdk.java) as jvm:
        result = perf.run([JITAGENT, "record", "-p", jvm.pid, "-e", "no-such-event"], check=False)
        assert result.returncode == 1
        assert dumps_of(jvm.pid) == set() and leftovers(perf) == []


def test_attach_starts_and_stops_the_agent(ws, jdk, classes):
    env = path_with(ws.path / "bin")
    with running(ws, classes, jdk.java) as jvm:
        attach = [JITAGENT, "attach", jvm.pid]
        assert "not loaded" in ws.run([*attach, "stop"], env).stdout
        result = ws.run([*attach, "linez=off"], env, check=False)
        assert result.returncode == 2 and "did you mean 'lines'" in result.stderr
        result = ws.run([*attach, "dir=/proc/no/place"], env, check=False)
        assert result.returncode == 1 and "standard error" in result.stderr

        said = ws.run([*attach, f"dir={ws.path}/my dumps,lines=off"], env).stdout
        (dump,) = (ws.path / "my dumps").rglob("*.dump")
        assert str(dump) in said
        wait_for(lambda: b"Spinner.inner" in dump.read_bytes())
        assert "already" in ws.run(attach, env).stdout
        assert "stopped" in ws.run([*attach, "stop"], env).stdout
        assert dumps_of(jvm.pid) == set()


def test_root_attaches_to_another_users_jdk_8(working_perf, classes):
    prefix = require_tool("jdk8").resolve()
    # The JDK may lie where the user cannot reach it.
    java = ["unshare", "--mount", "sh", "-c", 'mkdir jdk && mount --bind "$0" jdk && exec "$@"', prefix, *as_nobody(),
            "jdk" / require_jdk(8).java.relative_to(prefix)]
    with public_workspace(classes) as ws, running(ws, "classes", *java) as jvm:
        ws.run(["bin/jitagent", "attach", jvm.pid])
        assert dumps_of(jvm.pid)


def test_a_jvm_that_has_only_just_started_is_waited_for(ws, jdk, classes):
    with ws.start([jdk.java, "-cp", classes, "Spinner"]) as jvm:
        ws.run([JITAGENT, "attach", jvm.pid])
        assert dumps_of(jvm.pid)
        spin(jvm, 1)


def refused(ws, pid, reason, jitagent=(JITAGENT,)):
    for command in (["attach", pid], ["record", "-d", "1", "-p", pid], ["doctor", "-p", pid]):
        result = ws.run([*jitagent, *command], check=False)
        assert result.returncode != 0 and reason in result.stdout + result.stderr


@pytest.mark.parametrize("links_libjvm", [False, True])
def test_a_process_that_runs_no_jvm_is_never_signalled(perf, jdk, links_libjvm):
    program = ("import ctypes, signal, sys\n"
               "signal.signal(signal.SIGQUIT, print)\n"
               "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"
               "libraries = [ctypes.CDLL(path) for path in sys.argv[1:]]\n"
               "print(flush=True); sys.stdin.read(); print(len(signal.sigpending()))")
    libraries = [next(jdk.home.rglob("libjvm.so"))] if links_libjvm else []
    with perf.start([sys.executable, "-c", program, *libraries]) as process:
        process.stdout.readline()
        refused(perf, process.pid, "no JVM in it" if links_libjvm else "is not a JVM")
        assert process.communicate()[0] == "0\n"


@pytest.mark.parametrize("flags", [["-XX:+DisableAttachMechanism"], ["-XX:-UsePerfData", "@options"]])
def test_a_jvm_with_attach_disabled_is_not_signalled(perf, jdk, classes, flags):
    (perf.path / "options").write_text("-XX:+DisableAttachMechanism\n")
    with running(perf, classes, jdk.java, *flags) as jvm:
        refused(perf, jvm.pid, "DisableAttachMechanism")
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(f"/tmp/.java_pid{jvm.pid}")
        try:
            refused(perf, jvm.pid, "DisableAttachMechanism")
        finally:
            os.unlink(f"/tmp/.java_pid{jvm.pid}")


def test_an_agent_is_stopped_after_its_file_has_gone(ws, jdk, classes):
    (ws.path / "v1").mkdir()
    shutil.copy(AGENT, ws.path / "v1")
    (ws.path / "current").symlink_to("v1")
    with running(ws, classes, jdk.java, f"-agentpath:{ws.path}/current/libjitagent.so") as jvm:
        shutil.rmtree(ws.path / "v1")
        ws.run([JITAGENT, "attach", jvm.pid, "stop"])
        assert dumps_of(jvm.pid) == set()


def test_a_jvm_under_xrs_is_attached_to_only_while_it_has_its_socket(perf, jdk, classes):
    with running(perf, classes, jdk.java, "-Xrs") as jvm:
        perf.run([JITAGENT, "attach", jvm.pid])
        perf.run([JITAGENT, "attach", jvm.pid, "stop"])
        os.unlink(f"/tmp/.java_pid{jvm.pid}")
        refused(perf, jvm.pid, "-Xrs")


def test_a_jvm_that_forbids_dynamic_agents_comes_with_the_cure(ws, classes):
    with running(ws, classes, require_jdk(21).java, "-XX:-EnableDynamicAgentLoading") as jvm:
        result = ws.run([JITAGENT, "attach", jvm.pid], check=False)
        assert result.returncode == 1 and "-XX:+EnableDynamicAgentLoading" in result.stderr


def test_threads_stopped_jvms_and_unknown_pids_are_refused(perf, jdk, classes):
    refused(perf, 0, "no process")
    with running(perf, classes, jdk.java) as jvm:
        thread = next(tid for tid in os.listdir(f"/proc/{jvm.pid}/task") if int(tid) != jvm.pid)
        refused(perf, thread, f"Its process is {jvm.pid}")
        jvm.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, jvm.pid, os.WSTOPPED)
        refused(perf, jvm.pid, "is stopped")
        jvm.send_signal(signal.SIGCONT)


def test_a_user_records_their_own_jvm_but_not_another(working_perf, classes):
    nobody = as_nobody()
    with public_workspace(classes) as ws:
        with running(ws, "classes", *nobody, public_java()) as jvm:
            with recording(ws, jvm.pid, jitagent=[*nobody, "bin/jitagent"]):
                spin(jvm, 400)
        assert whole_spinner_stacks(ws.path / "out.folded") > 20
        with running(ws, "classes", public_java()) as jvm:
            refused(ws, jvm.pid, "belongs to user 0", jitagent=[*nobody, "bin/jitagent"])


def test_root_records_a_user_who_cannot_read_the_agent(working_perf, classes):
    nobody = as_nobody()
    with public_workspace(classes) as ws, running(ws, "classes", *nobody, public_java(), FRAME_POINTERS) as jvm:
        jitagent = copy_product(ws.path / "private")
        (ws.path / "private").chmod(0o700)
        for _ in range(2):
            with recording(ws, jvm.pid, jitagent=[jitagent]):
                spin(jvm, 200)
            assert whole_spinner_stacks(ws.path / "out.folded") > 10
        (copy,) = mapped(jvm.pid, r"/libjitagent\.so")
        assert not Path(copy).parent.exists()
        assert leftovers(ws) == []


def test_a_jvm_in_a_container_is_recorded_up_to_its_end(perf, jdk, classes):
    require(os.geteuid() == 0, "only root can enter a container")
    # Its own pids and its own /tmp, which hides our copy of the agent and holds its dump.
    inside = ('cd "$0" && mount -t tmpfs none /tmp && cp *.class /tmp && cd /tmp && '
              'exec env -u JITDUMPDIR "$@"')
    container = [require_program("unshare"), "--pid", "--fork", "--mount-proc", "sh", "-c", inside, classes]
    with public_workspace(classes) as ws, running(ws, ".", *container, jdk.java) as outer:
        pid = children_of(outer.pid)[0]
        with recording(ws, pid, jitagent=["bin/jitagent"], env=path_with(ws.path / "empty")):
            spin(outer, 400)
        assert whole_spinner_stacks(ws.path / "out.folded") > 20
        assert not list(Path(f"/proc/{pid}/root/tmp").glob("jit*"))

        with ws.start(["bin/jitagent", "record", "-p", pid, "-o", "end.folded"]) as recorder:
            assert "Ctrl-C" in recorder.stderr.readline()
            outer.communicate("400\n")
            assert recorder.wait(60) == 0
        assert whole_spinner_stacks(ws.path / "end.folded") > 20
