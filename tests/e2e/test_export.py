"""jitagent export, on a real recording and with each format's real reader."""

import collections
import contextlib
import gzip
import http.server
import json
import os
import re
import subprocess
import tempfile
import threading
import time
from types import SimpleNamespace

import pytest

import machine
from export_support import (BROWSER_TOOLS, HOSTILE_NAME, HOSTILE_THREAD, LOOP, PRICE, SHOP_FLAGS, SOURCES, TAX, export,
                            folded_counts, line_of, plant_hostile_name, record_evenly, require_node)
from needs import require_program
from workspace import Workspace, agent_flag


@pytest.fixture(scope="module")
def shop(tmp_path_factory, working_perf, jdk, compile_java):
    """A recording, with what `jitagent report` makes of it."""
    ws = Workspace(tmp_path_factory.mktemp("shop"))
    record_evenly(ws, [jdk.java, agent_flag(), *SHOP_FLAGS, "-cp", compile_java("export"), "shop.Shop"], 1_000_000)
    plant_hostile_name(ws)

    def report(*arguments):
        return json.loads(ws.run([machine.JITAGENT, "report", "--json", "--sort", "total", *arguments]).stdout)["events"][0]

    whole = report()
    rows = {row["symbol"]: row for row in whole["rows"]}
    assert rows[TAX]["samples"] > 50 and rows[HOSTILE_NAME]["samples"] > 50
    return SimpleNamespace(ws=ws, samples=whole["samples"], rows=rows, till_samples=report("--thread", "till")["samples"])


@pytest.fixture(scope="module")
def firefox(shop):
    export(shop.ws, "-o", "shop.json.gz", "--source-path", SOURCES)
    return json.loads(gzip.decompress((shop.ws.path / "shop.json.gz").read_bytes()))


def test_folded_stacks_start_at_the_root_and_hold_inlined_methods(shop):
    counts = folded_counts(export(shop.ws, "--format", "folded").stdout)
    assert sum(counts.values()) == shop.samples
    assert sum(count for stack, count in counts.items() if stack[-1] == TAX) == shop.rows[TAX]["samples"]
    hottest = max((stack for stack in counts if stack[-1] == TAX), key=counts.get)
    assert hottest[-3:] == (LOOP, PRICE, TAX) and "call_stub" in hottest


def test_filters_and_options_reach_the_export(shop):
    arguments = ["--format", "folded", "--thread", "till", "--no-inline", "--thread-frames", "--annotate"]
    counts = folded_counts(export(shop.ws, *arguments).stdout)
    assert sum(counts.values()) == shop.till_samples
    assert {stack[:2] for stack in counts} == {("java", "till")}
    assert max(counts, key=counts.get)[-1] == LOOP + "_[j]"


def protobuf_fields(data):
    """Yields a message's (field number, value) pairs."""
    at = 0

    def varint():
        nonlocal at
        end = next(index for index in range(at, len(data)) if data[index] < 0x80) + 1
        value = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[at:end]))
        at = end
        return value

    while at < len(data):
        key, value = varint(), varint()
        if key & 7 == 2:
            value, at = data[at : at + value], at + value
        yield key >> 3, value


def test_pprof_counts_the_same_samples(shop):
    export(shop.ws, "-o", "shop.pb.gz")
    fields = protobuf_fields(gzip.decompress((shop.ws.path / "shop.pb.gz").read_bytes()))
    packed_values = [dict(protobuf_fields(sample))[2] for number, sample in fields if number == 2]
    # A field key in front lets the first of the packed values be read as a field.
    assert sum(next(protobuf_fields(b"\x08" + values))[1] for values in packed_values) == shop.samples


def test_every_firefox_index_is_in_range(shop, firefox):
    shared, threads = firefox["shared"], firefox["threads"]
    tables = {name: table for name, table in shared.items() if name != "stringArray"}
    sizes = {name: table["length"] for name, table in tables.items()}
    sizes |= {"string": len(shared["stringArray"]), "lib": len(firefox["libs"]), "thread": len(threads)}
    sizes["category"] = len(firefox["meta"]["categories"])

    def check(indexes, target, *none):
        assert [index for index in indexes if index not in none and not 0 <= index < sizes[target]] == [], target

    own_tables = [thread[name] for thread in threads for name in ("samples", "markers")]
    for table in [*tables.values(), *own_tables, *(counter["samples"] for counter in firefox["counters"])]:
        assert {len(column) for column in table.values() if isinstance(column, list)} == {table["length"]}

    references = {
        "stackTable": {"frame": ["frameTable"]},
        "frameTable": {"func": ["funcTable"], "lib": ["lib", -1], "category": ["category"],
                       "nativeSymbol": ["nativeSymbols", None], "originalLocation": ["sourceLocationTable", None]},
        "funcTable": {"name": ["string"], "resource": ["resourceTable", -1], "source": ["sources", None]},
        "resourceTable": {"name": ["string"]},
        "nativeSymbols": {"libIndex": ["lib"], "name": ["string"]},
        "sources": {"filename": ["string"]},
    }
    for name, columns in references.items():
        assert sizes[name] > 0
        for column, target in columns.items():
            check(tables[name][column], *target)
    assert all(0 <= offset <= stack for stack, offset in enumerate(tables["stackTable"]["prefixOffset"]))
    frames = tables["frameTable"]
    for category, subcategory in zip(frames["category"], frames["subcategory"]):
        assert 0 <= subcategory < len(firefox["meta"]["categories"][category]["subcategories"])
    assert all(-1 <= address < 2**31 for address in frames["address"])

    for thread in threads:
        check(thread["samples"]["stack"], "stackTable")
        check(thread["markers"]["name"], "string")
        check(thread["markers"]["category"], "category")
        check([data["function"] for data in thread["markers"]["data"]], "string")
        assert all(delta >= 0 for delta in thread["samples"]["timeDeltas"])
    check(firefox["meta"]["initialVisibleThreads"] + firefox["meta"]["initialSelectedThreads"], "thread")
    check([counter["mainThreadIndex"] for counter in firefox["counters"]], "thread")
    assert sum(thread["samples"]["length"] for thread in threads) == shop.samples


def test_firefox_libraries_carry_their_build_ids(shop, firefox):
    libc = next(lib for lib in firefox["libs"] if lib["name"].startswith("libc.so"))
    assert libc["codeId"] == shop.ws.run(["perf", "buildid-list", "-i", libc["path"]]).stdout.strip()
    assert libc["breakpadId"][16:] == libc["codeId"][16:32].upper() + "0"


@pytest.fixture(scope="module")
def mozilla(shop, firefox):
    """Runs a query of Mozilla's profiler-cli on the loaded profile, and gives its JSON."""
    program = [require_node("@firefox-devtools/profiler-cli"), BROWSER_TOOLS / "node_modules/.bin/profiler-cli"]
    # The directory holds a socket, whose path must be short.
    with tempfile.TemporaryDirectory(prefix="jitagent-", dir="/tmp") as sessions:
        env = shop.ws.env | {"PROFILER_CLI_NO_SYMBOLICATE": "1", "PROFILER_CLI_SESSION_DIR": sessions}

        def run(*words):
            command = [*program, *words, "--session", "s"]
            return subprocess.run(command, cwd=shop.ws.path, env=env, capture_output=True, text=True, timeout=120)

        def query(*words):
            result = run(*words, "--json")
            assert result.returncode == 0, result.stderr
            return json.loads(result.stdout)

        try:
            result = run("load", "shop.json.gz")
            # The client gives its daemon half a second to start, which a busy machine exceeds.
            deadline = time.monotonic() + 120
            if "did not become ready" in result.stderr:
                while (result := run("profile", "info")).returncode != 0 and time.monotonic() < deadline:
                    time.sleep(0.5)
            assert result.returncode == 0, result.stderr
            yield query
        finally:
            run("stop")


def walk(node):
    yield node
    for child in node["children"]:
        yield from walk(child)


def call_tree(mozilla, *arguments):
    return mozilla("thread", "samples-top-down", "--max-lines", "100000", *arguments)["regularCallTree"]


def test_mozillas_loader_shows_the_busiest_thread_with_inline_frames(shop, mozilla):
    tree = call_tree(mozilla)
    assert tree["totalSamples"] == shop.till_samples
    self_samples = collections.Counter()
    for node in walk(tree):
        self_samples[node["name"]] += node["selfSamples"]
    assert [self_samples[name] for name in (PRICE, TAX)] == [shop.rows[name]["samples"] for name in (PRICE, TAX)]

    loop = max((node for node in walk(tree) if node["name"] == LOOP), key=lambda node: node["totalSamples"])
    price = loop["children"][0]
    tax = price["children"][0]
    assert [node["name"] for node in (price, tax)] == [PRICE, TAX]
    assert "inlineStatus" not in loop
    # Divergent: into several bodies, when the loop's on-stack replacement has samples too.
    assert {price["inlineStatus"], tax["inlineStatus"]} <= {"inlined", "divergent"}


def test_mozillas_loader_keeps_hostile_names(mozilla):
    thread = next(thread for thread in mozilla("thread", "list")["threads"] if thread["name"] == HOSTILE_THREAD)
    assert thread["cpuMs"] > 100
    assert HOSTILE_NAME in [node["name"] for node in walk(call_tree(mozilla, "--thread", thread["threadHandle"]))]


@contextlib.contextmanager
def empty_symbol_server():
    """Answers every request with an error."""
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_mozillas_loader_annotates_the_embedded_source(shop, mozilla):
    tax = next(node for node in walk(call_tree(mozilla)) if node["name"] == TAX)
    with empty_symbol_server() as url:
        source = mozilla("function", "annotate", tax["functionHandle"], "--symbol-server", url)["srcAnnotation"]
    assert source["filename"] == "shop/Shop.java"
    line = next(line for line in source["lines"] if line["lineNumber"] == line_of("tax"))
    assert line["sourceText"].endswith("// tax")
    assert line["selfSamples"] == shop.rows[TAX]["samples"]


def test_mozillas_loader_reads_markers_and_the_counter(firefox, mozilla):
    (counter,) = mozilla("counter", "list")["counters"]
    assert (counter["label"], counter["unit"]) == ("JIT code", "bytes")
    found = mozilla("thread", "markers", "--thread", counter["mainThreadHandle"], "--search", "checkoutLoop", "--list")
    marker = mozilla("marker", "info", found["flatMarkers"][0]["handle"])
    fields = {field["label"]: field["formattedValue"] for field in marker["fields"]}
    assert (marker["name"], marker["category"]["name"], fields["Function"]) == ("Code load", "Compiled", LOOP)
    assert re.fullmatch("0x[0-9a-f]+", fields["Address"]) and fields["Size"].endswith("B")

    # The agent backdates loads, but a marker stands where the method was compiled: after its caller began.
    assert marker["start"] > next(thread["registerTime"] for thread in firefox["threads"] if thread["name"] == "till")

    events = firefox["threads"][counter["mainThreadIndex"]]["markers"]["data"]
    live_bytes = sum(event["size"] * (1 if event["type"] == "Code load" else -1) for event in events)
    assert mozilla("counter", "info", counter["counterHandle"])["overTime"][-1]["value"] == live_bytes > 100_000


@pytest.mark.parametrize("arguments, status, message", [
    (["-o", "out.txt"], 2, "cannot tell the format"),
    (["-o", "out.html", "--source-path", "."], 2, "--source-path is for the firefox format"),
    (["-o", "out.html", "--annotate"], 2, "for the folded format"),
    (["-o", "perf.data", "--format", "folded"], 2, "is the recording itself"),
    (["-o", "missing/out.html"], 1, "cannot write missing/out.html"),
    (["-o", "out.json", "--source-path", "perf.data"], 1, "perf.data is not a zip archive"),
    (["-o", "out.html", "-i", "missing.data"], 1, "missing.data"),
    (["-o", "out.html", "--thread", "nobody"], 1, "no sample matches"),
    (["-o", "/dev/full", "--format", "pprof"], 1, "No space left"),
])
def test_a_failure_is_explained_and_changes_no_file(shop, arguments, status, message):
    def files():
        return {path: path.stat().st_size for path in shop.ws.path.iterdir()}

    before = files()
    result = export(shop.ws, *arguments, check=False)
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr
    assert files() == before


def test_a_source_path_without_the_sources_earns_a_warning(shop):
    assert "holds none of the profile's source files" in export(shop.ws, "-o", "bare.json", "--source-path", "dumps").stderr
    assert set(json.loads((shop.ws.path / "bare.json").read_text())["shared"]["sources"]["content"]) == {None}


def test_native_code_gets_lines_on_request(perf):
    (perf.path / "spin.c").write_text("int main(void) {\n  for (volatile int i = 0; i < 200000000; i++);\n}\n")
    perf.run([require_program("cc"), "-g", "spin.c", "-o", "spin"])
    perf.record(["./spin"])
    export(perf, "-o", "spin.json", "--native-lines", "--source-path", ".")
    shared = json.loads((perf.path / "spin.json").read_text())["shared"]
    main = shared["funcTable"]["name"].index(shared["stringArray"].index("main"))
    assert shared["sources"]["content"][shared["funcTable"]["source"][main]].startswith("int main")
    assert (main, 2) in zip(shared["frameTable"]["func"], shared["frameTable"]["line"])


def test_a_recording_without_samples_is_no_success(perf):
    perf.record(["true"], frequency=1)
    result = export(perf, check=False)
    assert result.returncode == 1 and "holds no samples" in result.stderr
    assert not (perf.path / "profile.html").exists()


def test_compressed_data_stays_off_a_terminal(shop):
    controller, terminal = os.openpty()
    with open(controller, "rb"), open(terminal, "wb") as screen:
        command = [machine.JITAGENT, "export", "--format", "pprof", "-o", "-"]
        result = subprocess.run(command, cwd=shop.ws.path, stdout=screen, stderr=subprocess.PIPE, text=True, timeout=60)
    assert result.returncode == 2 and "terminal" in result.stderr
