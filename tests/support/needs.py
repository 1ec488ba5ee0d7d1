"""What a test needs from the machine. Lacking it skips the test, or fails it in CI."""

import os
from pathlib import Path

import pytest

import machine


def require(available: object, why_not: str) -> None:
    if not available:
        pytest.skip(why_not)


def refuse_skip_in_ci(report: pytest.TestReport | pytest.CollectReport) -> None:
    """Turns a skip of any kind, or an expected failure, into a failure."""
    if report.skipped and os.environ.get("CI"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "it is expected to fail"
        vars(report).pop("wasxfail", None)
        report.outcome = "failed"
        report.longrepr = f"CI must run and pass every test, but: {reason}"


def require_program(name: str) -> Path:
    path = machine.find_program(name)
    require(path, f"{name} is not installed")
    assert path
    return path


def require_jdk(version: int) -> machine.Jdk:
    require(version in machine.jdks(), f"JDK {version} is not installed")
    return machine.jdks()[version]


def require_tool(name: str) -> Path:
    folder = machine.tool(name)
    require(folder, f"{name} is missing; run: cmake/fetch-tools {name}")
    assert folder
    return folder


def require_perf(version: str) -> Path:
    """Another perf than the system's: "5.10", "6.12" or "newest"."""
    return require_tool("perf-newest" if version == "newest" else f"perf{version}") / "bin/perf"


def require_newer_jdks() -> list[machine.Jdk]:
    """JDK 26 or later, oldest first."""
    require_tool("newer-jdks")
    return list(machine.newer_jdks().values())


def require_arm64_jvm(version: int) -> machine.Arm64Jvm:
    require_program("qemu-aarch64")
    return machine.Arm64Jvm(version, require_tool(f"arm64-jdk{version}"))
