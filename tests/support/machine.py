"""Finds the build under test and the programs that tests and benchmarks run."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JITAGENT_BUILD", SOURCE / "build/test")).resolve()
AGENT = BUILD / "lib/libjitagent.so"
CLR_AGENT = BUILD / "lib/libjitagent_clr.so"
JITAGENT = BUILD / "bin/jitagent"

# cmake/fetch-tools makes one folder for each program that this system lacks: jdk8, perf5.10 and so on.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = Path(os.environ.get("JITAGENT_TEST_TOOLS", _CACHE / "jitagent/tools"))

# The releases with long-term support. Later JDKs come and go: see newer_jdks().
JDK_VERSIONS = (8, 11, 17, 21, 25)


def tool(name: str) -> Path | None:
    """The folder that `cmake/fetch-tools NAME` has filled."""
    return TOOLS / name if (TOOLS / name / ".recipe").exists() else None


def find_program(name: str) -> Path | None:
    """Looks on PATH, then in the prefix of that name below TOOLS."""
    found = shutil.which(name) or shutil.which(name, path=TOOLS / name / "bin")
    return Path(found) if found else None


@dataclass(frozen=True)
class Jdk:
    version: int
    home: Path

    @property
    def java(self) -> Path:
        return self.home / "bin/java"

    @property
    def javac(self) -> Path:
        return self.home / "bin/javac"

    @property
    def jcmd(self) -> Path:
        return self.home / "bin/jcmd"

    @property
    def early_access(self) -> bool:
        release = self.home / "release"
        return release.exists() and bool(re.search(r'JAVA_RUNTIME_VERSION="[\d.]+-ea', release.read_text()))

    @property
    def src_zip(self) -> Path | None:
        return next((p for p in (self.home / "lib/src.zip", self.home / "src.zip") if p.exists()), None)


def _major_version(home: Path) -> int | None:
    if (home / "release").exists():
        text = (home / "release").read_text()
    else:  # some conda-forge builds have no release file
        text = subprocess.run([home / "bin/java", "-version"], capture_output=True, text=True, check=False).stderr
    match = re.search(r'(?:JAVA_VERSION=|version )"(?:1\.)?(\d+)', text)
    return int(match[1]) if match else None


def _by_version(homes: Iterable[Path]) -> dict[int, Jdk]:
    found: dict[int, Jdk] = {}
    for home in homes:
        if (home / "bin/javac").exists() and (version := _major_version(home)):
            found.setdefault(version, Jdk(version, home.resolve()))
    return found


@functools.cache
def jdks() -> dict[int, Jdk]:
    """The machine's JDKs by major version. Tests and benchmarks take the last, so in CI it is 25."""
    homes = [Path(os.environ["JAVA_HOME"])] if "JAVA_HOME" in os.environ else []
    homes += sorted(TOOLS.glob("jdk*/lib/jvm")) + sorted(TOOLS.glob("jdk*"))
    return _by_version(homes + sorted(Path("/usr/lib/jvm").glob("*")))


@functools.cache
def newer_jdks() -> dict[int, Jdk]:
    """What Debian's sid had after JDK 25 when it was fetched, oldest first. Ask for none by its number."""
    return _by_version(sorted(TOOLS.glob("newer-jdks/usr/lib/jvm/*")))


@dataclass(frozen=True)
class Arm64Jvm:
    """An aarch64 JVM, without javac, in a tree with its C library."""

    version: int
    root: Path

    @property
    def home(self) -> Path:
        return self.root / f"usr/lib/jvm/java-{self.version}-openjdk-arm64"

    @property
    def command(self) -> list[object]:
        """Starts java under qemu-user."""
        return ["qemu-aarch64", "-L", self.root, self.home / "bin/java", "-XX:+UseSerialGC"]
