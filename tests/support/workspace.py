"""A scratch directory in which real programs run under real perf."""

import contextlib
import os
import re
import signal
import subprocess
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from machine import AGENT, Jdk

Command = Sequence[object]

# Settings of the person who runs the tests must not reach the programs under test.
_FOREIGN = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "JITDUMP", "OPAGENT_", "DEBUGINFOD",
            "CORECLR_", "DOTNET_", "COMPlus_", "JITAGENT_OPTIONS")


@dataclass(frozen=True)
class Frame:
    address: int
    symbol: str
    image: str
    # Only jitagent's exports give these.
    line: int | None = field(default=None, compare=False)
    category: str = field(default="", compare=False)

    @property
    def generated(self) -> bool:
        """Whether this is JIT code, named or not."""
        return bool(re.search(r"/jitted-\d+-\d+\.so$|/perf-\d+\.map$|^//anon|^\[unknown\]$", self.image))

    @property
    def named(self) -> bool:
        return self.symbol != "[unknown]"


@dataclass(frozen=True)
class Sample:
    thread: str
    pid: int
    time: float
    stack: list[Frame]  # leaf first


def _detach_from_runner() -> None:
    os.setpgrp()
    # nohup and background jobs ignore these, and children would inherit that.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


class Workspace:
    """Commands run in `path`, with their own HOME, and write their dumps below it."""

    def __init__(self, path: Path, perf: object = "perf") -> None:
        self.path = path
        self.perf = perf
        for name in ("home", "dumps"):
            (path / name).mkdir(parents=True, exist_ok=True)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN)}
        self.env |= {"HOME": str(path / "home"), "JITDUMPDIR": str(path / "dumps"), "LC_ALL": "C.UTF-8"}

    def run(
        self, command: Command, env: Mapping[str, str] | None = None, check: bool = True, timeout: float = 300
    ) -> subprocess.CompletedProcess[str]:
        with self.start(command, env) as process:
            out, err = process.communicate(timeout=timeout)
        if check and process.returncode != 0:
            raise AssertionError(f"{process.args!r} exited with {process.returncode}\n{out[-4000:]}\n{err[-4000:]}")
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    @contextlib.contextmanager
    def start(self, command: Command, env: Mapping[str, str] | None = None) -> Iterator[subprocess.Popen[str]]:
        """Starts a command on three pipes, and kills it with its children when the block ends."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [str(word) for word in command], cwd=self.path, env=self.env | dict(env or {}), stdin=pipe,
            stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace", preexec_fn=_detach_from_runner,
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def dumps(self) -> list[Path]:
        return sorted((self.path / "dumps").rglob("*.dump"))

    def record_command(self, *flags: object, output: str = "perf.data", frequency: int = 2000) -> list[object]:
        # Without BPF events and build ids perf ends a second sooner. Recent kernels refuse call
        # chains to an ordinary user unless they are limited to user space.
        return [self.perf, "record", "-q", "-k", "1", "-e", "cpu-clock:u", "-F", frequency, "--no-bpf-event",
                "-N", "--user-callchains", "-o", output, *flags]

    def record(
        self, command: Command, *flags: object, output: str = "perf.data", frequency: int = 2000,
        env: Mapping[str, str] | None = None, check: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        return self.run([*self.record_command(*flags, output=output, frequency=frequency), "--", *command], env, check)

    def inject(self, recording: str = "perf.data", output: str = "jit.data") -> None:
        result = self.run([self.perf, "inject", "--jit", "-i", recording, "-o", output])
        assert result.stdout + result.stderr == "", f"perf inject warned: {result.stdout}{result.stderr}"

    def samples(self, recording: str = "jit.data") -> list[Sample]:
        fields = "comm,pid,time,ip,sym,dso"
        command = [self.perf, "script", "-i", recording, "--no-inline", "--ns", "--max-stack", "2000", "-F", fields]
        samples: list[Sample] = []
        for line in self.run(command).stdout.splitlines():
            head = None if line.startswith("\t") else re.match(r"\s*(.*?)\s+(\d+)\s+(\d+\.\d+):(.*)", line)
            if head:
                samples.append(Sample(head[1], int(head[2]), float(head[3]), []))
            frame = re.match(r"\s*([0-9a-f]+) (.*) \(([/\[].*)\)$", head[4] if head else line)
            if frame:
                samples[-1].stack.append(Frame(int(frame[1], 16), frame[2], frame[3]))
        return samples

    def javac_arguments(self, jdk: Jdk, package: str = "java/util") -> list[object]:
        """Unpacks a package from the JDK's sources, and returns java's arguments to compile it."""
        assert jdk.src_zip, f"{jdk.home} has no src.zip"
        with zipfile.ZipFile(jdk.src_zip) as archive:
            names = [n for n in archive.namelist() if n.startswith(f"java.base/{package}/") and n.endswith(".java")]
            archive.extractall(self.path / "src", names)
        (self.path / "sources.txt").write_text("".join(f"src/{name}\n" for name in names))
        return ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-nowarn", "-Xlint:none", "-proc:none",
                "--patch-module", "java.base=src/java.base", "-d", "javac-out", "@sources.txt"]


def agent_flag(options: str = "") -> str:
    return f"-agentpath:{AGENT}" + (f"={options}" if options else "")
