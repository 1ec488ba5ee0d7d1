"""The agent's life under `jitagent record`: JVMs that cannot start with it, and JVMs that have it already."""

import os
import shutil

import pytest

from machine import JITAGENT
from needs import require, require_arm64_jvm, require_jdk, require_tool
from record_support import (SPIN_ONCE, as_nobody, dumps_of, leftovers, mapped, public_java, public_workspace,
                            recording, running, spin, wait_for, whole_spinner_stacks)
from workspace import agent_flag

RECORD = [JITAGENT, "record", "-o", "out.folded"]


@pytest.fixture
def classes(compile_java):
    return compile_java("record")


@pytest.fixture
def jar(ws, jdk, classes):
    ws.run([jdk.home / "bin/jar", "cf", "spinner.jar", "-C", classes, "."])
    return "spinner.jar"


def spin_once_attached(ws, command, env=None):
    """Returns the standard output and error of a recording in which Spinner works once it has a dump."""
    with ws.start(command, env) as recorder:
        wait_for(ws.dumps)
        out, err = recorder.communicate("400\n")
    assert recorder.returncode == 0, out + err
    assert whole_spinner_stacks(ws.path / "out.folded") > 20
    return out, err


@pytest.mark.parametrize("version, flags", [
    (17, ["-XX:ArchiveClassesAtExit=app.jsa"]),
    (21, ["-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile=app.jsa"]),
])
def test_a_jvm_that_writes_a_class_data_archive_does_so_and_is_profiled(perf, jar, version, flags):
    (perf.path / "start").write_text(f'#!/bin/sh\n{require_jdk(version).java} $APP_OPTS -cp {jar} Spinner\n')
    (perf.path / "start").chmod(0o755)
    out, err = spin_once_attached(perf, [*RECORD, "--", "./start"], {"APP_OPTS": " ".join(flags)})
    assert "done\n" in out and flags[0].split("=")[0] in err
    assert (perf.path / "app.jsa").exists()


def test_an_archive_that_was_not_foreseen_comes_with_a_cure_that_works(perf, jar):
    (perf.path / "flags").write_text("-XX:ArchiveClassesAtExit=app.jsa")
    command = ["--", "sh", "-c", f"exec {require_jdk(17).java} $(cat flags) -cp {jar} Spinner"]
    result = perf.run([*RECORD, *command], check=False)
    assert result.returncode == 1 and "--late-attach" in result.stderr
    spin_once_attached(perf, [*RECORD, "--late-attach", *command])


@pytest.mark.parametrize("padding", ["-Dpad=" + "x" * 1000, " ".join(f"-Dp{i}=1" for i in range(63))],
                         ids=["bytes", "words"])
@pytest.mark.parametrize("variables", [["JAVA_TOOL_OPTIONS"], ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"]], ids=len)
def test_jdk_8_keeps_options_that_fill_their_variable(perf, classes, padding, variables):
    env = {name: f"{padding} -Dmine{index}=yes" for index, name in enumerate(variables)}
    properties = [f"mine{index}" for index in range(len(variables))]
    out, _ = spin_once_attached(perf, [*RECORD, "--", require_jdk(8).java, "-cp", classes, "Spinner", *properties], env)
    assert out == "yes\n" * len(variables) + "done\n"


@pytest.mark.parametrize("libc", ["glibc 2.17", "musl"])
def test_a_java_on_another_c_library_runs_without_the_agent(perf, libc):
    if libc == "musl":
        loader = perf.path / "ld-musl-x86_64.so.1"
        loader.symlink_to(require_tool("musl") / "usr/lib/x86_64-linux-musl/libc.so")
    else:
        loader = require_tool("glibc2.17") / "x86_64-conda-linux-gnu/sysroot/lib64/ld-linux-x86-64.so.2"
    # It exits with 42, and needs nothing of its loader.
    (perf.path / "java.s").write_text(".globl _start\n_start: mov $60, %eax\nmov $42, %edi\nsyscall\n")
    (perf.path / "bin").mkdir()
    perf.run(["cc", "-nostdlib", "-pie", f"-Wl,--dynamic-linker={loader}", "-o", "bin/java", "java.s"])
    result = perf.run([*RECORD, "--", "bin/java"], check=False)
    assert result.returncode == 42 and f"runs on {libc}" in result.stderr and "portable tarball" in result.stderr
    result = perf.run([JITAGENT, "doctor"], {"JAVA_HOME": str(perf.path)}, check=False)
    assert result.returncode == 3 and f"runs on {libc}" in result.stdout


def refused_untouched(ws, pid, reason):
    for command in (["attach", pid], ["record", "-d", "1", "-p", pid], ["doctor", "-p", pid]):
        result = ws.run([JITAGENT, *command], check=False)
        assert result.returncode != 0 and reason in result.stdout + result.stderr
    assert mapped(pid, "libjitagent") == set()


def test_a_jvm_on_an_old_glibc_is_refused_with_the_cure_and_runs_when_launched(perf, classes):
    require(os.geteuid() == 0, "only root can make the chroot")
    sysroot = require_tool("glibc2.17") / "x86_64-conda-linux-gnu/sysroot"
    mounts = [(sysroot / "lib64", "/lib64"), *((each, each) for each in ("/proc", require_tool("jdk8"), classes))]
    script = "".join(f"mkdir -p root{inside}; mount --rbind {outside} root{inside}; " for outside, inside in mounts)
    java = ["unshare", "-m", "sh", "-ec", f'mkdir -p root/tmp; {script} exec chroot root "$@"', "sh", require_jdk(8).java]
    with running(perf, classes, *java) as jvm:
        refused_untouched(perf, jvm.pid, "runs on glibc 2.17")
    with perf.start([*RECORD, "--late-attach", "--", *java, "-cp", classes, "Spinner"]) as recorder:
        assert "runs on glibc 2.17" in recorder.stderr.readline()
        assert recorder.communicate("1\n")[0] == "done\n" and recorder.returncode == 0


def test_a_jvm_of_another_architecture_is_refused_with_the_cure(perf, classes):
    with running(perf, classes, *require_arm64_jvm(25).command) as jvm:
        refused_untouched(perf, jvm.pid, "a jitagent built for aarch64")


def test_a_daemon_that_outlived_a_recording_has_its_agent_stopped_and_is_recorded_again(perf, jdk, classes):
    script = 'exec 3<&0; "$@" <&3 & echo $!; read line <fifo'
    os.mkfifo(perf.path / "fifo")
    with perf.start([*RECORD, "--", "sh", "-c", script, "sh", jdk.java, "-cp", classes, "Spinner"]) as first:
        daemon = int(first.stdout.readline())
        spin(first, 100)
        (perf.path / "fifo").write_text("\n")
        assert first.wait(60) == 0
        assert dumps_of(daemon) == set() and leftovers(perf) == []
        with recording(perf, daemon):
            spin(first, 400)
        assert whole_spinner_stacks(perf.path / "out.folded") > 20
        assert dumps_of(daemon) == set()


@pytest.mark.parametrize("who", ["root", "user"])
def test_a_deleted_dump_still_gives_names(working_perf, classes, who):
    user = as_nobody() if who == "user" else []
    with public_workspace(classes) as ws:
        with running(ws, "classes", *user, public_java(), f"-agentpath:{ws.path}/lib/libjitagent.so=unwind=on") as jvm:
            shutil.rmtree(ws.dumps()[0].parent)
            with recording(ws, jvm.pid, jitagent=[*user, "bin/jitagent"]):
                spin(jvm, 400)
        assert whole_spinner_stacks(ws.path / "out.folded") > 20


@pytest.mark.parametrize("options, complaint", [("unwind=off", "without unwind=on"),
                                                ("unwind=on,max-size=64k", "has filled its dump"),
                                                ("format=oprofile", "format=oprofile")])
def test_an_agent_that_cannot_serve_is_refused_with_a_cure_that_works(perf, jdk, classes, options, complaint):
    with running(perf, classes, jdk.java, agent_flag(options)) as jvm:
        result = perf.run([*RECORD, "-p", jvm.pid], check=False)
        assert result.returncode == 1 and complaint in result.stderr
        assert f"`jitagent attach {jvm.pid} stop`" in result.stderr
        perf.run([JITAGENT, "attach", jvm.pid, "stop"])
        with recording(perf, jvm.pid):
            spin(jvm, 400)
    assert whole_spinner_stacks(perf.path / "out.folded") > 20


def test_options_that_cannot_serve_leave_no_agent_running(perf, jdk, classes):
    with running(perf, classes, "env", "OPAGENT_FORMAT=oprofile", jdk.java) as jvm:
        for options, status in (("linez=off", 2), ("format=oprofile", 2), ("max-size=64k", 1)):
            assert perf.run([*RECORD, "-p", jvm.pid, "--agent-options", options], check=False).returncode == status
            assert dumps_of(jvm.pid) == set() and leftovers(perf) == []


def test_of_two_recordings_that_overlap_the_last_stops_the_agent(perf, jdk, classes):
    with running(perf, classes, jdk.java) as jvm:
        with recording(perf, jvm.pid, output="first.folded") as first, recording(perf, jvm.pid):
            spin(jvm, 200)
            first.end()
            assert len(dumps_of(jvm.pid)) == 1
            spin(jvm, 400)
        assert dumps_of(jvm.pid) == set() and leftovers(perf) == []
    assert whole_spinner_stacks(perf.path / "out.folded") > 2 * whole_spinner_stacks(perf.path / "first.folded") > 20


def test_a_jdk_8_that_a_script_starts_is_unwound(perf, classes):
    perf.run([*RECORD, "--", *SPIN_ONCE, require_jdk(8).java, "-cp", classes, "Spinner"])
    assert whole_spinner_stacks(perf.path / "out.folded") > 20
