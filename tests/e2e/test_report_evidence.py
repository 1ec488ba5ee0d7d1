"""A name needs evidence, evidence at hand is used, and a warning says what was lost and passed over."""

import re
import shutil
from pathlib import Path

import pytest

import machine
from exported import exported_samples, first_sample_time, stacks_in
from needs import require, require_program
from record_support import spin
from reports import Report, build_copy_jit
from stacks import DWARF, jitagent_recording_of, recording_of
from workspace import Workspace, agent_flag

PROGRAMS = machine.SOURCE / "tests/e2e/programs"
ENOUGH = 80  # of the 200 samples in 100 ms


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("copy_jit"))
    return build_copy_jit(ws, ws.path / "copy_jit")


def record_between_waits(ws, target, pid):
    """Records copy_jit from one `wait`, which it has reached, to the next, and leaves it running."""
    with recording_of(ws, pid, frequency=2000, stacks=[]):
        print(file=target.stdin, flush=True)
        assert target.stdout.readline() == "ready\n"


def test_code_that_ran_before_the_dump_began_gets_no_later_name(perf, program):
    perf.record([program, *"silent 0 run 0 100 load later 0".split()])
    report = Report(perf)
    assert report.samples("later") == report.diagnosis["late"] == 0
    assert report.diagnosis["unresolved"] > ENOUGH


def test_code_that_is_announced_late_in_an_open_dump_keeps_its_name(perf, program):
    perf.record([program, *"load other 1 silent 0 run 0 20 load late 0".split()])
    report = Report(perf)
    assert report.samples("late") == report.diagnosis["late"] > 0


def test_attaching_amid_class_unloading_gives_no_sample_a_later_name(perf, jdk, compile_java):
    with perf.start([jdk.java, "-Xbatch", "-XX:ReservedCodeCacheSize=8m", "-Xmx32m", "-XX:+UseSerialGC",
                     "-cp", compile_java("agent"), "Churn", 100_000, 10]) as java:
        lines = [java.stdout.readline()]
        with recording_of(perf, java.pid, frequency=2000, stacks=[]):
            lines += [java.stdout.readline() for _ in range(40)]
            perf.run([require_program("jattach"), java.pid, "load", machine.AGENT, "true"])
            lines += [java.stdout.readline() for _ in range(40)]
        java.terminate()
        lines += java.stdout.readlines()
    phases = {name: (int(start) / 1e9, int(end) / 1e9) for name, start, end in map(str.split, lines)}
    first = first_sample_time(perf)
    named = [(first + s.time, name[0]) for s in exported_samples(perf) if (name := re.search(r"Phase\d+", s.stack[0].symbol))]
    unfinished = (max(end for _, end in phases.values()), float("inf"))
    assert len(named) > 200
    assert [(t, name) for t, name in named for start, end in [phases.get(name, unfinished)] if not start <= t <= end] == []
    assert Report(perf).diagnosis["unresolved"] > 200


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_running_programs_file_is_read_from_the_process(perf, program, fate):
    app = Path(shutil.copy(program, perf.path / "app"))
    with perf.start([app, *"wait native 100 wait".split()]) as target:
        assert target.stdout.readline() == "ready\n"
        app.unlink()
        if fate == "replaced":
            perf.run(["objcopy", "--redefine-sym", "native_spin=renamed", program, app])
        record_between_waits(perf, target, target.pid)
        report = Report(perf)
    assert report.samples("native_spin") > ENOUGH
    assert not report.warnings.keys() & {"file_missing", "file_differs"}


def test_a_running_programs_deleted_dump_is_read_from_the_process(perf, program):
    with perf.start([program, *"load first 0 wait run 0 100 load second 0 run 0 100 wait".split()]) as target:
        assert target.stdout.readline() == "ready\n"
        shutil.rmtree(perf.dumps()[0].parent)
        record_between_waits(perf, target, target.pid)
        report = Report(perf)
    assert min(report.samples("first"), report.samples("second")) > ENOUGH
    assert "dump_missing" not in report.warnings


def test_a_deleted_jni_library_has_names_and_callers(perf, jdk, compile_java):
    perf.run(["cc", "-O2", "-shared", "-fPIC", f"-I{jdk.home}/include", f"-I{jdk.home}/include/linux",
              PROGRAMS / "deleted/unpacked.c", "-o", "libunpacked.so"])
    with perf.start([jdk.java, "-cp", compile_java("deleted"), "Unpacked", perf.path / "libunpacked.so"]) as java:
        spin(java, 1)
        with jitagent_recording_of(perf, java.pid, "-F", 999, "-o", "out.folded"):
            spin(java, 300)
    stacks = stacks_in((perf.path / "out.folded").read_text())
    whole = sum(count for stack, count in stacks.items() if stack[-1] == "Java_Unpacked_burn" and "JavaMain" in stack)
    assert whole > 0.8 * stacks.total() > 100


def test_a_running_containers_perf_map_goes_by_its_inner_pid(perf, program):
    unshare = [require_program("unshare"), "--map-root-user", "--pid", "--fork", "--mount"]
    require(perf.run([*unshare, "true"], check=False).returncode == 0, "user namespaces are not allowed here")
    # The program and its library are opened before /tmp, which may hold them, is covered.
    script = ('exec 3<"$0" 4<"$1"; mount -t tmpfs none /tmp && cd /tmp && '
              'LD_PRELOAD=/proc/self/fd/4 exec /proc/self/fd/3 map inside 0 wait run 0 100 wait')
    with perf.start([*unshare, "sh", "-c", script, program, machine.BUILD / "lib/libopagent.so.1"]) as container:
        assert container.stdout.readline() == "ready\n"
        pid = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
        assert Path(f"/proc/{pid}/root/tmp/perf-1.map").exists()
        record_between_waits(perf, container, pid)
        assert Report(perf).samples("inside") > ENOUGH


def numbers_in(text):
    return [int(number.replace(",", "")) for number in re.findall(r"(?<![\w/.-])\d[\d,]*(?![\w/-])", text)]


def test_a_missing_jdk_is_reported_with_every_stack_that_it_shortens(perf, jdk, compile_java):
    perf.record([jdk.java, agent_flag("unwind=on"), "-cp", compile_java("report"), "Nest", 600], *DWARF, frequency=500)
    data = perf.path / "perf.data"
    data.write_bytes(data.read_bytes().replace(b"/libjvm.so", b"/libjvn.so"))
    in_java = [sample for sample in exported_samples(perf) if any(frame.symbol == "call_stub" for frame in sample.stack)]
    report = Report(perf)
    assert "libjvn.so" in report.warnings["file_missing"]
    assert max(numbers_in(report.warnings["file_missing"])) >= len(in_java) > 200


def test_a_missing_library_is_reported_even_if_no_sample_fell_in_it(perf, program):
    app = Path(shutil.copy(program, perf.path / "app"))
    perf.record([app, *"load first 0 run 0 100".split()], "-g")
    app.unlink()
    report = Report(perf)
    assert str(app) in report.warnings["file_missing"]
    assert max(numbers_in(report.warnings["file_missing"])) >= 0.9 * report.samples("first") > ENOUGH


def all_warnings(report):
    return "\n".join(warning["text"] for warning in report.diagnosis["warnings"])


def test_a_perf_map_that_is_too_old_is_said_to_be_passed_over(perf, program):
    perf.record([program, *"map mapped 0 run 0 100".split()])
    (perf_map,) = perf.path.glob("perf-*.map")
    perf.run(["touch", "-d", "2001-01-01", perf_map])
    report = Report(perf)
    assert report.samples("mapped") == 0
    assert perf_map.name in all_warnings(report)


def test_another_runs_dump_is_said_to_be_passed_over(perf, program):
    perf.run([program, *"load earlier 0".split()])
    (earlier,) = perf.dumps()
    stale = earlier.read_bytes()
    shutil.rmtree(earlier.parent)
    perf.record([program, *"load first 0 run 0 100".split()])
    (dump,) = perf.dumps()
    shutil.rmtree(dump.parent)
    (perf.path / "kept").mkdir()
    (perf.path / "kept" / dump.name).write_bytes(stale)
    report = Report(perf, "--jit-dir", "kept")
    assert report.samples("earlier") == 0
    assert f"kept/{dump.name}" in all_warnings(report)


def test_another_build_below_symfs_is_said_to_be_passed_over(perf, program):
    app = Path(shutil.copy(program, perf.path / "app"))
    perf.record([app, "native", 100], "--buildid-mmap")
    app.unlink()
    other = perf.path / "root" / app.relative_to("/")
    other.parent.mkdir(parents=True)
    build_copy_jit(perf, other, "-O0")
    report = Report(perf, "--symfs", "root")
    assert report.unresolved("file_differs") > ENOUGH
    assert f"root{app}" in all_warnings(report)
