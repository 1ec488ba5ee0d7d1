"""`jitagent record -- COMMAND` and `jitagent doctor`."""

import gzip
import json
import os
import pty
import re
import signal
import sys

import pytest

from machine import JITAGENT, SOURCE
from needs import require_program, require_tool
from record_support import (SPIN_ONCE, as_nobody, children_of, copy_product, kept_directory, leftovers, path_with,
                            public_java, public_workspace, samples_matching, spin, wait_for, whole_spinner_stacks)

RECORD = [JITAGENT, "record", "-o", "out.folded"]
# Shell code that runs long enough to be sampled.
WORK = "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"


@pytest.fixture
def spinner(jdk, compile_java):
    return [jdk.java, "-cp", compile_java("record"), "Spinner"]


@pytest.fixture
def deny_perf(ws):
    ws.run(["cc", "-o", "deny_perf", SOURCE / "tests/e2e/programs/record/deny_perf.c"])
    return ws.path / "deny_perf"


def test_java_is_profiled_without_perf_with_whole_stacks_and_its_own_options(perf, spinner):
    env = path_with(perf.path / "bin") | {"JAVA_TOOL_OPTIONS": "'-Dgreeting=hi there'"}
    with perf.start([*RECORD, "--", *spinner, "greeting"], env) as process:
        out, err = process.communicate("400\n")
    assert (process.returncode, out) == (0, "hi there\ndone\n")
    assert "long Spinner.inner(long)" in err and "out.folded" in err
    assert "-XX:" not in err
    assert whole_spinner_stacks(perf.path / "out.folded") > 20
    assert leftovers(perf) == []
    assert not (perf.path / "home/.debug").exists()


def test_every_jvm_of_a_script_is_profiled_from_an_awkward_path(perf, spinner):
    jitagent = copy_product(perf.path / "it's \"here\", too")
    script = 'echo 300 | "$@"; echo 300 | "$@"'
    perf.run([jitagent, "record", "-o", "out.json", "--", "sh", "-c", script, "sh", *spinner])
    profile = json.loads((perf.path / "out.json").read_text())
    assert len({thread["pid"] for thread in profile["threads"] if thread["processName"] == "java"}) == 2
    assert "long Spinner.inner(long)" in profile["shared"]["stringArray"]


@pytest.mark.parametrize("status", [0, 3])
def test_a_run_without_samples_writes_nothing_and_says_so(perf, status):
    (perf.path / "out.folded").write_text("earlier 1\n")
    options = ["-o", "new.html", "--quiet", "--frequency", 1, "-e", "cpu-clock:u"]
    result = perf.run([*RECORD, *options, "--", "sh", "-c", f"exit {status}"], check=False)
    assert result.returncode == status and "holds no samples" in result.stderr
    assert "out.folded was left as it was" in result.stderr and "new.html was not written" in result.stderr
    assert (perf.path / "out.folded").read_text() == "earlier 1\n"
    assert not (perf.path / "new.html").exists()
    assert leftovers(perf) == []


def test_events_that_the_profile_cannot_hold_are_kept(perf):
    result = perf.run([*RECORD, "-e", "cpu-clock:u,task-clock:u", "--", "sh", "-c", WORK])
    assert "holds one event" in result.stderr
    export = [JITAGENT, "export", "-f", "folded", "-i", kept_directory(result.stderr)]
    assert "holds one event" in perf.run(export).stderr
    chosen = perf.run([*export, "--event", "task-clock"])
    assert chosen.stdout and "holds one event" not in chosen.stderr


def test_frame_pointers_can_be_chosen(perf, spinner):
    result = perf.run([*RECORD, "--stacks", "fp", "--", *SPIN_ONCE, *spinner])
    assert "-XX:+PreserveFramePointer" in result.stderr
    assert whole_spinner_stacks(perf.path / "out.folded") > 100


def test_stacks_of_300_frames_are_whole(perf, jdk, compile_java):
    perf.run([*RECORD, "--", jdk.java, "-cp", compile_java("record"), "Deep"])
    rows = [line.rsplit(" ", 1) for line in (perf.path / "out.folded").read_text().splitlines()]
    deep = [(stack, int(count)) for stack, count in rows if stack.endswith("Deep.bottom()")]
    whole = [count for stack, count in deep if "JavaMain" in stack and stack.count(";") > 300]
    assert sum(whole) == sum(count for _, count in deep) > 20


def test_python_frames_are_unwound(perf):
    program = ("import time\n"
               "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
               "while time.process_time() < 0.6: fib(20)")
    python = require_tool("python3.13") / "bin/python"
    perf.run([*RECORD, "--", python, "-X", "perf_jit", "-c", program])
    folded = perf.path / "out.folded"
    assert samples_matching(folded, "<module>.*fib.*fib") > 0.6 * samples_matching(folded, "")


def test_a_runtime_with_its_own_dump_is_served(perf):
    script = "function hot(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x }\n" \
             "for (let x = 1; process.cpuUsage().user < 4e5;) x = hot(x)"
    result = perf.run([*RECORD, "--", require_program("node"), "--perf-prof", "-e", script])
    assert re.search(r"(JS|LazyCompile):\S*hot", result.stderr)


def test_the_extension_chooses_the_format_and_the_default_is_a_page(perf):
    perf.run([JITAGENT, "record", "-o", "a.json.gz", "-o", "a.pb.gz", "--", "/bin/sh", "-c", WORK])
    profile = json.loads(gzip.decompress((perf.path / "a.json.gz").read_bytes()))
    assert profile["threads"] and profile["meta"]["product"] == f"sh -c {WORK}"
    assert b"samples" in gzip.decompress((perf.path / "a.pb.gz").read_bytes())
    assert perf.run([JITAGENT, "record", "-q", "sh", "-c", WORK]).stdout == ""
    assert (perf.path / "profile.html").read_text().lower().startswith("<!doctype html>")


def test_arguments_and_environment_arrive_untouched(perf):
    words = ["a b", "$HOME", "; exit 9", "", "--", "-o", "*", "--help"]
    show = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"
    _, plain = json.loads(perf.run([sys.executable, "-c", show]).stdout)
    arguments, recorded = json.loads(perf.run([*RECORD, "--", sys.executable, "-c", show, *words]).stdout)
    assert arguments == words
    changed = {name for name in plain | recorded if plain.get(name) != recorded.get(name)}
    assert {name for name in changed if not name.startswith("CORECLR_")} == {"JAVA_TOOL_OPTIONS", "JITDUMPDIR"}


def test_the_command_inherits_no_descriptor_and_no_signal_state(perf):
    for look in (["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]):
        assert perf.run([*RECORD, "--", *look]).stdout == perf.run(look).stdout


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 128 + signal.SIGSEGV)])
def test_a_failing_command_keeps_its_status_and_gets_a_profile(perf, script, status):
    assert perf.run([*RECORD, "--", "sh", "-c", f"ulimit -c 0; {WORK}; {script}"], check=False).returncode == status
    assert (perf.path / "out.folded").exists()
    assert leftovers(perf) == []


@pytest.mark.parametrize("command, status", [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run_is_reported_as_a_shell_would(perf, command, status):
    result = perf.run([*RECORD, "--", command], check=False)
    assert result.returncode == status and f"cannot run {command}" in result.stderr
    assert not (perf.path / "out.folded").exists()
    assert leftovers(perf) == []


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["group", "us"])
def test_a_signal_ends_the_command_and_still_yields_a_profile(perf, spinner, send, number):
    with perf.start(["env", "--default-signal", *RECORD, "--", *spinner]) as process:
        spin(process, 300)
        send(process.pid, number)
        assert process.wait(60) == 128 + number
    assert whole_spinner_stacks(perf.path / "out.folded") > 20


def test_ctrl_c_on_a_terminal_reaches_the_command_once_and_recording_goes_on(perf):
    program = ("import signal, time, zlib\n"
               "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
               "print('ready', flush=True); signal.sigwait([signal.SIGINT])\n"
               "while time.process_time() < 0.3: zlib.compress(bytes(10**6))\n"
               "exit(9 if signal.SIGINT in signal.sigpending() else 5)")
    keyboard, terminal = pty.openpty()
    on_terminal = ["sh", "-c", f'exec setsid --wait --ctty "$@" <>{os.ttyname(terminal)}', "sh"]
    with perf.start([*on_terminal, *RECORD, "--", sys.executable, "-c", program]) as process:
        assert process.stdout.readline() == "ready\n"
        os.write(keyboard, b"\x03")
        assert process.wait(60) == 5
    os.close(keyboard)
    os.close(terminal)
    assert samples_matching(perf.path / "out.folded", "") > 20


def test_a_duration_ends_sampling_but_not_the_command(perf):
    with perf.start([*RECORD, "-d", "0.1", "--", "cat"]) as process:
        assert "sampling has ended" in process.stderr.readline()
        assert process.communicate("still here")[0] == "still here"
    assert process.returncode == 0


def test_killing_jitagent_leaves_the_command_running_and_perf_not(perf):
    with perf.start([*RECORD, "--perf", "perf", "--", "sh", "-c", "echo done; exec cat"]) as process:
        assert process.stdout.readline() == "done\n"
        _, recorder = children_of(process.pid)
        process.kill()
        wait_for(lambda: not os.path.exists(f"/proc/{recorder}/fd/0"))
        assert process.communicate("alive")[0] == "alive"


@pytest.mark.parametrize("through, field", [([], "IDENTIFIER"), (["--perf-arg", "--sample-cpu"], "CPU")])
def test_kept_files_serve_plain_perf_and_show_the_chosen_settings(perf, spinner, through, field):
    options = ["--keep", "-F", "234", "-e", "task-clock:u", *through]
    result = perf.run([*RECORD, *options, "--", *SPIN_ONCE, *spinner])
    data = kept_directory(result.stderr) / "perf.data"
    events = perf.run(["perf", "evlist", "-v", "-i", data]).stdout
    assert re.search(rf"task-clock:u: .*: 234, sample_type: \S*{field}", events)
    perf.inject(data)
    assert any(sample.stack[0].symbol.startswith("long Spinner.") for sample in perf.samples())


def test_the_recording_is_kept_when_the_output_cannot_be_written(perf):
    (perf.path / "gone").mkdir()
    result = perf.run([JITAGENT, "record", "-o", "gone/out.html", "--", "sh", "-c", f"{WORK}; rmdir gone"], check=False)
    assert result.returncode == 1
    perf.run([JITAGENT, "report", "-i", kept_directory(result.stderr)])


@pytest.mark.parametrize("options, status, complaint", [
    (["-o", "out.txt"], 2, ".html"),
    (["-o", "missing/out.html"], 1, "missing/out.html"),
    (["--source-path", "."], 2, "for the firefox format"),
    (["-p", "1"], 2, "not both"),
    (["-F", "0"], 2, "above 0"),
    (["-d", "0"], 2, "above 0"),
    (["-d", "1,5"], 2, "with a point"),
    (["-e", "alloc"], 2, "no profile of allocations"),
    (["-e", "lock"], 2, "no profile of locks"),
    (["-e", "itimer"], 2, "-e cpu-clock"),
    (["--agent-options", "linez=off"], 2, "did you mean 'lines'"),
    (["--agent-options", "format=oprofile"], 2, "format=oprofile"),
    (["--agent-options", "help"], 2, "no options for a recording"),
    (["--agent-options", "unwind=off", "--stacks", "unwind"], 2, "needs the tables"),
    (["--every", "1m", "-o", "a.html"], 2, "%t or %n"),
    (["--every", "10ms"], 2, "at least 1s"),
    (["--every", "1m", "--keep"], 2, "--keep"),
    (["--every", "1m", "--perf", "perf"], 2, "without gaps"),
    (["--perf-arg=-o"], 2, "--keep"),
    (["-e", "no-such-event"], 1, "no-such-event"),
    (["--perf", "/no/perf"], 1, "/no/perf"),
])
def test_a_mistake_is_reported_before_the_command_runs(perf, options, status, complaint):
    result = perf.run([JITAGENT, "record", *options, "--", "touch", "ran"], check=False)
    assert result.returncode == status and complaint in result.stderr
    assert not (perf.path / "ran").exists()
    assert leftovers(perf) == []


def test_options_are_taken_as_people_type_them(perf):
    perf.run([JITAGENT, "record", "-F", "1k", "-d", "1m", "-o", "P.HTML", "-e", "CPU", "--", "sh", "-c", WORK])
    assert (perf.path / "P.HTML").read_text().lower().startswith("<!doctype html>")
    said = perf.run([*RECORD, "-v", "-F", "max", "--stacks", "fp", "--", "true"]).stderr
    assert int(re.search(r"at (\d+) Hz", said)[1]) > 999 and "allows only" not in said
    result = perf.run([JITAGENT, "record", "-d", "5", "4711"], check=False)
    assert result.returncode == 2 and "-p 4711" in result.stderr


def test_only_an_event_that_needs_perf_misses_it(perf):
    env = path_with(perf.path / "bin")
    result = perf.run([*RECORD, "-e", "sched:sched_switch", "--", "/bin/true"], env, check=False)
    assert result.returncode == 1 and "apt-get install linux-perf" in result.stderr
    assert "does not need it" in perf.run([JITAGENT, "doctor"], env).stdout
    assert perf.run([JITAGENT, "doctor", "--perf", "perf"], env, check=False).returncode == 3


def test_every_flag_in_a_message_is_accepted_by_its_command(ws):
    def flags_in(text):
        return set(re.findall(r"(?<![\w=/:.+-])(--?[a-zA-Z][\w-]*)", text))

    accepted = {name: flags_in(ws.run([JITAGENT, name, "--help"]).stdout) for name in ("record", "attach", "doctor")}
    of_other_programs = r"--cap-add|inject --jit|report -i|(ulimit|pgrep|uname|kill) -\w+|-X\S+|-agentpath|-DJITAGENT\w+"
    # Messages of these files reach the users of every one of the three commands.
    shared = {"agent_fit", "attach", "attach_socket", "doctor", "find_jvm", "jvm", "kernel", "target", "work_dir"}
    checked = set()
    for source in [*SOURCE.glob("tools/record/*.cpp"), *SOURCE.glob("tools/sampler/*.cpp")]:
        code = re.sub(r'"\s*\n\s*"|^\s*//.*', "", source.read_text(), flags=re.M)
        for sentence in re.findall(r'"((?:[^"\\\n]|\\.)*)"', code):
            if len(re.findall(r"\w \w", sentence)) < 2:
                continue
            named = r"jitagent (record|attach|doctor)([^`]*)"
            readers = accepted if source.stem in shared else ["record"]
            rest = re.sub(named, "", sentence)
            for command, text in [*re.findall(named, sentence), *((reader, rest) for reader in readers)]:
                flags = flags_in(re.sub(of_other_programs, "", text))
                assert flags <= accepted[command], f"{source.name}: {sentence}"
                checked |= flags
    assert checked >= {"--stacks", "--late-attach", "--agent-options", "-F", "-e"}


def test_a_perf_that_lacks_newer_options_still_records(perf):
    old_perf = perf.path / "old-perf"
    old_perf.write_text('#!/bin/bash\nexec perf "${@/#--no-bpf-event/--no-bpf-event-is-unknown}"\n')
    old_perf.chmod(0o755)
    assert perf.run([*RECORD, "--perf", old_perf, "--", "echo", "once"]).stdout == "once\n"


def test_a_container_that_forbids_perf_comes_with_the_cure(perf, deny_perf):
    for command in ([*RECORD, "true"], [JITAGENT, "doctor"], [SOURCE / "examples/demo", perf.path]):
        result = perf.run([deny_perf, *command], {"JITAGENT_BUILD": str(perf.path)}, check=False)
        assert result.returncode != 0 and "--cap-add PERFMON" in result.stdout + result.stderr


@pytest.mark.parametrize("who", ["user", "root, for a command that becomes a user"])
def test_an_ordinary_user_is_profiled(working_perf, compile_java, who):
    nobody = as_nobody() if os.geteuid() == 0 else []
    before, after = (nobody, []) if who == "user" else ([], nobody)
    with public_workspace(compile_java("record")) as ws:
        java = [*SPIN_ONCE, public_java(), "-cp", "classes", "Spinner"]
        ws.run([*before, "bin/jitagent", "record", "-o", "out.folded", "--", *after, *java])
        assert whole_spinner_stacks(ws.path / "out.folded") > 20
        assert leftovers(ws) == []


def test_doctor_passes_a_working_machine(perf, jdk):
    out = perf.run([JITAGENT, "doctor"], {"JAVA_HOME": str(jdk.home)}).stdout
    assert set(re.findall(r"^ok +(\w+)", out, re.M)) == {"dumps", "kernel", "perf", "java", "dotnet"}
    assert str(jdk.java) in out
    assert leftovers(perf) == []


@pytest.mark.parametrize("env, status, cure", [
    ({"JITDUMPDIR": "/proc/no/place"}, 3, "Set JITDUMPDIR"),
    ({"JAVA_TOOL_OPTIONS": "-XX:+NoSuchFlag"}, 3, "NoSuchFlag"),
    ({"OPAGENT_FORMAT": "oprofile"}, 0, "OPAGENT_FORMAT"),
    ({"DOTNET_EnableDiagnostics": "0"}, 0, "DOTNET_EnableDiagnostics=0"),
    ({"DOTNET_PROFILER": "{7B1D5C52-3E0A-4F6B-9C47-A1D2E8F03B69}", "DOTNET_PROFILER_PATH": "x.so"}, 3,
     "Set DOTNET_PROFILER_PATH=/"),
    ({"DOTNET_PerfMapEnabled": "1"}, 0, "DOTNET_PerfMapEnabled"),
    ({"CORECLR_PROFILER": "{7B1D5C52-3E0A-4F6B-9C47-A1D2E8F03B69}", "CORECLR_PROFILER_PATH": "x.so"}, 3,
     "Set CORECLR_PROFILER_PATH=/"),
])
def test_doctor_names_the_cure(perf, jdk, env, status, cure):
    result = perf.run([JITAGENT, "doctor"], env | {"JAVA_HOME": str(jdk.home)}, check=False)
    assert result.returncode == status and cure in result.stdout


def test_doctor_sees_that_the_dump_directory_is_noexec(ws):
    unshare = [require_program("unshare"), "--mount", "--map-root-user"]
    script = 'mount -t tmpfs -o noexec none dumps && exec "$0" doctor'
    result = ws.run([*unshare, "sh", "-c", script, JITAGENT], check=False)
    assert result.returncode == 3 and "without noexec" in result.stdout
