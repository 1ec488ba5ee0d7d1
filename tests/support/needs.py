"""What a test needs from the machine. Lacking it skips the test, or fails it in CI."""

import os
from pathlib import Path

import pytest

import machine


def require(available: object, why_not: str) -> None:
    if available:
        return
    if os.environ.get("CI"):
        pytest.fail(why_not)
    pytest.skip(why_not)


def require_program(name: str) -> Path:
    path = machine.find_program(name)
    require(path, f"{name} is not installed")
    assert path
    return path


def require_jdk(version: int) -> machine.Jdk:
    require(version in machine.jdks(), f"JDK {version} is not installed")
    return machine.jdks()[version]
