"""Stacks that the guest's own perf has recorded."""

import shutil

import pytest

import guest
import machine
from chain import check_chain, describe, follow_chain, has_wrong_line, named_share_of_interpreted
from exported import exported_samples
from stacks import reaches_root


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
