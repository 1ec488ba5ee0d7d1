"""Runs the known call chain, records a JVM with stack copies, and judges what perf unwinds from them."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Iterator, Sequence

import machine
from workspace import Sample, Workspace

CHAIN = machine.SOURCE / "tests/e2e/programs/chain"

# Stack copies soon fill a small buffer, but only root may lock a large one.
DWARF = ("--call-graph", "dwarf,32768", *(("-m", "16M") if os.geteuid() == 0 else ()))


def build_chain(ws: Workspace, cc: str = "cc", c_flags: Sequence[str] = ()) -> list[object]:
    """Compiles Chain into the workspace, and returns java's last arguments to run it."""
    jdk = machine.jdks()[min(machine.jdks())]
    ws.run([jdk.javac, *(["--release", "8"] if jdk.version > 8 else []), "-d", ".", CHAIN / "Chain.java"])
    ws.run([cc, "-O2", "-shared", "-fPIC", *c_flags, f"-I{jdk.home}/include", f"-I{jdk.home}/include/linux",
            CHAIN / "chain.c", "-o", "libchain.so"])
    return ["-cp", ws.path, "Chain", ws.path / "libchain.so"]


def chain_flags(jdk: machine.Jdk | machine.Arm64Jvm) -> list[str]:
    """Keeps Chain's methods apart, each in the tier that its name gives."""
    return [
        "-Xbatch",
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=dontinline,Chain*::*",
        "-XX:CompileCommand=exclude,Chain::interpreted*",
        # C2 gives up on these, which leaves them to C1 for good.
        f"-XX:CompileCommand=option,Chain::c1*,{'uintx' if jdk.version == 8 else 'intx'},MaxNodeLimit,1",
    ]


def read_until(process: "subprocess.Popen[str]", word: str) -> str:
    """What Chain printed before it said "warm" or "done"."""
    assert process.stdout and process.stderr
    lines: list[str] = []
    while (line := process.stdout.readline()) != word + "\n":
        assert line, "".join(lines[-20:]) + process.stderr.read()
        lines.append(line)
    return "".join(lines)


def reaches_root(sample: Sample) -> bool:
    """Whether the stack ends in the C library's two frames that start a thread of the JVM."""
    if len(sample.stack) < 3:
        return False
    entry, *outermost = sample.stack[-3:]
    in_libc = all(re.search(r"/lib(c|pthread)[.-]", frame.image) for frame in outermost)
    return in_libc and entry.image.endswith(("/libjli.so", "/libjvm.so"))


@contextlib.contextmanager
def recording_of(ws: Workspace, pid: int, frequency: int, stacks: Sequence[str] = DWARF) -> Iterator[None]:
    """Records the process into perf.data for the length of the block."""
    record = ws.record_command(*stacks, "-p", pid, frequency=frequency)
    # perf starts its command once it is sampling, and ends with it.
    with ws.start([*record, "--", "sh", "-c", "echo sampling; exec cat"]) as perf:
        assert perf.stdout and perf.stderr
        assert perf.stdout.readline() == "sampling\n", perf.stderr.read()
        yield
        _, errors = perf.communicate(timeout=120)
        # When the process ends first, perf stops its command and passes the signal on.
        assert perf.returncode in (0, -signal.SIGTERM), errors


@contextlib.contextmanager
def jitagent_recording_of(ws: Workspace, pid: int, *options: object) -> Iterator[None]:
    """Likewise with `jitagent record`, which says how to stop it once it is sampling."""
    with ws.start([machine.JITAGENT, "record", "-p", pid, *options]) as recorder:
        assert recorder.stderr
        said = ""
        while "Ctrl-C" not in said:
            line = recorder.stderr.readline()
            assert line, said
            said += line
        yield
        os.killpg(recorder.pid, signal.SIGINT)
        _, errors = recorder.communicate(timeout=120)
        assert recorder.returncode == 0, errors
