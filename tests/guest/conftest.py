"""Tests on an aarch64 kernel, under emulation. `.ci/run guest` builds the tarball and runs them."""

import functools
import shutil
from contextlib import ExitStack

import pytest

import guest
from needs import require, require_program, require_tool
from workspace import Workspace


@pytest.fixture(scope="session")
def guest_with(tmp_path_factory):
    """guest_with(cpu) boots a guest once, and gives it to every test that asks."""
    require_program("qemu-system-aarch64")
    for trees in guest.TREES.values():
        for tree in trees:
            require_tool(tree)
    with ExitStack() as stack:
        yield functools.cache(lambda cpu: stack.enter_context(guest.booted(tmp_path_factory.mktemp("guest"), cpu)))


@pytest.fixture
def host(tmp_path):
    """The folder that the guest gets a copy of, with the tarball's contents in tree/."""
    require(guest.TARBALL_TREE.exists(), "the aarch64 tarball has not been built: run cmake/dist aarch64")
    shutil.copytree(guest.TARBALL_TREE, tmp_path / "tree", symlinks=True, ignore=shutil.ignore_patterns("share"))
    return Workspace(tmp_path)
