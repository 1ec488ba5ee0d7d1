"""Reading pprof profiles and folded stacks, merging them, and choosing stacks and frames."""

import collections
import gzip
import re
import subprocess

import pytest

import golden
from machine import JITAGENT
from reports import Report

CLEAN = "main;parse;read 30\nmain;parse 10\nmain;int a.B.write(int, long) 60\n"
MARKED = """\
start;void a.Server.run()_[0];void a.Server.send()_[j];write;sys_write_[k] 50
start;void a.Server.run()_[0];void a.Server.send()_[j];int a.Buffer.size()_[i] 20
start;void a.Server.run()_[j];[missing caller];vtable stub 10
start;void a.Server.run()_[0] 5
start;collect 15
"""


def costs(report):
    """Self and total samples by name."""
    return {row["symbol"]: (row["samples"], row["total_samples"]) for row in report.rows}


def read(ws, content, *flags):
    (ws.path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Report(ws, "input", "--sort", "total", *flags)


def failure(ws, *arguments):
    result = ws.run([JITAGENT, *arguments], check=False)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


@pytest.fixture(scope="module", params=golden.NAMES)
def recorded(request, tmp_path_factory):
    return golden.unpack(request.param, tmp_path_factory.mktemp("saved"))


def folded_lines(ws, *arguments):
    """A process's own number is not a part of what its code is called."""
    counts = collections.Counter()
    for line in ws.run([JITAGENT, "export", "-f", "folded", *arguments]).stdout.splitlines():
        stack, _, count = line.rpartition(" ")
        counts[re.sub(r"\[\d+\.jo\]", "[jit]", stack)] += int(count)
    return counts


@pytest.mark.parametrize("name", ["saved.pb.gz", "saved.folded", "saved.folded.gz"])
def test_what_we_export_reads_back_with_the_same_stacks(recorded, name):
    recorded.run([JITAGENT, "export", "-o", name])
    assert folded_lines(recorded, name) == folded_lines(recorded)


def test_pprof_keeps_periods_threads_lines_and_inlining(recorded):
    recorded.run([JITAGENT, "export", "-o", "saved.pb.gz"])

    def rows(*flags, fields):
        sums = collections.Counter()
        for row in Report(recorded, *flags).rows:
            for cost in ("samples", "period", "inlined_samples"):
                sums[cost, *(row[field] for field in fields)] += row.get(cost, 0)
        return sums

    for by, fields in [("thread", ["pid", "tid", "thread", "application"]), ("line", ["symbol", "line"])]:
        assert rows("saved.pb.gz", "--by", by, fields=fields) == rows("--by", by, fields=fields)
    assert folded_lines(recorded, "saved.pb.gz", "--no-inline") == folded_lines(recorded, "--no-inline")
    busiest = Report(recorded, "--by", "thread").rows[0]
    assert Report(recorded, "saved.pb.gz", "-t", busiest["tid"]).events[0]["samples"] == busiest["samples"]


def test_several_files_are_added_up(recorded):
    recorded.run([JITAGENT, "export", "-o", "saved.pb.gz"])
    once = folded_lines(recorded, "saved.pb.gz")
    assert folded_lines(recorded, "saved.pb.gz", "saved.pb.gz") == folded_lines(recorded, "perf.data", "perf.data")
    merged = Report(recorded, "saved.pb.gz", "perf.data", "saved.pb.gz")
    assert [event["samples"] for event in merged.events] == [3 * once.total()]


@pytest.mark.parametrize("content", [
    CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r"),
    "\ufeff" + CLEAN,
    CLEAN.encode("utf-16"),
    "\n \n# made by hand\n" + CLEAN.replace("\n", "\n\n"),
    "  " + CLEAN.replace(";", " ; ").replace("0\n", "0  \n").replace(" 30", " \t30"),
    CLEAN.rstrip(),
    CLEAN.replace(" 30", " 12\nmain;unused 0\nmain;parse;read 18.0"),
    gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
], ids=["crlf", "cr", "bom", "utf-16", "blank", "spaces", "no-last-newline", "repeated", "gzip"])
def test_folded_stacks_read_the_same_however_they_were_saved(ws, content):
    expected = {"main": (0, 100), "parse": (10, 40), "read": (30, 30), "int a.B.write(int, long)": (60, 60)}
    assert costs(read(ws, content)) == expected


def test_a_saved_profile_can_come_through_a_pipe(recorded):
    for kind in ("folded", "pprof"):
        saved = subprocess.run([JITAGENT, "export", "-f", kind, "-o", "-"], cwd=recorded.path, env=recorded.env,
                               capture_output=True, check=True).stdout
        text = subprocess.run([JITAGENT, "report", "-"], input=saved, capture_output=True, check=True).stdout
        assert text.startswith(f"{folded_lines(recorded).total():,} samples".encode())


@pytest.mark.parametrize("content", ["a;b 3000000000\na 1000000000\n", "a;b 0.75\na 0.25\n"])
def test_numbers_that_are_no_sample_counts_keep_their_shares(ws, content):
    report = read(ws, content)
    assert {row["symbol"]: row["percent"] for row in report.rows} == {"a": 25, "b": 75}
    assert "weights_only" in report.warnings


@pytest.mark.parametrize("content, flags, message", [
    (CLEAN + "main;cut", [], "input, line 4: it does not end in a count"),
    (CLEAN + "main 1,5\n", [], "line 4"),
    (CLEAN + "main -1\n", [], "line 4"),
    (gzip.compress(CLEAN.encode())[:-9], [], "input is cut short"),
    ('{"meta": {}}', [], "is JSON or a web page"),
    (b"\x0a\x04\x08\x01\x10\x02\x32\x00", [], "refers to string 1"),
    (CLEAN, ["--from", "1"], "--from needs a recording"),
    (CLEAN, ["--by", "tier"], "--by tier needs a recording"),
    (CLEAN, ["-t", "main"], "Folded stacks have none"),
    (CLEAN, ["--own-code"], "--annotate"),
    (CLEAN, ["--include", "absent"], "no stack matches --include"),
    (CLEAN, ["--exclude", "main"], "--exclude leaves no stack"),
    (CLEAN, ["--state", "waiting"], "--wall"),
], ids=lambda value: value[:30] if isinstance(value, str) else "")
def test_what_cannot_be_read_is_refused_with_its_cause(ws, content, flags, message):
    (ws.path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert message in failure(ws, "report", "input", *flags)


def test_unlike_events_are_not_added(recorded):
    (recorded.path / "plain.folded").write_text(CLEAN)
    assert "measure different things" in failure(recorded, "tree", "perf.data", "plain.folded")


def test_own_code_gives_time_to_the_nearest_managed_caller(ws):
    assert costs(read(ws, MARKED, "--own-code")) == {
        "void a.Server.run()": (5, 85), "void a.Server.send()": (50, 70), "int a.Buffer.size()": (20, 20),
        "[missing caller]": (10, 10), "[no managed code]": (15, 15)}


def test_own_code_of_a_recording_keeps_every_sample_and_no_native_frame(recorded):
    report = Report(recorded, "--own-code", "--sort", "total")
    assert sum(row["samples"] for row in report.rows) == Report(recorded).events[0]["samples"]
    assert [row for row in report.rows if re.search(r"\.so|kernel", row["image"])] == []


@pytest.mark.parametrize("flags, samples", [
    (["--include", "Server.send"], 70),
    (["--include", "Server.send", "--include", "collect"], 85),
    (["--include", "Server.*()", "--exclude", "sys_write"], 35),
    (["--include", "[missing caller]"], 10),
    (["--include", "sys_write", "--own-code"], 50),
    (["--exclude", "Server", "--by", "thread"], 15),
])
def test_include_and_exclude_choose_stacks(ws, flags, samples):
    report = read(ws, MARKED, *flags)
    assert (report.events[0]["samples"], report.diagnosis["skipped"]) == (samples, 100 - samples)


def test_a_pattern_that_matches_nothing_is_pointed_out(ws):
    assert "--exclude Sever" in read(ws, MARKED, "--exclude", "Sever").warnings["pattern_unused"]


def test_a_method_is_one_row_however_it_ran(ws):
    content = MARKED + "void a.Server.run()_[0];void a.Server.send()_[j];void a.Server.run()_[i] 15\n"
    (row,) = [row for row in read(ws, content).rows if row["symbol"] == "void a.Server.run()"]
    kinds = ("interpreted", "compiled", "inlined")
    assert [row[f"{kind}_samples"] for kind in kinds] == [5, 0, 15]
    assert [row[f"total_{kind}_samples"] for kind in kinds] == [75, 10, 15]
    assert "void a.Server.run() [inlined 75%, interpreted 25%]\n" in ws.run([JITAGENT, "report", "input"]).stdout
