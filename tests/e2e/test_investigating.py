"""tree, annotate and diff on a program whose shares are known."""

import collections
import json
import re

import pytest

from machine import JITAGENT, SOURCE
from reports import Report
from terminal import on_terminal, widest_line, without_colour
from workspace import Workspace, agent_flag

SOURCES = SOURCE / "tests/e2e/programs/investigate"
PRICE, PACK, STEP = "void Orders.price(int)", "void Orders.pack(int)", "long Orders.step(long)"


@pytest.fixture(scope="module")
def orders(tmp_path_factory, working_perf, jdk, compile_java):
    """perf.data has 100,000 steps a round. In slower.data, packing adds a tenth to that."""
    ws = Workspace(tmp_path_factory.mktemp("orders"))
    java = [jdk.java, agent_flag(), "-XX:+PreserveFramePointer", "-Xbatch", "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=dontinline,Orders::p*", "-cp", compile_java("investigate"), "Orders", 8000]
    ws.record([*java, 40_000], "-g", frequency=8000)
    ws.record([*java, 50_000], "-g", frequency=8000, output="slower.data")
    return ws


def as_json(ws, *arguments):
    return json.loads(ws.run([JITAGENT, *arguments, "--json"]).stdout)


def shares(node, branches):
    return {branch["symbol"]: branch["total_samples"] / node["total_samples"] for branch in node[branches]}


def test_callers_and_callees_have_their_true_shares(orders):
    (price,) = as_json(orders, "tree", "--callers", "price")["roots"]
    assert price["total_samples"] == Report(orders).samples(PRICE, "total_samples")
    callers = shares(price, "callers")
    assert callers["void Orders.retail()"] == pytest.approx(0.75, abs=0.05)
    assert callers["void Orders.wholesale()"] == pytest.approx(0.25, abs=0.05)

    (retail,) = as_json(orders, "tree", "--callees", "Orders::retail")["roots"]
    assert shares(retail, "callees")[PRICE] > 0.95


def test_the_whole_tree_holds_every_sample_once(orders):
    tree = as_json(orders, "tree", "--threshold", "0")
    own = collections.Counter()
    pending = list(tree["roots"])
    while pending:
        node = pending.pop()
        assert node["total_samples"] == node["samples"] + sum(callee["total_samples"] for callee in node["callees"])
        own[node["symbol"]] += node["samples"]
        pending += node["callees"]
    assert own.total() == tree["samples"] and own[PACK] == Report(orders).samples(PACK)


def test_tiers_add_up_to_all_samples(orders):
    report = Report(orders, "--by", "tier")
    assert sum(row["samples"] for row in report.rows) == report.events[0]["samples"]
    assert report.rows[0]["tier"].startswith(("C2", "compiled")) and "native" in [row["tier"] for row in report.rows]


def test_annotate_finds_a_method_that_exists_only_inlined(orders):
    region = as_json(orders, "annotate", "step", "--source-path", SOURCES)["regions"][0]
    assert region["symbol"] == PRICE and region["percent"] > 35 and region["loops"]
    multiply = next(row for row in region["instructions"] if row["mnemonic"] in ("imul", "mul") and row["source"][1:])
    assert [(level["symbol"], level["line"]) for level in multiply["source"]] == [(PRICE, 13), (STEP, 7)]
    assert multiply["source"][1]["text"].startswith("return (x ^")

    text = orders.run([JITAGENT, "annotate", "step", "perf.data", "--source-path", SOURCES]).stdout
    assert re.search(r"; Orders.price:13 > Orders.step \(Orders.java:7\)  return \(x \^", text)
    assert re.search(r"\d% \|+ +\+[0-9a-f]+  ", text)


def test_annotate_names_the_targets_of_calls(orders):
    regions = as_json(orders, "annotate", "--whole", "-n", "0", "--threshold", "0")["regions"]
    for generated in (True, False):
        calls = [row for region in regions if region["image"].endswith(".jo") == generated
                 for row in region["instructions"] if row["mnemonic"] in ("call", "bl") and row["operands"][:2] == "0x"]
        assert calls and sum("target" in call for call in calls) > 0.9 * len(calls)


def test_annotate_counts_each_address_as_perf_does(orders):
    orders.inject()
    for method in (PRICE, PACK):
        listing = orders.run([orders.perf, "annotate", "-i", "jit.data", "--stdio", "-n", "--no-source", "-s", method])
        theirs = []
        for body in listing.stdout.split("Source code & Disassembly")[1:]:
            lines = [(int(count), int(at, 16)) for count, at in re.findall(r"(?m)^ +(\d+) +: +([0-9a-f]+): ", body)]
            theirs.append([(at - lines[0][1], count) for count, at in lines if count])
        regions = as_json(orders, "annotate", method, "--whole", "-n", "0", "--threshold", "0")["regions"]
        ours = [[(row["offset"], row["samples"]) for row in region["instructions"] if row["samples"]]
                for region in regions]
        assert ours[0] and ours[0] == max(theirs, key=lambda body: sum(count for _, count in body))


def test_annotate_decodes_all_that_was_sampled_in_javac(perf, jdk):
    (perf.path / "Small.java").write_text("class Small { Object o = java.util.stream.Stream.of(1).map(x -> x); }")
    perf.record([jdk.javac, "-J" + agent_flag(), "Small.java"], frequency=8000)
    listing = as_json(perf, "annotate", "-n", "0", "--threshold", "0")
    sampled = [(region["image"], row) for region in listing["regions"] for row in region["instructions"]
               if row["samples"]]
    assert sum(image.endswith(".jo") for image, _ in sampled) > 50
    assert [row for _, row in sampled if row["mnemonic"] is None] == []
    elsewhere = listing["interpreted_samples"] + listing["samples_without_code"]
    assert sum(row["samples"] for _, row in sampled) + elsewhere == listing["samples"]


@pytest.mark.parametrize("arguments, message", [
    (["annotate", "Orders.p"], r"matches 2 functions\n.*\n +[\d,]+  void Orders.price\(int\)\n.*Orders.pack"),
    (["tree", "--callers", "absent"], "no sampled function matches 'absent'"),
    (["annotate", "JavaMain", "--include", "Orders.price"], "no sample fell in the code of JavaMain itself"),
])
def test_a_method_that_cannot_be_shown_is_explained(orders, arguments, message):
    result = orders.run([JITAGENT, *arguments], check=False)
    assert result.returncode == 1 and re.search(message, result.stderr)


def test_diff_finds_a_planted_regression(orders):
    own = ["--include", "Orders.p", "--no-inline", "--own-code"]
    comparison = as_json(orders, "diff", "perf.data", "slower.data", *own)
    slower = [row["symbol"] for row in comparison["functions"] if row["self"]["verdict"] == "slower"]
    assert slower == [PACK]

    check = [JITAGENT, "diff", "--by", "share", *own, "--fail-above", "2%"]
    result = orders.run([*check, "perf.data", "slower.data", "-o", "DIFF.HTML"], check=False)
    assert result.returncode == 3 and f"self cost of {PACK}" in result.stderr
    assert re.search(rf"slower +{re.escape(PACK)}", result.stdout)
    assert (orders.path / "DIFF.HTML").read_text().startswith("<!doctype html>")
    orders.run([*check, "perf.data", "perf.data"])


def test_names_match_between_a_recording_and_its_exports(orders):
    for name in ("saved.pb.gz", "saved.folded"):
        orders.run([JITAGENT, "export", "-o", name])
        for row in as_json(orders, "diff", "perf.data", "vs", name, name)["functions"]:
            assert row["total"]["after_samples"] == 2 * row["total"]["before_samples"], row["symbol"]


@pytest.mark.parametrize("columns", [60, 80, 160])
@pytest.mark.parametrize("command", [
    ["report"], ["report", "--by", "line"], ["report", "--by", "thread"], ["tree", "--threshold", "0.05"],
    ["tree", "--callers", "price"], ["annotate", "--source-path", SOURCES], ["diff", "perf.data", "slower.data"],
], ids=lambda command: "-".join(map(str, command[:2])))
def test_output_fits_the_terminal(orders, command, columns):
    text = on_terminal(orders, [JITAGENT, *command], columns)
    assert widest_line(text) <= columns and "\x1b[" in text
    assert on_terminal(orders, [JITAGENT, *command], columns, NO_COLOR="1") == without_colour(text)
    assert on_terminal(orders, [JITAGENT, *command], columns, LC_ALL="C").isascii()


def test_the_report_on_a_terminal_puts_short_names_first_and_repeats_nothing(orders):
    _, _, titles, *rows = on_terminal(orders, [JITAGENT, "report"], 160, NO_COLOR="1").splitlines()
    assert "In every row shown: program java" in rows and "program" not in titles
    assert any(re.search(r"  Orders\.pack .* void Orders\.pack\(int\)$", row) for row in rows)
