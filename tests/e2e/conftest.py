"""Fixtures that all end-to-end tests share."""

import functools
import shutil

import pytest

import machine
from needs import refuse_skip_in_ci, require, require_jdk, require_program
from workspace import Workspace


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    refuse_skip_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    refuse_skip_in_ci((yield).get_result())


@pytest.fixture
def ws(tmp_path):
    """A workspace for a test that needs no perf."""
    yield Workspace(tmp_path)
    # perf inject leaves thousands of files.
    shutil.rmtree(tmp_path / "home", ignore_errors=True)


@pytest.fixture(scope="session")
def working_perf(tmp_path_factory):
    require_program("perf")
    probe = Workspace(tmp_path_factory.mktemp("perf")).record(["true"], check=False)
    require(probe.returncode == 0, "perf cannot record; try: sudo sysctl kernel.perf_event_paranoid=1\n" + probe.stderr)


@pytest.fixture
def perf(ws, working_perf):
    """A workspace in which perf is known to work."""
    return ws


@pytest.fixture(scope="session")
def jdk():
    """The newest of machine.jdks()."""
    require(machine.jdks(), "no JDK is installed")
    return machine.jdks()[max(machine.jdks())]


@pytest.fixture(scope="session", params=machine.JDK_VERSIONS, ids="jdk{}".format)
def each_jdk(request):
    return require_jdk(request.param)


@pytest.fixture(scope="session")
def compile_java(tmp_path_factory):
    """compile_java(folder, *flags) compiles programs/FOLDER once, for JDK 8, and gives its class path."""

    @functools.cache
    def compile_folder(folder, *flags):
        require(machine.jdks(), "no JDK is installed")
        oldest = machine.jdks()[min(machine.jdks())]
        scratch = Workspace(tmp_path_factory.mktemp("java"))
        classes = scratch.path / "classes"
        classes.mkdir()
        sources = sorted((machine.SOURCE / "tests/e2e/programs" / folder).rglob("*.java"))
        release = ["--release", "8"] if oldest.version > 8 else []
        scratch.run([oldest.javac, "-encoding", "UTF-8", "-nowarn", *release, *flags, "-d", classes, *sources])
        return classes

    return compile_folder
