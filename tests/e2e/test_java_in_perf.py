"""The main job: perf record, perf inject, and perf shows Java."""

import gzip
import json
import re
from collections import Counter

import pytest

import machine
from agent_support import TOTAL, generated_leaves, line_of, lines_in, named_share, only_dump
from needs import require, require_program
from workspace import Workspace, agent_flag

KEEP_CALLS = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,shop.Prices::total",
              "-XX:CompileCommand=dontinline,shop.Prices::gr*", "-XX:CompileCommand=dontinline,Shop::checkout"]
# JDK 8 records no position for the copies of an unrolled loop.
KEEP_POSITIONS = "-XX:LoopUnrollLimit=0"


@pytest.fixture(scope="module")
def shop(tmp_path_factory, working_perf, each_jdk, compile_java):
    ws = Workspace(tmp_path_factory.mktemp("shop"))
    ws.result = ws.record([each_jdk.java, agent_flag(), "-Xbatch", "-XX:+PreserveFramePointer", *KEEP_CALLS,
                           KEEP_POSITIONS, "-cp", compile_java("agent"), "Shop", 1000], "-g")
    ws.inject()
    return ws


def test_agent_is_silent_and_its_dump_whole(shop):
    assert (shop.result.stdout, shop.result.stderr) == ("done\n", "")
    dump = only_dump(shop)
    assert dump.closed and not dump.duplicates
    assert dump.named("Interpreter") and dump.named("adapters") and dump.named("call_stub")


def test_names_read_as_java(shop):
    samples = shop.samples()
    (first, _), (second, _) = Counter(leaf.symbol for leaf in generated_leaves(samples)).most_common(2)
    assert (first, second) == (TOTAL, "long shop.Prices.größe𝑥(long, int[][])")
    assert named_share(samples) >= 0.999


def test_costly_inlined_callee_owns_its_samples(shop):
    counts = lines_in(shop, TOTAL)
    total = counts.total()
    print(counts)
    assert total > 500
    assert sum(n for line, n in counts.items() if re.fullmatch(r"\w+\.java:[1-9]\d*", line)) >= 0.99 * total
    assert counts[line_of("Tax.java", "costly")] >= 0.9 * total


def test_lines_have_package_paths_and_inline_stacks_are_kept(shop):
    optimised = only_dump(shop).named(TOTAL)[-1]
    assert {file for _, file, _ in optimised.lines} == {"shop/Prices.java", "shop/Tax.java"}
    assert b"long shop.Tax.costly(long)" in optimised.trailer


def test_annotate_shows_instructions_under_their_lines(shop):
    require_program("objdump")
    listing = shop.run([shop.perf, "annotate", "-i", "jit.data", "--stdio", "-l", "--symbol", TOTAL]).stdout
    costly = line_of("Tax.java", "costly")
    assert re.search(rf"shop/{costly}\n( +\d+\.\d+ +:.*\n)*.*(shr|lsr)", listing), listing
    assert re.search(rf"-----\n\n +\d+\.\d+ {costly}\n", listing), "it is not the hottest line"


def test_call_chains_with_frame_pointers(shop):
    stacks = [[frame.symbol for frame in s.stack] for s in shop.samples() if s.stack and s.stack[0].symbol == TOTAL]
    whole = [s for s in stacks if "call_stub" in s and "Interpreter" in s]
    assert len(whole) >= 0.95 * len(stacks)
    assert Counter(stack[1] for stack in whole)["void Shop.checkout()"] >= 0.3 * len(whole)


def test_samply_names_the_methods(shop):
    shop.run([require_program("samply"), "import", "--save-only", "-o", "samply.json.gz", "perf.data"])
    profile = json.loads(gzip.decompress((shop.path / "samply.json.gz").read_bytes()))
    leaves = Counter()
    for thread in profile["threads"]:
        for stack in filter(None, thread["samples"]["stack"]):
            function = thread["frameTable"]["func"][thread["stackTable"]["frame"][stack]]
            leaves[thread["stringArray"][thread["funcTable"]["name"][function]]] += 1
    in_perf = sum(leaf.symbol == TOTAL for leaf in generated_leaves(shop.samples()))
    assert leaves[TOTAL] >= 0.95 * in_perf


def test_nearly_every_sample_of_javac_has_a_name(perf):
    with_sources = [jdk for _, jdk in sorted(machine.jdks().items()) if jdk.version > 8 and jdk.src_zip]
    require(with_sources, "no JDK has its src.zip")
    jdk = with_sources[-1]
    perf.record([jdk.java, agent_flag(), *perf.javac_arguments(jdk)], frequency=4000)
    perf.inject()
    share = named_share(perf.samples())
    print(f"named: {share:.5%}")
    assert share >= 0.9995
