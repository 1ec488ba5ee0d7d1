"""Stacks on an aarch64 kernel, under emulation. `.ci/run guest` builds the tarball and runs this."""

import functools
import shutil
from contextlib import ExitStack

import pytest

import guest
import machine
from chain import check_chain, describe, follow_chain, has_wrong_line, named_share_of_interpreted
from exported import exported_samples
from needs import require, require_program, require_tool
from stacks import reaches_root
from workspace import Workspace

SPINNER = machine.SOURCE / "tests/e2e/programs/record/Spinner.java"
SPINNER_STACK = ["call_stub", "void Spinner.main(java.lang.String[])", "void Spinner.outer(long)",
                 *["long Spinner.descend(int, long)"] * 6, "long Spinner.inner(long)"]

# Each order to Spinner is answered by "done". The recording ends with the JVM.
RECORD_RUNNING = """set -e
mkfifo /tmp/in /tmp/out /tmp/said
"$@" </tmp/in >/tmp/out & java=$!
exec 3>/tmp/in 4</tmp/out
echo 300 >&3; read -r done <&4
tree/bin/jitagent record -p $java -F 499 -o out.folded -o out.html 3>&- 2>/tmp/said & recorder=$!
exec 5</tmp/said
while read -r line <&5; do echo "$line" >&2; case $line in *Ctrl-C*) break; esac; done
echo 400 >&3; read -r done <&4
exec 3>&-; cat <&5 >&2; wait $recorder
"""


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


def chain_recorded(guest_with, host, version, *flags, cpu=guest.PLAIN_CPU, options="unwind=on"):
    guest.build_chain(host)
    ws = guest.GuestWorkspace(guest_with(cpu), version, host.path)
    ws.record_chain(*flags, options=options)
    return ws


def java_samples(samples):
    samples = [sample for sample in samples if sample.thread in ("java", "main") and sample.stack]
    assert len(samples) >= 500
    return samples


def reaches_start_thread(sample):
    """Debian 13's perf leaves out the outermost of the C library's two frames, the one inside clone."""
    *_, entry, outermost = [None, *sample.stack]
    return bool(entry) and entry.symbol == "ThreadJavaMain" and outermost.image.endswith("/libc.so.6")


def check_in_jitagent(host, ws):
    samples = java_samples(exported_samples(host, "--no-inline", *ws.fetch()))
    check_chain(samples)
    print(f"{named_share_of_interpreted(samples):.2%} of interpreted frames are named")
    assert named_share_of_interpreted(samples) >= 0.99
    assert describe(filter(has_wrong_line, samples)) == ""


@pytest.mark.parametrize("version", guest.TREES, ids="jdk{}".format)
def test_every_frame_of_a_known_chain_is_right(guest_with, host, version):
    ws = chain_recorded(guest_with, host, version)
    ws.inject()
    check_chain(java_samples(ws.samples()), reaches_root if version == 17 else reaches_start_thread)
    check_in_jitagent(host, ws)


def test_signed_return_addresses_are_followed(guest_with, host):
    ws = chain_recorded(guest_with, host, 25, "-XX:UseBranchProtection=pac-ret", cpu=guest.SIGNING_CPU)
    check_in_jitagent(host, ws)
    # The JVM drops the flag on a CPU that cannot sign.
    paciaz = bytes.fromhex("1f2303d5")
    assert host.dumps()[0].read_bytes().count(paciaz) > 100


def test_java_without_tables_falls_back_to_frame_pointers(guest_with, host):
    ws = chain_recorded(guest_with, host, 17, "-XX:+PreserveFramePointer", options="unwind=off")
    samples = java_samples(exported_samples(host, "--no-inline", *ws.fetch()))
    whole = [sample for sample in samples if reaches_root(sample)]
    print(f"{len(whole)} of {len(samples)} stacks reach the root")
    # The others interrupt the interpreter, an epilogue or a stub, where x29 cannot be trusted.
    assert len(whole) >= 0.25 * len(samples)
    assert describe(sample for sample in whole if follow_chain(sample) is None) == ""


def test_the_c_example_is_unwound(guest_with, host):
    example = shutil.copytree(machine.SOURCE / "examples/c-jit", host.path / "c-jit")
    host.run(["aarch64-linux-gnu-gcc", "-O2", "-Itree/include", example / "expr_jit.c", "tree/lib/libopagent.a",
              "-o", "expr_jit"])
    ws = guest.GuestWorkspace(guest_with(guest.PLAIN_CPU), 17, host.path)
    # The sum is the one that the x86-64 back end gives.
    assert ws.run(["./expr_jit", "c-jit/sample.expr", 1000]).stdout == "16615469\n"
    ws.record(["./expr_jit", "c-jit/sample.expr", 500_000], "--call-graph", "dwarf,4096")
    ws.inject()
    for samples in ws.samples(), exported_samples(host, *ws.fetch()):
        stacks = [[frame.symbol for frame in s.stack] for s in samples if s.stack and s.stack[0].generated]
        assert len(stacks) >= 50
        assert {(*stack[:2], stack[-1]) for stack in stacks} == {("expression", "main", "_start")}


@pytest.mark.parametrize("how", ["launch", "attach"])
def test_the_tarball_records_a_jvm(guest_with, host, how):
    host.run([machine.jdks()[min(machine.jdks())].javac, "-d", ".", SPINNER])
    ws = guest.GuestWorkspace(guest_with(guest.PLAIN_CPU), 17, host.path)
    java = [ws.java, "-cp", "/mnt", "Spinner"]
    if how == "launch":
        ws.run(["sh", "-c", 'echo 600 | tree/bin/jitagent record -F 499 -o out.folded -o out.html -- "$@"', "sh", *java])
    else:
        ws.run(["sh", "-c", RECORD_RUNNING, "sh", *java])
    ws.fetch()

    rows = [line.rsplit(" ", 1) for line in (host.path / "out.folded").read_text().splitlines()]
    spinning = [(stack.split(";"), int(count)) for stack, count in rows if stack.endswith(SPINNER_STACK[-1])]
    right = sum(count for stack, count in spinning if stack[-len(SPINNER_STACK):] == SPINNER_STACK)
    print(f"{right} of {sum(count for _, count in spinning)} stacks in the loop are right")
    assert right >= max(100, 0.99 * sum(count for _, count in spinning))
    assert "<html" in (host.path / "out.html").read_text()
