"""Whatever goes wrong, the application runs on, and hears of it once."""

import re
import signal
import struct

import pytest

from agent_support import TOTAL, compile_client, in_own_mounts, only_dump, running_shop
from workspace import agent_flag


@pytest.fixture
def shop(jdk, compile_java):
    return lambda options="": [jdk.java, agent_flag(options), "-XX:-UsePerfData", "-cp", compile_java("agent"), "Shop", 100]


def messages(result):
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
    return result.stderr.splitlines()


@pytest.mark.parametrize("options, cure", [
    ("line=off", "did you mean 'lines'?"),
    ("max-size=lots", "as in max-size=64m"),
    ("dir=missing/below", "create the directory"),
    ("dir=/dev/null/\x1b[2J", "/dev/null/?[2J"),
])
def test_bad_option_gets_one_message(ws, shop, options, cure):
    (message,) = messages(ws.run(shop(options)))
    assert message.startswith("jitagent: ") and cure in message
    assert ws.dumps() == []


def test_bad_variable_is_named(ws, shop):
    (message,) = messages(ws.run(shop(), env={"OPAGENT_MAX_SIZE": "1 cup"}))
    assert "OPAGENT_MAX_SIZE" in message


def test_help_version_and_verbose_go_to_stderr(ws, shop):
    version, *help_lines = messages(ws.run(shop("version,help")))
    assert re.fullmatch(r"jitagent \d+\.\d+\.\d+", version) and any("max-size=" in line for line in help_lines)
    assert ws.dumps() == []
    where, summary = messages(ws.run(shop(" Verbose, ")))
    assert where == f"jitagent: writing {ws.dumps()[0]}"
    assert f"recorded {len(only_dump(ws).loads)} functions" in summary and "lost 0 functions" in summary


def test_message_to_a_closed_pipe_is_harmless(ws, shop):
    with ws.start(shop("nonsense")) as process:
        process.stderr.close()
        assert (process.stdout.read(), process.wait()) == ("done\n", 0)


@pytest.mark.parametrize("limit", ["max-size", "ulimit"])
def test_size_limit_gives_one_warning_and_a_valid_dump(perf, shop, limit):
    command = shop("max-size=200K") if limit == "max-size" else ["prlimit", f"--fsize={200 << 10}", *shop()]
    (warning,) = messages(perf.record(command))
    assert "size limit" in warning
    dump = only_dump(perf)
    assert dump.loads and dump.has_loss and dump.closed and perf.dumps()[0].stat().st_size <= 200 << 10
    perf.inject()


def test_full_disk_warns_once_and_counts_the_loss(ws, shop):
    (ws.path / "small").mkdir()
    script = "mount -t tmpfs -o size=256k none small; trap 'cp -r small dumps' EXIT"
    warning, summary = messages(in_own_mounts(ws, script, *shop("dir=small")))
    dump = only_dump(ws)
    assert "disk is full" in warning and not dump.torn
    assert re.search(rf"recorded {len(dump.loads)} functions .* lost [1-9]\d* functions", summary)


@pytest.mark.parametrize("mode, cause", [("ro", "Read-only"), ("noexec", "noexec")])
def test_unusable_mount_gets_one_message(ws, shop, mode, cause):
    script = f"mount -t tmpfs -o {mode} none dumps; trap 'ls -A dumps' EXIT"
    (message,) = messages(in_own_mounts(ws, script, *shop()))
    assert cause in message


@pytest.mark.parametrize("spared", [1, 2, 3, 500, 1500])
def test_allocation_failure(ws, shop, spared):
    preload = compile_client(ws, "failing_malloc.c", "-shared", "-fPIC")
    said = messages(ws.run(shop(), env={"LD_PRELOAD": str(preload), "FAIL_AFTER": str(spared)}))
    assert sum("memory" in line for line in said) == 1, said
    if spared == 1500:  # the agent has started by then
        assert re.search(r"lost [1-9]", said[-1]) and only_dump(ws).closed and only_dump(ws).has_loss


def test_kill_9_keeps_what_was_written(ws, jdk, compile_java):
    with running_shop(ws, jdk, compile_java("agent"), agent_flag()) as running:
        running.process.send_signal(signal.SIGKILL)
        running.process.wait()
    dump = only_dump(ws)
    assert dump.named(TOTAL) and not dump.closed


def test_oprofile_format(ws, shop):
    assert messages(ws.run(shop("format=oprofile"))) == []
    (path,) = ws.dumps()
    data = path.read_bytes()
    assert re.fullmatch(r"\d+\.dump", path.name) and struct.unpack_from("I", data) == (0x4F74496A,)
    assert TOTAL.encode() + b"\0" in data and b"shop/Tax.java\0" in data
    assert struct.unpack_from("II", data, len(data) - 16) == (2, 16)
