"""The in-process libraries as the loader, C programs and perf see them."""

import re
from collections import defaultdict

import pytest

import machine
from agent_support import compile_client, generated_leaves, in_own_mounts, named_share, only_dump, source_lines
from jitdump import read_dump

RELEASED = ["op_open_agent", "op_close_agent", "op_write_native_code", "op_write_debug_line_info",
            "op_unload_native_code", "op_major_version", "op_minor_version"]
EXTENSIONS = ["op_open_agent_with_options", "op_get_dump_path", "op_move_native_code", "op_write_function",
              "op_unload_native_code_at", "op_report_loss", "op_encode_unwind_table"]
VM_FACTS = ["op_describe_vm", "op_describe_interpreter", "op_write_interpreted_methods", "op_write_thread_name"]
EXPORTS = {
    "libopagent.so.1": {"OPAGENT_1.0", "OPAGENT_EXT_1.0", *(f"{name}@@OPAGENT_1.0" for name in RELEASED),
                        *(f"{name}@@OPAGENT_EXT_1.0" for name in EXTENSIONS),
                        "OPAGENT_EXT_1.1", *(f"{name}@@OPAGENT_EXT_1.1" for name in VM_FACTS)},
    "libjitagent.so": {"Agent_OnLoad", "Agent_OnAttach", "Agent_OnUnload"},
    "libjitagent_clr.so": {"DllGetClassObject"},
}


@pytest.mark.parametrize("name", EXPORTS)
def test_needs_only_libc_and_exports_only_its_api(ws, name):
    library = machine.BUILD / "lib" / name
    symbols = ws.run(["nm", "-D", "--defined-only", "--with-symbol-versions", library]).stdout
    assert {line.split()[-1] for line in symbols.splitlines()} == EXPORTS[name]
    dynamic = ws.run(["readelf", "-d", library]).stdout
    needed = set(re.findall(r"Shared library: \[(.*)\]", dynamic))
    assert {n for n in needed if not n.startswith("ld-")} == {"libc.so.6"}
    if name == "libopagent.so.1":
        assert "Library soname: [libopagent.so.1]" in dynamic


@pytest.mark.parametrize("compiler, flags", [
    ("cc", ["-std=c11"]),
    ("cc", ["-std=c11", "-DEARLIER_CALLS"]),
    ("c++", ["-xc++", "-std=c++11", "-DEARLIER_CALLS"]),
], ids=["opagent.h", "libopagent.h", "libopagent.h in C++"])
def test_racing_threads_killed_keep_their_own_lines(perf, compiler, flags):
    result = perf.record([compile_client(perf, "race.c", *flags, compiler=compiler)], check=False)
    assert result.returncode in (-9, 128 + 9) and result.stdout == ""
    perf.inject()
    lines = defaultdict(set)
    for symbol, line in source_lines(perf):
        if symbol.startswith("function"):
            lines[symbol].add(line)
    assert lines == {f"function{n}": {f"source{n}.c:{10 * n + k}" for k in (1, 2)} for n in range(32)}
    assert named_share(perf.samples()) == 1
    assert len(only_dump(perf).named("function")) == 32


def test_perf_follows_code_through_its_life(perf):
    perf.record([compile_client(perf, "life_cycle.c", "-std=c11")])
    perf.inject()
    samples = perf.samples()
    assert named_share(samples) == 1
    order = [leaf.symbol for leaf in generated_leaves(samples)]
    assert [name for name, before in zip(order, [None, *order]) if name != before] == [
        "copied", "bytes_unknown", "moved", "reported_late", "in_child", "moved", "after_reopening"]
    assert {line for symbol, line in source_lines(perf) if symbol == "moved"} == {"moved.c:5"}
    assert len(perf.dumps()) == 3


def test_host_with_a_fork_handler_and_small_stacks(ws):
    ws.run([compile_client(ws, "demanding_host.c", "-std=c11")], timeout=60)
    children = [dump for dump in map(read_dump, ws.dumps()) if dump.named("child")]
    assert len(children) == 3 and all(dump.named("first") for dump in children)
    (orphan,) = [dump for dump in map(read_dump, ws.dumps()) if dump.named("orphan")]
    assert orphan.has_loss and not orphan.named("first")


def test_noexec_tmp_falls_back_to_another_directory(ws):
    client = compile_client(ws, "life_cycle.c", "-std=c11", "-static")
    # The working directory stays reachable after /tmp is covered.
    script = "mount -t tmpfs -o noexec none /tmp; mount -t tmpfs none /var/tmp"
    result = in_own_mounts(ws, script, "sh", "-c", f"./{client.name} && find /tmp /var/tmp -mindepth 1",
                           env={"JITDUMPDIR": ""})
    assert result.returncode == 0, result.stderr
    assert len(re.findall(r"^/var/tmp/jitted-\d+-\w+/jit-\d+.dump$", result.stdout, re.M)) == 3
    assert not re.search("^/tmp", result.stdout, re.M)


def test_oprofile_format_goes_where_opjitconv_looks(ws):
    client = compile_client(ws, "life_cycle.c", "-std=c11", "-static")
    listing = "stat -c '%a %n' /tmp/.oprofile/jitdump /tmp/.oprofile/jitdump/*"
    env = {"JITDUMPDIR": "", "OPAGENT_FORMAT": "oprofile"}
    result = in_own_mounts(ws, "mount -t tmpfs none /tmp", "sh", "-c", f"./{client.name} && {listing}", env=env)
    assert re.fullmatch(r"1777 /tmp/.oprofile/jitdump\n(600 /tmp/.oprofile/jitdump/\d+.dump\n){2}", result.stdout)

    planted = "mount -t tmpfs none /tmp; mkdir /tmp/victim; ln -s victim /tmp/.oprofile"
    result = in_own_mounts(ws, planted, "sh", "-c", f"./{client.name} || ls -A /tmp/victim", env=env)
    assert result.stdout == "" and "client: Not a directory" in result.stderr
