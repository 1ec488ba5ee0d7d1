"""Runs the known call chain, records a JVM with stack copies, and judges what perf unwinds from them."""

import contextlib
import os
import re
import signal
from collections.abc import Iterator

import machine
from workspace import Sample, Workspace

CHAIN = machine.SOURCE / "tests/e2e/programs/chain"

# Stack copies soon fill a small buffer, but only root may lock a large one.
DWARF = ("--call-graph", "dwarf,32768", *(("-m", "16M") if os.geteuid() == 0 else ()))


def build_chain(ws: Workspace) -> list[object]:
    """Compiles Chain into the workspace, and returns java's last arguments to run it."""
    jdk = machine.jdks()[min(machine.jdks())]
    ws.run([jdk.javac, *(["--release", "8"] if jdk.version > 8 else []), "-d", ".", CHAIN / "Chain.java"])
    ws.run(["cc", "-O2", "-shared", "-fPIC", f"-I{jdk.home}/include", f"-I{jdk.home}/include/linux",
            CHAIN / "chain.c", "-o", "libchain.so"])
    return ["-cp", ws.path, "Chain", ws.path / "libchain.so"]


def chain_flags(jdk: machine.Jdk) -> list[str]:
    """Keeps Chain's methods apart, each in the tier that its name gives."""
    return [
        "-Xbatch",
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=dontinline,Chain*::*",
        "-XX:CompileCommand=exclude,Chain::interpreted*",
        # C2 gives up on these, which leaves them to C1 for good.
        f"-XX:CompileCommand=option,Chain::c1*,{'uintx' if jdk.version == 8 else 'intx'},MaxNodeLimit,1",
    ]


def reaches_root(sample: Sample) -> bool:
    """Whether the stack ends in the C library's two frames that start a thread of the JVM."""
    if len(sample.stack) < 3:
        return False
    entry, *outermost = sample.stack[-3:]
    in_libc = all(re.search(r"/lib(c|pthread)[.-]", frame.image) for frame in outermost)
    return in_libc and entry.image.endswith(("/libjli.so", "/libjvm.so"))


@contextlib.contextmanager
def recording_of(ws: Workspace, pid: int, frequency: int) -> Iterator[None]:
    """Records the process into perf.data for the length of the block."""
    record = ws.record_command(*DWARF, "-p", pid, frequency=frequency)
    # perf starts its command once it is sampling, and ends with it.
    with ws.start([*record, "--", "sh", "-c", "echo sampling; exec cat"]) as perf:
        assert perf.stdout and perf.stderr
        assert perf.stdout.readline() == "sampling\n", perf.stderr.read()
        yield
        _, errors = perf.communicate(timeout=120)
        # When the process ends first, perf stops its command and passes the signal on.
        assert perf.returncode in (0, -signal.SIGTERM), errors
