"""What the tests of `jitagent record`, `attach` and `doctor` share."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import machine
from needs import require, require_program
from workspace import Workspace

NOBODY = 65534
# A prefix for a command: the shell gives Spinner its one order.
SPIN_ONCE = ["/bin/sh", "-c", 'echo 400 | "$@"', "sh"]
SPINNER_LEAF = "long Spinner.inner(long)"


def spin(spinner: "subprocess.Popen[str]", milliseconds: int) -> None:
    """Has programs/record/Spinner use that much CPU time. It must print nothing else."""
    assert spinner.stdin and spinner.stdout
    spinner.stdin.write(f"{milliseconds}\n")
    spinner.stdin.flush()
    assert spinner.stdout.readline() == "done\n"


def samples_matching(folded: Path, pattern: str) -> int:
    rows = [line.rsplit(" ", 1) for line in folded.read_text().splitlines()]
    return sum(int(count) for stack, count in rows if re.search(pattern, stack))


def whole_spinner_stacks(folded: Path) -> int:
    """Counts the samples that lead from Java's entry through every level of Spinner's recursion."""
    chain = ";".join(["long Spinner.descend(int, long)"] * 6 + [SPINNER_LEAF])
    return samples_matching(folded, f"call_stub[^;]*;.*;{re.escape(chain)}")


@contextlib.contextmanager
def running(ws: Workspace, classes: object, *java: object) -> Iterator["subprocess.Popen[str]"]:
    """A warm Spinner. It must answer to the end, print no thread dump, and exit normally."""
    with ws.start([*java, "-cp", classes, "Spinner"]) as jvm:
        spin(jvm, 100)
        yield jvm
        if jvm.stdin and not jvm.stdin.closed:
            assert jvm.communicate("1\n", timeout=60)[0] == "done\n"
        assert jvm.wait(60) == 0


class Recording:
    """`jitagent record -p`, from the moment that it samples."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stderr
        self.process = process
        self.said = ""
        while "Ctrl-C" not in self.said:
            line = process.stderr.readline()
            assert line, self.said
            self.said += line

    def end(self, status: int = 0) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGINT)
            self.said += self.process.communicate(timeout=120)[1]
            assert self.process.returncode == status, self.said


@contextlib.contextmanager
def recording(
    ws: Workspace, pid: object, *options: object, jitagent: Sequence[object] = (machine.JITAGENT,),
    output: str = "out.folded", env: Mapping[str, str] | None = None,
) -> Iterator[Recording]:
    """Records until Ctrl-C at the block's end."""
    with ws.start([*jitagent, "record", "-p", pid, "-o", output, *options], env) as process:
        recorder = Recording(process)
        yield recorder
        recorder.end()


def mapped(pid: int, pattern: str) -> set[str]:
    return set(re.findall(rf"/\S*{pattern}", Path(f"/proc/{pid}/maps").read_text()))


def dumps_of(pid: int) -> set[str]:
    return mapped(pid, r"/jit-\d+\.dump")


def children_of(pid: int) -> list[int]:
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def kept_directory(said: str) -> Path:
    found = re.search(r"jitagent report -i (\S+)", said)
    assert found, said
    return Path(found[1])


def leftovers(ws: Workspace) -> list[Path]:
    return list((ws.path / "dumps").iterdir())


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def path_with(directory: Path, *programs: str) -> dict[str, str]:
    """An environment whose PATH has only these programs."""
    directory.mkdir()
    for name in programs:
        (directory / name).symlink_to(require_program(name))
    return {"PATH": str(directory), "JAVA_HOME": ""}


def as_nobody() -> list[object]:
    """A prefix for a command."""
    require(os.geteuid() == 0, "only root can act as another user")
    return [require_program("setpriv"), f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def public_java() -> Path:
    """A java that every user can run."""
    java = Path("/usr/bin/java")
    require(java.exists(), "there is no /usr/bin/java")
    return java


def copy_product(prefix: Path) -> Path:
    """Copies the command and the JVM agent there, and returns the command."""
    for file in (machine.JITAGENT, machine.AGENT):
        (prefix / file.parent.name).mkdir(parents=True)
        shutil.copy(file, prefix / file.parent.name)
    return prefix / "bin/jitagent"


@contextlib.contextmanager
def public_workspace(classes: Path) -> Iterator[Workspace]:
    """A workspace open to all users, with a copy of the product, and of the classes in classes/."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        workspace = Workspace(Path(name))
        shutil.copytree(classes, workspace.path / "classes")
        copy_product(workspace.path)
        for path in (workspace.path, *workspace.path.rglob("*")):
            path.chmod(0o1777 if path.is_dir() else 0o755)
        yield workspace
