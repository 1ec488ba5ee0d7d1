"""The .NET agent in the real runtime, under real perf."""

import collections
import gzip
import json
import re
import shutil
import time

import pytest

import dotnet
import machine
from needs import require
from workspace import Workspace

SOURCE = machine.SOURCE / "tests/e2e/programs/dotnet/App.cs"
HOT = "long Shop.Work.Hot(long)"
KINDS = {
    "generic": "long Shop.Cart<byte>.Line<int>.Total<double>(byte, System.Collections.Generic.List<int>, double[], long)",
    "async": "void Shop.Work.<SumAsync>d__2.MoveNext()",
    "dynamic": "long DynamicClass.CountDown(long, System.Collections.Generic.List<int>)",
}
# The analyzer and a runtime of its own would have to be downloaded.
SINGLE_FILE = ["--use-current-runtime", "--no-self-contained", "-p:UseAppHost=true", "-p:PublishSingleFile=true",
               "-p:EnableSingleFileAnalyzer=false"]
OTHER_PROFILER = {
    "CORECLR_ENABLE_PROFILING": "1",
    "CORECLR_PROFILER": "{11111111-2222-3333-4444-555555555555}",
    "CORECLR_PROFILER_PATH": str(machine.BUILD / "tests/libother_profiler.so"),
}


@pytest.fixture(scope="module")
def sdk():
    require(dotnet.find(), "no .NET SDK is installed")
    return dotnet.find()


@pytest.fixture(scope="module")
def app(sdk, tmp_path_factory):
    scratch = Workspace(tmp_path_factory.mktemp("dotnet"))
    (scratch.path / "app").mkdir()
    return sdk.compile(scratch, [SOURCE], scratch.path / "app/App.dll")


@pytest.fixture
def own_app(ws, app):
    """A copy that the test may damage."""
    return shutil.copytree(app.parent, ws.path / "app") / app.name


def marked_line(mark):
    lines = SOURCE.read_text(encoding="utf-8").splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// mark: {mark}"))


def functions_in(ws, dump, *flags):
    return json.loads(ws.run([machine.JITAGENT, "inspect", "--json", *(flags or ["--functions"]), dump]).stdout)["functions"]


def lines_of(ws, name):
    (dump,) = ws.dumps()
    bodies = functions_in(ws, dump, "--show", name)
    return {(line["file"], line["line"]) for body in bodies for line in body["lines"]}


def hottest_lines(ws):
    """The line with the most samples in each body of code, by perf's image for it."""
    images = {sample.stack[0].image for sample in ws.samples() if sample.stack[0].symbol == HOT}
    names = ",".join(image.rsplit("/", 1)[1] for image in images)
    report = ws.run([ws.perf, "report", "-i", "jit.data", "--stdio", "-q", "--dsos", names, "--sort", "dso,srcline"])
    hottest = {}
    for _, image, line in map(str.split, filter(None, report.stdout.splitlines())):
        hottest.setdefault(image, line)
    return hottest


def test_perf_names_every_tier_and_its_hot_line(perf, sdk, app):
    # The runtime's map says which body is which tier. It lies where perf does not look.
    labels = {"DOTNET_PerfMapEnabled": "3", "DOTNET_PerfMapJitDumpPath": str(perf.path)}
    result = perf.record([sdk.program, app, "tiers"], env=sdk.env | dotnet.agent_env() | labels)
    assert result.stdout + result.stderr == ""
    perf.inject()

    (perf_map,) = perf.path.glob("perf-*.map")
    bodies = re.findall(r"^(?:0x)?(\w+) (\w+) .*Work::Hot\(.*\[(\w+)\]$", perf_map.read_text(), re.MULTILINE)
    images = collections.defaultdict(collections.Counter)
    for leaf in (sample.stack[0] for sample in perf.samples()):
        for start, size, tier in bodies:
            if 0 <= leaf.address - int(start, 16) < int(size, 16):
                assert leaf.symbol == HOT
                images[tier][leaf.image.rsplit("/", 1)[1]] += 1

    hottest = hottest_lines(perf)
    for tier in ("QuickJitted", "OptimizedTier1OSR", "OptimizedTier1"):
        assert images[tier], f"no sample fell in {tier} code: {dict(images)}"
        assert hottest[images[tier].most_common(1)[0][0]] == f"App.cs:{marked_line('hot')}", tier


def test_perf_names_every_kind_of_method_with_its_callers(perf, sdk, app):
    perf.record([sdk.program, app, "kinds"], "-g", env=sdk.env | dotnet.agent_env())
    perf.inject()
    stacks = [sample.stack for sample in perf.samples() if sample.stack]
    leaves = collections.Counter(stack[0].symbol for stack in stacks)
    for kind, name in KINDS.items():
        assert leaves[name] >= 50, kind

    generic = [[frame.symbol for frame in stack] for stack in stacks if stack[0].symbol == KINDS["generic"]]
    assert sum("void Shop.App.Main(string[])" in stack for stack in generic) >= 0.9 * len(generic)

    # Precompiled code runs inside the mapping of its assembly, which is all that perf would show.
    assert any(stack[0].symbol.startswith("void System.Numerics.BigIntegerCalculator.") for stack in stacks)
    in_assemblies = [stack[0] for stack in stacks if stack[0].image.endswith(".dll")]
    assert len(in_assemblies) <= 0.01 * len(stacks)


def test_extents_equal_those_in_the_runtimes_own_dump_while_it_runs(ws, sdk, app):
    env = sdk.env | dotnet.agent_env() | dotnet.built_in_dump_env(ws.path)
    with ws.start([sdk.program, app, "names", "kinds", "churn", "idle"], env) as process:
        for line in process.stdout:
            if line == "idle\n":
                break
        # The last precompiled method is followed by no callback, and by no shutdown.
        deadline = time.monotonic() + 30
        while True:
            dumps = [functions_in(ws, dump) for dump in (*ws.dumps(), ws.path / f"jit-{process.pid}.dump")]
            # In .NET 8 the runtime's dump cannot be had without its stubs.
            methods = ([f for f in dump if not re.match(r"stub<\d+>", f["name"])] for dump in dumps)
            ours, theirs = (collections.Counter((f["address"], f["size"]) for f in dump) for dump in methods)
            asleep = any("Sleep(valuetype System.TimeSpan)" in function["name"] for function in dumps[1])
            if (asleep and ours == theirs) or time.monotonic() > deadline:
                break
            time.sleep(0.05)
    assert asleep and len(theirs) > 500
    assert ours == theirs
    assert [f["name"] for f in dumps[0] if re.search(r"[?!`]", f["name"])] == []
    ws.run([machine.JITAGENT, "inspect", "--check", *ws.dumps()])


def test_names_read_as_csharp(ws, sdk, app):
    ws.run([sdk.program, app, "names"], sdk.env | dotnet.agent_env())
    pair = "System.Collections.Generic.KeyValuePair<int, System.ValueTuple<byte, System.__Canon>>"
    assert {function["name"] for function in functions_in(ws, *ws.dumps())} >= {
        "void Shop.Größe..ctor(System.Environment.SpecialFolder)",
        "decimal Shop.Größe.测量(ref int, ref string, byte*, int[][,], System.Nullable<int>, delegate*<int, void>)",
        f"void Shop.Größe.Take<{pair}>({pair})",
        "void Made.Outer.Inner.Run(System.Environment.SpecialFolder, System.Collections.Generic.List<int>)",
        "System.Reflection.Emit.ModuleBuilder System.Reflection.Emit.AssemblyBuilder.DefineDynamicModule(string)",
    }


def test_reused_addresses_never_keep_an_unloaded_name(perf, sdk, app):
    result = perf.record([sdk.program, app, "churn"], env=sdk.env | dotnet.agent_env())
    perf.inject()
    churned = re.compile(r"long (?:DynamicClass\.(Phase\d+)|Shop\.Plugin\.(Even|Odd))\(")
    phases = [(name, int(start) / 1e9, int(end) / 1e9) for name, start, end in map(str.split, result.stdout.splitlines())]
    sampled = set()
    for sample in perf.samples():
        if match := churned.match(sample.stack[0].symbol):
            (phase,) = (phase for phase in phases if phase[1] <= sample.time <= phase[2])
            assert phase[0] == (match[1] or match[2])
            sampled.add(phase)
    assert len(sampled) >= 0.9 * len(phases)

    functions = functions_in(perf, *perf.dumps())
    for family in ("DynamicClass.Phase", "Shop.Plugin.Even(", "List<Shop.Plugin.Item>."):
        bodies = [function for function in functions if family in function["name"]]
        assert sum("unload_time" in body for body in bodies) >= len(bodies) / 2 > 0, family
    dynamic = [function["address"] for function in functions if "DynamicClass.Phase" in function["name"]]
    assert len(set(dynamic)) < len(dynamic), "no address was reused"


def test_generic_code_over_a_plugins_type_goes_without_the_il_map_that_an_unload_frees(ws, sdk, app):
    ws.run([sdk.program, app, "borrow", "once"], sdk.env | dotnet.agent_env())
    for name in ("Größe.Take<Shop.Plugin.Item>(", ".Total<int>("):
        (body,) = functions_in(ws, *ws.dumps(), "--show", name)
        assert body["lines"] == []
    assert lines_of(ws, HOT)


def test_a_recording_that_starts_late_names_code_from_before_it(perf, sdk, app):
    with perf.start([sdk.program, app, "spin"], sdk.env | dotnet.agent_env()) as process:
        assert process.stdout.readline() == "warm\n"
        perf.record(["sleep", "0.5"], "-p", process.pid)
    perf.inject()
    leaves = [sample.stack[0].symbol for sample in perf.samples()]
    assert leaves.count(HOT) > 0.5 * len(leaves)


def test_the_runtime_compiles_the_same_code_with_and_without_the_agent(ws, sdk, app):
    def compiled(name, env):
        directory = ws.path / name
        directory.mkdir()
        env = sdk.env | env | dotnet.built_in_dump_env(directory) | {"DOTNET_TieredCompilation": "0"}
        ws.run([sdk.program, app, "once", "names"], env)
        return {function["name"] for function in functions_in(ws, *directory.glob("*.dump"))}

    # Had inlining or precompiled code been turned off, there would be more methods.
    assert compiled("with", dotnet.agent_env()) == compiled("without", {})


@pytest.mark.parametrize("fault, message", [("missing", None), ("stale", "another build"), ("cut", "is damaged")])
def test_a_bad_pdb_costs_only_the_lines(ws, sdk, own_app, fault, message):
    pdb = own_app.with_suffix(".pdb")
    contents = bytearray(pdb.read_bytes())
    pdb.unlink()
    if fault == "stale":
        name = contents.index(b"#Pdb")
        contents[int.from_bytes(contents[name - 8 : name - 4], "little")] ^= 1
        pdb.write_bytes(contents)
    elif fault == "cut":
        pdb.write_bytes(contents[:1000])
    result = ws.run([sdk.program, own_app, "once"], sdk.env | dotnet.agent_env("verbose"))
    assert result.stdout == "17\n"
    assert message in result.stderr if message else "lines" not in result.stderr
    assert lines_of(ws, HOT) == set()


def test_a_pdb_that_is_truncated_in_mid_run_harms_nothing(ws, sdk, own_app):
    ws.run([sdk.program, own_app, "truncate-pdb", "once"], sdk.env | dotnet.agent_env())
    assert own_app.with_suffix(".pdb").stat().st_size == 0
    assert (str(SOURCE), marked_line("hot")) in lines_of(ws, HOT)


def test_lines_can_be_turned_off(ws, sdk, app):
    ws.run([sdk.program, app, "once"], sdk.env | dotnet.agent_env(" Lines = off,"))
    assert lines_of(ws, HOT) == set()


@pytest.mark.parametrize(
    "env, message",
    [
        ({"JITAGENT_OPTIONS": "line=off"}, "did you mean 'lines'?"),
        ({"JITAGENT_OPTIONS": "dir=absent/folder"}, "cannot create a dump in absent/folder"),
        ({"JITAGENT_OPTIONS": "max-size=8k"}, "raise max-size="),
        ({"CORECLR_PROFILER": OTHER_PROFILER["CORECLR_PROFILER"]}, f"needs CORECLR_PROFILER={dotnet.PROFILER_ID}"),
    ],
)
def test_a_fault_gets_one_message_and_the_application_runs_on(ws, sdk, app, env, message):
    result = ws.run([sdk.program, app, "once"], sdk.env | dotnet.agent_env() | env)
    assert result.stdout == "17\n"
    (line,) = result.stderr.splitlines()
    assert message in line


def test_exits_amid_compilation_and_unloading_are_clean(ws, sdk, app):
    for _ in range(10):
        result = ws.run([sdk.program, app, "exit"], sdk.env | dotnet.agent_env(), check=False, timeout=60)
        assert (result.returncode, result.stderr) == (7, "")
    assert len(ws.dumps()) == 10
    for dump in ws.dumps():
        ws.run([machine.JITAGENT, "inspect", "--check", dump])


@pytest.mark.parametrize("single_file", [False, True], ids=["assembly", "single file"])
def test_the_example_builds_offline_and_gets_lines(ws, sdk, single_file):
    project = shutil.copytree(machine.SOURCE / "examples/csharp", ws.path / "csharp")
    build = ["publish", *SINGLE_FILE] if single_file else ["build"]
    ws.run([sdk.program, *build, project, "-c", "Release", "-o", "out", "--disable-build-servers"], sdk.env)
    program = [ws.path / "out/Primes"] if single_file else [sdk.program, "out/Primes.dll"]
    result = ws.run([*program, "1000"], sdk.env | dotnet.agent_env())
    assert result.stdout.startswith("168 primes below 1000")
    assert {file for file, _ in lines_of(ws, "bool Example.Primes.IsPrime(int)")} == {str(project / "Primes.cs")}


@pytest.mark.parametrize("other", [{}, OTHER_PROFILER], ids=["alone", "beside another profiler"])
def test_jitagent_records_dotnet_and_exports_it_to_firefox(perf, sdk, app, other):
    record = [machine.JITAGENT, "record", "-o", "profile.json.gz", "--"]
    result = perf.run([*record, sdk.program, app, "kinds", "tiers"], sdk.env | other)
    assert ("the other profiler runs" in result.stderr) == bool(other)
    profile = json.loads(gzip.decompress((perf.path / "profile.json.gz").read_bytes()))
    shared = profile["shared"]
    frames = shared["frameTable"]
    leaves = collections.Counter()
    for thread in profile["threads"]:
        for stack in filter(lambda stack: stack is not None, thread["samples"]["stack"]):
            frame = shared["stackTable"]["frame"][stack]
            leaves[shared["stringArray"][shared["funcTable"]["name"][frames["func"][frame]]], frames["line"][frame]] += 1

    names = {name for name, _ in leaves}
    assert names >= {HOT, *KINDS.values()}
    assert any(name.startswith("void System.Numerics.BigIntegerCalculator.") for name in names)
    for name, mark in ((HOT, "hot"), (KINDS["async"], "async")):
        assert max((leaf for leaf in leaves if leaf[0] == name), key=leaves.get) == (name, marked_line(mark))


def test_jitagent_falls_back_to_the_runtimes_dump_where_profilers_are_forbidden(perf, sdk, app):
    env = sdk.env | {"DOTNET_EnableDiagnostics": "0"}
    result = perf.run([machine.JITAGENT, "record", "-o", "out.folded", "--", sdk.program, app, "tiers"], env)
    assert "DOTNET_EnableDiagnostics=0" in result.stderr
    assert "[App] " in (perf.path / "out.folded").read_text()


def test_jitagent_records_a_running_process_that_has_the_agent(perf, sdk, app):
    with perf.start([sdk.program, app, "spin"], sdk.env | dotnet.agent_env()) as process:
        assert process.stdout.readline() == "warm\n"
        assert HOT in perf.run([machine.JITAGENT, "record", "-p", process.pid, "-d", "0.5"]).stderr
        assert "cannot attach" in perf.run([machine.JITAGENT, "attach", process.pid], check=False).stderr
