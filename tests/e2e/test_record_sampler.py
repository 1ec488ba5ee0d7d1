"""What `jitagent record` samples by itself or through perf, what it keeps, and what it admits to having missed."""

import os
import re
import shutil
import signal

import pytest

from machine import JITAGENT, SOURCE
from needs import require, require_perf, require_program
from record_support import (SPIN_ONCE, SPINNER_LEAF, as_nobody, children_of, kept_directory, public_workspace,
                            recording, running, samples_matching, spin, whole_spinner_stacks)
from reports import Report, build_copy_jit

RECORD = [JITAGENT, "record", "-o", "out.folded"]


@pytest.fixture
def classes(compile_java):
    return compile_java("record")


@pytest.fixture
def copy_jit(ws):
    return build_copy_jit(ws, ws.path / "copy_jit")


def build_unseen(ws):
    ws.run(["cc", "-O1", "-pthread", "-o", "unseen", SOURCE / "tests/e2e/programs/record/unseen.c"])
    return "./unseen"


def test_the_shares_are_those_that_perf_finds(perf, copy_jit):
    steps = ["load", "one", 0, "load", "two", 1, "run", 0, 300, "run", 1, 150, "native", 150]
    counts = []
    for through in ([], ["--perf", "perf"]):
        perf.run([*RECORD, "-e", "cpu-clock", "-F", 499, *through, "--", copy_jit, *steps])
        counts.append([samples_matching(perf.path / "out.folded", name) for name in (r"\bone\b", r"\btwo\b", "native_")])
    own, perfs = ([count / sum(each) for count in each] for each in counts)
    assert own == pytest.approx(perfs, abs=0.05) and own == pytest.approx([0.5, 0.25, 0.25], abs=0.05)


@pytest.mark.parametrize("version", ["5.10", "system", "newest"])
@pytest.mark.parametrize("stacks", ["fp", "unwind"])
def test_stock_perf_injects_and_reports_what_was_kept_of_a_running_jvm(perf, jdk, classes, version, stacks):
    if version != "system":
        perf.perf = require_perf(version)
    # The newest perf unwinds only dumps below /tmp/jitted-.
    with running(perf, classes, jdk.java, "-XX:+PreserveFramePointer") as jvm:
        with recording(perf, jvm.pid, "--keep", "--stacks", stacks, env={"JITDUMPDIR": "/tmp"}) as recorder:
            spin(jvm, 300)
    kept = kept_directory(recorder.said)
    try:
        assert perf.dumps() == []
        perf.inject(kept / "perf.data")
        hot = [[frame.symbol for frame in sample.stack] for sample in perf.samples()
               if sample.stack and sample.stack[0].symbol.startswith("long Spinner.")]
        assert len(hot) > 20
        # perf 5.10 reads no tables of generated code.
        if (version, stacks) != ("5.10", "unwind"):
            assert sum(stack.count("JavaMain") == 1 for stack in hot) > 0.9 * len(hot)
        assert "long Spinner." in perf.run([perf.perf, "report", "-i", "jit.data", "--stdio", "--no-inline"]).stdout
    finally:
        shutil.rmtree(kept)


def test_a_kept_directory_is_read_where_none_of_its_files_are(perf, jdk, classes):
    require(os.geteuid() == 0, "only root samples the kernel and can hide files")
    kept = kept_directory(perf.run([*RECORD, "--keep", "--", *SPIN_ONCE, jdk.java, "-cp", classes, "Spinner"]).stderr)
    moved = kept.rename(perf.path / "moved")
    script = 'mount -t tmpfs none "$0" && mount -t tmpfs none /proc/sys && mount --bind /dev/null /proc/kallsyms && ' \
             'hostname elsewhere && exec "$@"'
    elsewhere = [require_program("unshare"), "--mount", "--uts", "sh", "-c", script, jdk.home]
    result = perf.run([*elsewhere, JITAGENT, "export", "-i", moved, "-o", "again.folded"])
    assert (perf.path / "again.folded").read_text() == (perf.path / "out.folded").read_text(), result.stderr
    assert whole_spinner_stacks(perf.path / "again.folded") > 20
    assert samples_matching(perf.path / "again.folded", "JavaMain.*(syscall|page_fault|el0)") > 0
    assert list(moved.glob("files/**/libc.so*"))


def test_stack_copies_are_cut_to_the_part_in_use(perf, jdk, classes):
    with running(perf, classes, jdk.java) as jvm, recording(perf, jvm.pid, "--keep") as recorder:
        spin(jvm, 400)
    kept = kept_directory(recorder.said)
    assert (kept / "perf.data").stat().st_size / Report(perf, "-i", kept).diagnosis["read"] < 16384


@pytest.mark.parametrize("where, row, cure", [("kernel", "[kernel, not sampled]", "perf_event_paranoid=1"),
                                              ("threads", "[not sampled]", "-F 10k")])
def test_time_that_no_sample_sees_has_a_row_and_a_warning(perf, where, row, cure):
    event = "cpu-clock:u" if where == "kernel" else "cpu-clock"
    result = perf.run([*RECORD, "-o", "out.html", "--keep", "-e", event, "--", build_unseen(perf), where])
    assert float(re.search(r"([\d.]+) s of CPU time\n", result.stderr)[1]) == pytest.approx(float(result.stdout), 0.05)
    report = Report(perf, "-i", kept_directory(result.stderr))
    assert cure in report.warnings["unsampled_time"] and cure in result.stderr
    assert report.samples(row) > 0.25 * sum(each["samples"] for each in report.rows)
    assert samples_matching(perf.path / "out.folded", re.escape(row)) == report.samples(row)
    assert Report(perf, "-i", kept_directory(result.stderr), "-t", "unseen").samples(row) == 0


def test_the_cure_for_short_threads_works(perf):
    perf.run([*RECORD, "-e", "cpu-clock", "-F", "10k", "--stacks", "fp", "--", build_unseen(perf), "threads"])
    folded = perf.path / "out.folded"
    assert samples_matching(folded, "not sampled") < 0.2 * samples_matching(folded, "")


def test_lost_samples_are_admitted(perf, copy_jit):
    with perf.start([*RECORD, "-F", "5k", "--", copy_jit, "wait", "native", 500, "wait"]) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(signal.SIGCONT)
        said = recorder.communicate("\n")[1]
    assert re.search(r"warning: .*lost", said)
    assert samples_matching(perf.path / "out.folded", r"\[lost samples\]") > 1000


def test_a_sampler_that_cannot_write_says_that_the_profile_is_short(perf, copy_jit):
    limited = ["bash", "-c", 'ulimit -f 1024 && exec "$@"', "bash"]
    result = perf.run([*limited, *RECORD, "-F", "2k", "--", copy_jit, "native", 1000], check=False)
    assert result.returncode == 1 and "the profile is short" in result.stderr and "ulimit -f" in result.stderr
    assert samples_matching(perf.path / "out.folded", "native_spin") > 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_perf_that_dies_midway_earns_a_warning(perf, number):
    with perf.start([*RECORD, "--perf", "perf", "--", "sh", "-c", "echo ready; exec cat"]) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        os.kill(children_of(recorder.pid)[1], number)
        assert re.search("warning: .*short", recorder.stderr.readline())
        recorder.communicate()
    assert recorder.returncode == 1


def test_a_perf_without_zstd_records_and_perfs_warnings_are_shown(perf, jdk, classes):
    old_perf = require_perf("5.10")
    assert re.search(r"zstd: \[ OFF", perf.run([old_perf, "version", "--build-options"]).stdout)
    wrapper = perf.path / "noisy-perf"
    wrapper.write_text(f'#!/bin/sh\necho "WARNING: mind the gap" >&2\nexec {old_perf} "$@"\n')
    wrapper.chmod(0o755)
    result = perf.run([*RECORD, "--perf", wrapper, "--", *SPIN_ONCE, jdk.java, "-cp", classes, "Spinner"])
    assert "perf: WARNING: mind the gap" in result.stderr
    assert samples_matching(perf.path / "out.folded", re.escape(SPINNER_LEAF)) > 20


def test_a_perf_behind_a_script_uses_its_capabilities(working_perf, classes):
    """On Ubuntu /usr/bin/perf is a script, and the capabilities are on the program that it runs."""
    with public_workspace(classes) as ws:
        shutil.copy(require_program("perf"), ws.path / "real-perf")
        # As `setcap cap_perfmon=ep` writes it.
        os.setxattr(ws.path / "real-perf", "security.capability", bytes.fromhex("01000002" + "00" * 8 + "40" + "00" * 7))
        (ws.path / "perf").write_text(f'#!/bin/sh\nexec {ws.path}/real-perf "$@"\n')
        (ws.path / "perf").chmod(0o755)
        command = [*as_nobody(), "bin/jitagent", "record", "-v", "-o", "out.folded", "--perf", "./perf"]
        said = ws.run([*command, "--", build_unseen(ws), "kernel"]).stderr
    assert re.search(r"samples of (cpu-clock|cycles),", said) and "[kernel, not sampled]" not in said


def test_a_dump_of_any_name_and_a_deleted_program_serve_while_the_process_lives(perf, copy_jit):
    with perf.start([copy_jit, "load", "hot", 0, "wait", "run", 0, 200, "native", 200, "wait"]) as process:
        assert process.stdout.readline() == "ready\n"
        (dump,) = perf.dumps()
        dump.rename(dump.with_name(f"jit-{process.pid}-7-aB3xYz.dump"))
        copy_jit.unlink()
        with recording(perf, process.pid, "--keep") as recorder:
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "ready\n"
        process.communicate("\n")
    report = Report(perf, "-i", kept_directory(recorder.said))
    assert report.samples("hot") > 20 and report.samples("native_spin") > 20


def test_a_program_replaced_in_its_container_keeps_the_names_of_what_runs(perf, copy_jit):
    shutil.copy(copy_jit, perf.path / "app")
    perf.run(["objcopy", "--redefine-sym", "native_spin=renamed", copy_jit, "next"])
    steps = ["load", "f", 0, "wait", "native", 1200, "wait"]
    with perf.start([require_program("unshare"), "--mount", "./app", *steps]) as app:
        assert app.stdout.readline() == "ready\n"
        (perf.path / "next").replace(perf.path / "app")
        with recording(perf, app.pid):
            print(file=app.stdin, flush=True)
            assert app.stdout.readline() == "ready\n"
    assert samples_matching(perf.path / "out.folded", "native_spin") > 500
    assert samples_matching(perf.path / "out.folded", "renamed") == 0
