"""The exact behaviour of tree and diff, on folded stacks."""

import collections
import json
import random

import pytest

from machine import JITAGENT
from terminal import on_terminal, widest_line

RECURSIVE = """\
main;walk;walk;walk;leaf 40
main;walk;visit;walk;leaf 20
main;walk 10
main;other;leaf 29
main;rare 1
"""


def tree(ws, content, *flags, check=True):
    (ws.path / "in.folded").write_text(content)
    return ws.run([JITAGENT, "tree", "in.folded", *flags], check=check)


def rows(result):
    return result.stdout.split("\n\n")[1].splitlines()


def test_the_tree_joins_direct_recursion_and_hides_small_branches(ws):
    result = tree(ws, RECURSIVE, "--threshold", "2%")
    assert rows(result) == [
        " total   self  function",
        "100.0%         main",
        " 70.0%  10.0%  |- walk",
        " 40.0%  40.0%  |  |- leaf",
        " 20.0%         |  `- visit",
        " 20.0%         |     `- walk",
        " 20.0%  20.0%  |        `- leaf",
        " 29.0%         `- other",
        " 29.0%  29.0%     `- leaf"]
    assert "below 2% are hidden" in result.stdout


def test_callers_count_each_sample_once(ws):
    assert rows(tree(ws, RECURSIVE, "--callers", "walk", "--depth", "2")) == [
        " share  of all  function",
        "100.0%   70.0%  walk",
        " 71.4%   50.0%  |- main",
        " 28.6%   20.0%  `- visit",
        " 28.6%   20.0%     `- walk"]


def test_a_very_deep_stack_with_wide_names_fits(ws):
    stack = [f"関数{level}" * 9 for level in range(60)]
    branching = "".join(f"{';'.join(stack[:level])};side 5\n" for level in range(1, 60))
    tree(ws, branching + ";".join(f"f{level}" for level in range(100_000)) + " 9\n", "--json")
    (ws.path / "in.folded").write_text(branching)
    for command in ("tree", "report"):
        assert widest_line(on_terminal(ws, [JITAGENT, command, "in.folded"], 70)) <= 70


@pytest.mark.parametrize("part, found", [
    ("get", "int a.Map.get(int)"),
    ("a/Map.get", "int a.Map.get(int)"),
    ("Map#getAll", "int a.Map.getAll()"),
    ("GETALL", "int a.Map.getAll()"),
    ("put(long", "void a.Map.put(long)"),
    ("Map.put(Key)", "void a.Map.put(a.Key)"),
    ("put", None),
    ("Map.g", None),
])
def test_a_method_is_found_by_any_part_that_is_its_own(ws, part, found):
    names = ["int a.Map.get(int)", "int a.Map.getAll()", "void a.Map.put(long)", "void a.Map.put(a.Key)"]
    result = tree(ws, "".join(f"{name} 1\n" for name in names), "--callers", part, check=False)
    assert f"Callers of {found}\n" in result.stdout if found else "matches 2 functions" in result.stderr


def diff(ws, before, after, *flags):
    for name, counts in (("before", before), ("after", after)):
        (ws.path / name).write_text("".join(f"main;{function} {count}\n" for function, count in counts.items()))
    result = ws.run([JITAGENT, "diff", "before", "after", "--json", *flags], check=False)
    verdicts = {row["symbol"]: row["self"]["verdict"] for row in json.loads(result.stdout)["functions"]}
    del verdicts["main"]
    return result.returncode, verdicts


@pytest.mark.parametrize("after, flags, status, verdicts", [
    ({"a": 6000, "b": 5000}, [], 3, ["slower", "share only"]),
    ({"a": 6000, "b": 5000}, ["--fail-above", "11"], 0, ["slower", "share only"]),
    ({"a": 5100, "b": 4900}, [], 0, ["noise", "noise"]),
    ({"a": 1000, "b": 5000}, [], 0, ["faster", "share only"]),
    ({"b": 5000, "c": 5000}, [], 3, ["faster", "noise", "slower"]),
    ({"a": 7500, "b": 7500}, [], 3, ["time only", "time only"]),
    ({"a": 7500, "b": 7500}, ["--by", "time"], 3, ["slower", "slower"]),
    ({"a": 7500, "b": 7500}, ["--by", "share"], 0, ["noise", "noise"]),
    ({"a": 1200, "b": 800}, ["--by", "share"], 3, ["slower", "faster"]),
])
def test_verdicts(ws, after, flags, status, verdicts):
    result = diff(ws, {"a": 5000, "b": 5000}, after, "--fail-above", "1", *flags)
    assert result == (status, dict(zip("abc", verdicts)))


def test_a_small_change_is_tolerated_however_sure_it_is(ws):
    before, after = {"a": 2000, "b": 198_000}, {"a": 3800, "b": 198_000}
    assert diff(ws, before, after)[1]["a"] == "noise"
    assert diff(ws, before, after, "--tolerance", "0.5%")[1]["a"] == "slower"


@pytest.mark.parametrize("measure, second_size", [("share", 20_000), ("share", 2_000), ("time", 20_000)])
def test_noise_alone_is_seldom_flagged_among_many_functions(ws, measure, second_size):
    draw = random.Random(1).choices
    functions = [f"f{rank}" for rank in range(1, 500)]
    weights = [1 / rank for rank in range(1, 500)]
    flagged = 0
    for _ in range(20):
        before, after = (collections.Counter(draw(functions, weights, k=size)) for size in (20_000, second_size))
        flagged += set(diff(ws, before, after, "--by", measure, "--tolerance", "0")[1].values()) != {"noise"}
    assert flagged <= 1


@pytest.mark.parametrize("files", [["a"], ["a", "b", "c"], ["a", "vs"], ["vs", "a", "b"]])
def test_diff_needs_two_sides(ws, files):
    result = ws.run([JITAGENT, "diff", *files], check=False)
    assert result.returncode == 2 and "name two profiles" in result.stderr
