"""The agent in JVMs and namespaces other than the usual ones."""

import pytest

import machine
from agent_support import TOTAL, compile_client, generated_leaves, named_share, only_dump
from needs import require
from workspace import agent_flag


def build_stand_in(ws, jdk, *flags):
    include = jdk.home / "include"
    return compile_client(ws, "stand_in_jvm.c", "-Wno-unused-parameter", "-Wno-missing-field-initializers",
                          "-isystem", include, "-isystem", include / "linux", *flags)


@pytest.mark.parametrize("flags, seeds", [([], [3]), (["-rdynamic"], range(40))], ids=["missing", "nonsense"])
def test_bad_tables_cost_only_what_needs_them(ws, jdk, flags, seeds):
    stand_in = build_stand_in(ws, jdk, *flags)
    for seed in seeds:
        result = ws.run([stand_in, machine.AGENT, "unwind=on", "OpenJDK 64-Bit Server VM", seed])
        assert result.stdout == "done\n" and result.stderr.count("interpreted methods get no names") == 1
        dump = only_dump(ws)
        assert [(load.name, load.tier) for load in dump.loads] == [("void p.C.run()", None)]
        assert dump.methods == [] and dump.closed and not dump.has_loss
        ws.dumps()[0].unlink()


@pytest.mark.parametrize("name", ["Eclipse OpenJ9 VM", "IBM J9 VM", ""])
def test_a_vm_that_is_not_hotspot_gets_names_and_runs_on(ws, jdk, name):
    stand_in = build_stand_in(ws, jdk)
    result = ws.run([stand_in, machine.AGENT, "unwind=on", name])
    assert result.stdout == "done\n" and "is not known to be HotSpot" in result.stderr
    dump = only_dump(ws)
    assert [(load.name, load.lines) for load in dump.loads] == [("void p.C.run()", [])]
    assert dump.shadow_count == 0 and dump.closed
    assert ws.run([stand_in, machine.AGENT, "", name]).stderr == ""


@pytest.mark.parametrize("offset_s", [100_000, -30])
def test_a_dump_from_a_time_namespace_is_on_the_hosts_clock(perf, jdk, compile_java, offset_s):
    unshare = ["unshare", "-r", "--time", "--fork", "--monotonic", offset_s]
    require(perf.run([*unshare, "true"], check=False).returncode == 0, "time namespaces are not allowed here")
    perf.record([*unshare, jdk.java, agent_flag(), "-cp", compile_java("agent"), "Shop", 400])
    perf.inject()
    samples = perf.samples()
    assert named_share(samples) > 0.95 and any(leaf.symbol == TOTAL for leaf in generated_leaves(samples))
    assert TOTAL in perf.run([machine.JITAGENT, "report"]).stdout
