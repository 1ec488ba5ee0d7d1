"""`jitagent report` on real recordings of a small JIT, whose every step is known."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import machine
from needs import require, require_program
from reports import Report, build_copy_jit
from workspace import Workspace

# At 2,000 Hz, 100 ms give 200 samples. A virtual machine's timer drops some.
ENOUGH = 80
REUSE = "load first 0 run 0 100 load second 0 run 0 200"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("copy_jit"))
    return build_copy_jit(ws, ws.path / "a-long-name-for-a-jit")


@pytest.fixture
def record(perf, program):
    """record(steps, *flags) leaves perf.data."""
    return lambda steps, *flags, **options: perf.record([program, *steps.split()], *flags, **options)


@pytest.fixture(scope="module")
def reuse(tmp_path_factory, working_perf, program):
    ws = Workspace(tmp_path_factory.mktemp("reuse"))
    ws.record([program, *REUSE.split(), "move", 0, 1, "run", 1, 100, "load", "first", 2, "run", 2, 100])
    return ws


def assert_reuse_resolved(report):
    assert report.samples("first") > ENOUGH
    assert 1.3 < report.samples("second") / report.samples("first") < 3


def report_command(*flags):
    return [machine.JITAGENT, "report", *flags]


def test_reused_and_moved_addresses_go_to_their_owner_at_the_time(reuse):
    report = Report(reuse)
    assert [row["symbol"] for row in report.rows[:2]] == ["second", "first"]
    assert {row["application"] for row in report.rows[:2]} == {"a-long-name-for-a-jit"}
    assert Report(reuse, "--to", 0.05).samples("second") == 0
    bodies = {row["symbol"]: row["samples"] for row in Report(reuse, "--bodies").rows[:4] if row["samples"] > ENOUGH}
    assert sorted(re.sub(r"%\d+", "%n", name) for name in bodies) == ["first%n", "first~1", "second", "second%n"]
    assert sum(int(name.split("%")[1]) for name in bodies if "%" in name) in (99, 100, 101)


def test_a_child_runs_inherited_code_and_its_own(perf, record):
    record("load inherited 0 fork run 0 100 load own 0 run 0 100 exit run 0 100")
    child, parent = (row["pid"] for row in Report(perf, "--by", "process").rows[:2])
    in_child, in_parent = Report(perf, "-p", child), Report(perf, "-p", parent)
    assert min(in_child.samples("inherited"), in_child.samples("own"), in_parent.samples("inherited")) > ENOUGH
    assert in_parent.samples("own") == 0


def test_after_an_exec_the_old_code_is_gone(perf, program):
    other = shutil.copy(program, perf.path / "other")
    # Without address randomisation both programs have their code at the same place.
    perf.record(["setarch", "-R", program, *"load old 0 run 0 100 exec".split(), other, *"silent 0 run 0 100".split()])
    report = Report(perf)
    assert [row["application"] for row in report.rows if row["symbol"] == "old"] == [program.name]
    assert report.unresolved("no_dump") > ENOUGH
    assert "no_dump" in report.warnings


@pytest.mark.parametrize("flags", [["-z", "-m", "4"], ["--threads"], ["--buildid-mmap"], ["-c", "500000"],
                                   ["-d", "--sample-cpu", "-e", "dummy:u"]], ids=lambda flags: flags[0])
def test_forms_of_recording(perf, program, flags):
    command = perf.record_command(*flags, "-g", "--", program, *REUSE.split())
    if "-c" in flags:
        del command[command.index("-F"):command.index("-F") + 2]
    perf.run(command)
    assert_reuse_resolved(Report(perf))


def test_pipe_mode_from_standard_input_and_from_a_file(perf, program):
    recorder = perf.record_command("-z", "--", program, *REUSE.split(), output="-")
    piped = perf.run(["sh", "-c", '"$@" | tee perf.data | "$0" report -i -', machine.JITAGENT, *recorder])
    assert piped.stdout == perf.run(report_command()).stdout
    assert_reuse_resolved(Report(perf))


def test_two_events_get_a_table_each(perf, record):
    record(REUSE, "-e", "page-faults/period=1,call-graph=fp/u")
    report = Report(perf)
    assert [event["name"].split("/")[0] for event in report.events] == ["cpu-clock:u", "page-faults"]
    assert_reuse_resolved(report)
    faults = Report(perf, "--event", "page-faults")
    assert faults.events == report.events[1:]
    assert faults.diagnosis["skipped_reasons"] == {"other_event": report.events[0]["samples"]}


def test_attaching_to_a_process_that_has_code_already(perf, program):
    with perf.start([program, *"load first 0 wait run 0 100 load second 0 run 0 200 wait".split()]) as target:
        assert target.stdout.readline() == "ready\n"
        # perf's command starts once the events are on, and its end ends the recording.
        with perf.start(perf.record_command("-p", target.pid, "--", "sh", "-c", "echo on; read x")) as recorder:
            assert recorder.stdout.readline() == "on\n"
            print(file=target.stdin, flush=True)
            assert target.stdout.readline() == "ready\n"
            recorder.communicate("\n", timeout=60)
    report = Report(perf)
    assert_reuse_resolved(report)
    assert report.rows[0]["application"] == program.name


def test_a_killed_perf_leaves_a_readable_file(perf, program):
    with perf.start(perf.record_command("--no-buffering", "--", program, *REUSE.split(), "wait")) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        deadline = time.monotonic() + 30
        while Report(perf).samples("second") <= ENOUGH and time.monotonic() < deadline:
            time.sleep(0.1)
        recorder.send_signal(signal.SIGKILL)
        recorder.wait()
    report = Report(perf)
    assert min(report.samples("first"), report.samples("second")) > ENOUGH
    assert "perf was killed" in report.warnings["recording_damaged"]
    assert report.events[0]["name"] == "cpu-clock:u"


def test_moved_dumps_are_found_beside_the_recording_or_by_option(perf, record):
    record(REUSE)
    (dump,) = perf.dumps()
    (perf.path / "dumps").rename(perf.path / "moved")
    lost = Report(perf)
    assert lost.unresolved("dump_missing") > 2 * ENOUGH
    assert str(dump) in lost.warnings["dump_missing"] and "--jit-dir" in lost.warnings["dump_missing"]
    assert_reuse_resolved(Report(perf, "--jit-dir", "moved"))
    (perf.path / "moved" / dump.parent.name / dump.name).rename(perf.path / dump.name)
    assert_reuse_resolved(Report(perf))


def test_a_container_resolves_after_it_has_gone(perf, program):
    unshare = [require_program("unshare"), "--map-root-user", "--pid", "--fork", "--mount"]
    require(perf.run([*unshare, "true"], check=False).returncode == 0, "user namespaces are not allowed here")
    inside = perf.path / "inside"
    outside = perf.path / "root" / inside.relative_to("/")
    inside.mkdir()
    outside.mkdir(parents=True)
    shutil.copy(program, outside / "app")
    build_copy_jit(perf, inside / "app", "-O0")  # the host's file, whose build id perf takes
    script = f'mount --bind "$0" "$1" && JITDUMPDIR="$1" exec "$1/app" {REUSE} native 100'
    perf.record([*unshare, "sh", "-c", script, outside, inside])
    assert [dump.name for dump in outside.rglob("*.dump")] == ["jit-1.dump"]

    assert {"dump_missing", "file_differs"} <= Report(perf).warnings.keys()
    report = Report(perf, "--symfs", "root")
    assert_reuse_resolved(report)
    assert report.samples("native_spin") > ENOUGH


def test_without_k_1_only_addresses_with_one_owner_are_named(perf, program):
    command = perf.record_command("--", program, *REUSE.split(), *"load alone 1 run 1 100".split())
    del command[command.index("-k"):command.index("-k") + 2]
    perf.run(command)
    report = Report(perf)
    assert report.samples("alone") > ENOUGH
    assert report.samples("first") == report.samples("second") == 0
    assert report.unresolved("ambiguous") > 2 * ENOUGH
    assert "perf record -k 1" in report.warnings["no_common_clock"]


def test_oprofiles_format_and_a_perf_map_need_no_marker(perf, record):
    record("load dumped 0 run 0 100 map mapped 1 run 1 100", env={"OPAGENT_FORMAT": "oprofile"})
    report = Report(perf, "--jit-dir", perf.dumps()[0].parent)
    assert min(report.samples("dumped"), report.samples("mapped")) > ENOUGH
    (perf_map,) = perf.path.glob("perf-*.map")
    os.utime(perf_map, (0, 0))
    assert Report(perf).samples("mapped") == 0


def test_a_perf_maps_reused_address_is_doubtful(perf, record):
    record("map first 0 run 0 100 map second 0 run 0 100 map alone 1 run 1 100")
    report = Report(perf)
    assert min(report.samples("second"), report.samples("alone")) > ENOUGH
    assert report.diagnosis["doubtful"] == report.samples("second")
    assert report.diagnosis["doubtful_reasons"] == {"perf_map_reused": report.samples("second")}
    assert "dump" in report.warnings["perf_map_reused"]


def test_stacks_cut_at_the_depth_limit_are_named(perf, record):
    record("native 100", "-e", "task-clock/call-graph=fp,max-stack=1/u")
    assert "perf_event_max_stack" in Report(perf).warnings["stacks_cut"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_stripped_program_is_named_by_its_own_debug_file_only(perf, build_id):
    app = build_copy_jit(perf, perf.path / "app", f"-Wl,--build-id={build_id}", "-no-pie")
    perf.run(["objcopy", "--only-keep-debug", app, "app.debug"])
    perf.run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", app])
    perf.record([app, "native", 100])
    row = Report(perf, "--by", "line").rows[0]
    assert row["symbol"] == "native_spin"
    assert "while (turns" in Path(row["file"]).read_text().splitlines()[row["line"] - 1]

    build_copy_jit(perf, perf.path / "app.debug", f"-Wl,--build-id={build_id}", "-no-pie", "-O0")
    assert Report(perf).unresolved("no_symbol") > ENOUGH
    (perf.path / "app.debug").replace(app)
    assert Report(perf).unresolved("file_differs") > ENOUGH


def test_a_deleted_program_is_named_from_perfs_cache(perf, program):
    app = Path(shutil.copy(program, perf.path / "app"))
    perf.run([word for word in perf.record_command("--", app, "native", 100) if word != "-N"])
    app.unlink()
    assert Report(perf).samples("native_spin") > ENOUGH


def test_a_program_overwritten_in_place_is_not_trusted(perf, program):
    app = Path(shutil.copy(program, perf.path / "app"))
    perf.record([app, "native", 100], "-B")
    assert Report(perf).samples("native_spin") > ENOUGH
    shutil.copyfile(machine.JITAGENT, app)
    assert Report(perf).unresolved("file_differs") > ENOUGH


def test_a_program_replaced_during_the_recording_names_only_its_second_run(perf, program):
    shutil.copy(program, perf.path / "app")
    perf.run(["objcopy", "--redefine-sym", "native_spin=renamed", program, "next"])
    perf.record(["sh", "-c", "./app native 100 && cat next > app && ./app native 100"])
    report = Report(perf)
    assert min(report.unresolved("file_differs"), report.samples("renamed")) > ENOUGH


def test_the_vdso_has_names(perf, record):
    record("clock 200")
    in_vdso = [row for row in Report(perf).rows if re.fullmatch(r"\[vdso\] \(tgid:\d+ range:.*\)", row["image"])]
    assert any("time" in row["symbol"] for row in in_vdso)


@pytest.fixture
def in_kernel(perf):
    command = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30"]
    recorded = perf.run([perf.perf, "record", "-qN", "-o", "perf.data", "--no-bpf-event", "-e", "cpu-clock:k",
                         "--", *command], check=False)
    sees_addresses = Path("/proc/kallsyms").read_text()[:16].strip("0")
    require(recorded.returncode == 0 and sees_addresses, "this user may not profile the kernel")


def test_a_copy_of_kallsyms_may_have_crlf_line_ends(perf, in_kernel):
    (perf.path / "kallsyms").write_bytes(Path("/proc/kallsyms").read_bytes().replace(b"\n", b"\r\n"))
    report = Report(perf, "--kallsyms", "kallsyms")
    assert report.rows == Report(perf).rows
    assert report.diagnosis["attributed"] > 0


def test_the_kernel_has_names(perf, in_kernel):
    ours = Report(perf).rows[0]
    perfs = perf.run([perf.perf, "report", "-i", "perf.data", "--stdio", "-q", "-F", "sample,sym"]).stdout.split()
    assert (ours["image"], ours["samples"], ours["symbol"]) == ("[kernel.kallsyms]", int(perfs[0]), perfs[2])


def test_names_stay_text(perf, program):
    perf.record([program, "load", "evil\x1b[2J\nname\udcff", 0, "run", 0, 50])
    assert r"evil\x1b[2J\x0aname\xff" in perf.run(report_command()).stdout
    assert Report(perf).rows[0]["symbol"] == "evil\x1b[2J\nname\ufffd"


@pytest.mark.parametrize("flags, status, message", [
    (["-i", "absent.data"], 1, "No such file"),
    (["-i", "dumps"], 1, "not one that perf wrote"),
    (["-i", machine.SOURCE / "CMakeLists.txt"], 1, "offset 0x0: this is not a perf.data file"),
    (["--jit-dir", "absent"], 1, "--jit-dir absent"),
    (["--event", "cycles"], 1, "It has cpu-clock:u"),
    (["--process", "absent"], 1, "--by process"),
    (["--from", 1000], 1, "seconds long"),
    (["--from", 2, "--to", 1], 2, "--to is before --from"),
    (["-o", "perf.data"], 2, "is the recording itself"),
    (["--by", "colour"], 2, "symbol, line, image, thread, process or tier"),
], ids=lambda value: str(value[0]) if isinstance(value, list) else "")
def test_a_failure_names_its_cause_and_spares_the_output(reuse, flags, status, message):
    (reuse.path / "kept.txt").write_text("kept")
    result = reuse.run(report_command("-o", "kept.txt", *flags), check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert (reuse.path / "kept.txt").read_text() == "kept"


def test_a_closed_pipe_ends_it_quietly_and_no_file_is_left(reuse):
    before = set(reuse.path.rglob("*"))
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = subprocess.run(report_command(), cwd=reuse.path, env=reuse.env, stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")
    assert set(reuse.path.rglob("*")) == before
