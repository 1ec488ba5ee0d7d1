"""`jitagent report` on recordings of real runtimes."""

import re

import pytest

import dotnet
import machine
from needs import require, require_program
from reports import Report, counts_by_perf, counts_by_us
from workspace import Workspace, agent_flag

PROGRAMS = machine.SOURCE / "tests/e2e/programs"
NEST = ("compiled", "first", "second", "third")


def method(name):
    return f"long Nest.{name}(long)"


@pytest.fixture(scope="module")
def java(jdk, compile_java):
    """With -Xbatch, C2's code is there at once, however busy the machine is."""
    return [jdk.java, agent_flag(), "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=100",
            "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Nest*::*",
            "-XX:CompileCommand=dontinline,Nest::compiled", "-XX:CompileCommand=inline,Nest::third",
            "-cp", compile_java("report")]


@pytest.fixture(scope="module")
def nest(tmp_path_factory, working_perf, java):
    ws = Workspace(tmp_path_factory.mktemp("nest"))
    ws.record([*java, "-XX:+PreserveFramePointer", "Nest", 600], "-g")
    return ws


def test_three_levels_of_inlining_count_as_themselves(nest):
    report = Report(nest)
    hottest = report.rows[0]
    assert (hottest["symbol"], hottest["application"], hottest["file"]) == (method("third"), "java", "Nest.java")
    assert re.fullmatch(r"\d+\.jo", hottest["image"])
    assert hottest["inlined_samples"] > 0.9 * hottest["samples"] > 500
    by_total = Report(nest, "--sort", "total")
    totals = [by_total.samples(method(name), "total_samples") for name in NEST]
    assert min(totals) > 0.9 * hottest["samples"]
    assert "no_frame_pointers" not in report.warnings


def test_no_inline_gives_the_samples_to_the_compiled_method(nest):
    inlined = sum(Report(nest).samples(method(name), "inlined_samples") for name in NEST)
    report = Report(nest, "--no-inline")
    assert report.rows[0]["symbol"] == method("compiled")
    assert report.rows[0]["samples"] > 0.95 * inlined
    assert not any(row["total_inlined_samples"] for row in report.rows)


def test_lines_are_those_of_the_work_and_of_each_call(nest):
    source = (PROGRAMS / "report/Nest.java").read_text().splitlines()
    rows = Report(nest, "--by", "line", "--sort", "total").rows
    for name in NEST:
        row = next(row for row in rows if row["symbol"] == method(name))
        assert source[row["line"] - 1].endswith(f"// line: {name}")


def test_lambda_names_are_stable_unless_bodies_are_asked_for(nest):
    def lambdas(*flags):
        rows = Report(nest, "--sort", "total", *flags).rows
        return [row["symbol"] for row in rows if "Nest$$Lambda" in row["symbol"]]

    assert lambdas() == ["long Nest$$Lambda.applyAsLong(long)"]
    assert re.match(r"long Nest\$\$Lambda[$.]\d", lambdas("--bodies")[0])


def test_the_text_has_opreports_columns_and_the_sum(nest):
    lines = nest.run([machine.JITAGENT, "report", "-n", 2]).stdout.splitlines()
    assert re.fullmatch(r"[\d,]+ samples of cpu-clock:u, [\d.]+ s of CPU time", lines[0])
    assert re.split(r"  +", lines[1]) == ["samples", "%", "total", "total %", "image name", "app name", "symbol name"]
    assert re.fullmatch(r"( +\d+ +[\d.]+){2} +\d+\.jo +java +long Nest.third\(long\) \[inlined( 9\d%)?\]", lines[2])
    assert re.fullmatch(r"\.\.\. and [\d,]+ more rows", lines[4])
    assert re.match(r"[\d,]+ samples read = [\d,]+ attributed \+ [\d,]+ unresolved \+ 0 skipped", lines[6])


def test_every_grouping_holds_every_sample(nest):
    for by in ("symbol", "line", "image", "thread", "process"):
        report = Report(nest, "--by", by)
        assert sum(row["samples"] for row in report.rows) == report.diagnosis["read"], by
    busiest = Report(nest, "--by", "thread").rows[0]
    assert Report(nest, "--thread", busiest["tid"]).events[0]["samples"] == busiest["samples"]


def test_counts_equal_those_of_perf_inject_before_and_after_it(nest):
    report = Report(nest, "--no-inline", "--bodies")
    nest.inject()
    ours, perfs = counts_by_us(report), counts_by_perf(nest)
    # perf cannot name a sample that came before its code's load event.
    differences = [abs(ours[name] - count) for name, count in perfs.most_common(10)]
    assert sum(differences) <= report.diagnosis["late"]
    assert Report(nest, "-i", "jit.data").rows == Report(nest).rows

    (dump,) = nest.dumps()
    hidden = dump.rename(dump.with_suffix(".hidden"))
    from_injected_files = Report(nest, "-i", "jit.data").rows[0]
    hidden.rename(dump)
    assert (from_injected_files["symbol"], from_injected_files["samples"]) == perfs.most_common(1)[0]


def test_two_jvms_stay_apart_and_missing_frame_pointers_are_named(perf, java):
    perf.record(["sh", "-c", '"$@" 200 & "$@" 600; wait', "sh", *java, "Nest"], "-g")
    report = Report(perf)
    longer, shorter = (row for row in report.rows if row["symbol"] == method("third"))
    assert {longer["image"], shorter["image"]} == {f"{dump.stem[4:]}.jo" for dump in perf.dumps()}
    assert 2 < longer["samples"] / shorter["samples"] < 4.5
    alone = Report(perf, "--process", shorter["image"].removesuffix(".jo"))
    assert alone.samples(method("third")) == shorter["samples"]
    assert "-XX:+PreserveFramePointer" in report.warnings["no_frame_pointers"]


def test_nodes_dump_resolves_whole_and_torn(perf):
    perf.record([require_program("node"), "--perf-prof", PROGRAMS / "report/spin.js"])
    whole = Report(perf, "--by", "line")
    assert re.fullmatch(r"\w+:hotLoop .*spin\.js:1(:\d+)?", whole.rows[0]["symbol"])
    assert whole.rows[0]["line"] == 2

    (dump,) = perf.path.glob("jit-*.dump")
    dump.write_bytes(dump.read_bytes()[:-9])
    torn = Report(perf, "--by", "line")
    assert f"{dump.name}, offset 0x" in torn.warnings["dump_damaged"]
    assert torn.diagnosis["read"] == whole.diagnosis["read"]
    assert any("hotLoop" in row["symbol"] for row in torn.rows)


def test_dotnets_own_dump_resolves_whole_and_torn(perf):
    sdk = dotnet.find()
    require(sdk, "no .NET SDK is installed")
    app = sdk.compile(perf, [PROGRAMS / "report/Spin.cs"], perf.path / "Spin.dll")
    perf.record([sdk.program, app], env=sdk.env | dotnet.built_in_dump_env(perf.path))
    whole = Report(perf)
    assert whole.rows[0]["symbol"] == "int64 [Spin] Spin::Hot(int64)"
    assert "file_missing" not in whole.warnings

    (dump,) = perf.path.glob("jit-*.dump")
    contents = dump.read_bytes()
    dump.write_bytes(contents[:contents.index(b"Spin::Hot")])
    torn = Report(perf)
    assert "dump_damaged" in torn.warnings
    assert torn.unresolved("not_in_dump") >= whole.rows[0]["samples"]
