"""Loading the agent into a running JVM, more than once, and stopping it."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import machine
from agent_support import TOTAL, generated_leaves, named_share, only_dump, running_shop
from jitdump import read_dump
from needs import require_program
from workspace import agent_flag


@contextlib.contextmanager
def recording(ws, pid):
    """perf records from when it has acknowledged until the block ends."""
    for name in ("control", "ack"):
        os.mkfifo(ws.path / name)
    with ws.start(ws.record_command("-p", pid, "-D", -1, "--control", "fifo:control,ack")) as perf:
        with open(ws.path / "control", "w") as control, open(ws.path / "ack") as ack:
            print("enable", file=control, flush=True)
            ack.readline()
            yield
            perf.send_signal(signal.SIGINT)
            perf.wait(60)


def test_recording_begun_after_the_attach(perf, each_jdk, compile_java):
    with running_shop(perf, each_jdk, compile_java("agent")) as shop:
        perf.run([require_program("jattach"), shop.process.pid, "load", machine.AGENT, "true"])
        with recording(perf, shop.process.pid):
            shop.work(600)
        assert shop.finish() == []
    perf.inject()
    samples = perf.samples()
    print(f"named: {named_share(samples):.5%}")
    assert named_share(samples) >= 0.999
    dump = only_dump(perf)
    assert dump.named(TOTAL) and dump.named("Interpreter") and not dump.duplicates


def test_recording_begun_before_the_attach(perf, jdk, compile_java):
    with running_shop(perf, jdk, compile_java("agent")) as shop:
        with recording(perf, shop.process.pid):
            assert shop.attach() == 0
            shop.work(600)
        shop.finish()
    perf.inject()
    assert named_share(perf.samples()) >= 0.999


def test_attaching_again_and_stopping_through_any_copy(ws, each_jdk, compile_java):
    jattach = require_program("jattach")
    copy = shutil.copy(machine.AGENT, ws.path / "another-name.so")
    with running_shop(ws, each_jdk, compile_java("agent"), agent_flag(), f"-agentpath:{copy}") as shop:
        def attach(library, options=""):
            ws.run([jattach, shop.process.pid, "load", library, "true", options])

        attach(machine.AGENT)
        attach(copy)
        first = only_dump(ws)
        assert not first.closed and not first.duplicates

        attach(copy, "stop")
        (first_path,) = ws.dumps()
        stopped = first_path.read_bytes()
        assert read_dump(first_path).closed
        assert ".dump" not in Path(f"/proc/{shop.process.pid}/maps").read_text()
        attach(machine.AGENT, "stop")
        shop.work(100)

        attach(machine.AGENT, "lines=off")
        assert shop.finish() == []
    assert first_path.read_bytes() == stopped
    (second,) = [read_dump(path) for path in ws.dumps() if path != first_path]
    assert second.closed and second.named(TOTAL) and second.named("Interpreter") and not second.duplicates
    assert not any(load.lines for load in second.loads)


def test_failed_attach_is_harmless_and_can_be_repeated(ws, jdk, compile_java):
    with running_shop(ws, jdk, compile_java("agent")) as shop:
        assert shop.attach("lnes=off") == -1
        assert shop.attach("dir=/proc/none/below") == -1
        assert ws.dumps() == []
        assert shop.attach("dir=dumps/%p, max-size=10M") == 0
        suggestion, complaint = shop.finish()
    assert "did you mean 'lines'?" in suggestion and "/proc/none/below" in complaint
    assert ws.dumps()[0].parent.parent.name == str(shop.process.pid)


def test_many_jvms_in_one_recording(perf, compile_java, jdk):
    script = "".join(f"'{each.java}' -cp '{compile_java('agent')}' Shop 200 & " for each in [*machine.jdks().values(), jdk])
    perf.record(["sh", "-c", script + "wait"], env={"JAVA_TOOL_OPTIONS": agent_flag("dir=dumps/jvm-%p")})
    perf.inject()
    samples = perf.samples()
    assert named_share(samples) >= 0.998
    named = {s.pid for s in samples if any("shop.Prices" in leaf.symbol for leaf in generated_leaves([s]))}
    assert {f"jvm-{pid}" for pid in named} == {path.parent.parent.name for path in perf.dumps()}
    assert len(named) == len(machine.jdks()) + 1
