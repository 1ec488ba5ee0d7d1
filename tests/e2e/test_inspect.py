"""jitagent inspect, and what all subcommands share."""

import json
import os
import re
import signal
import subprocess

import pytest

from machine import JITAGENT, SOURCE
from needs import require_program
from workspace import agent_flag

FIXTURE = SOURCE / "tests/fixtures/dumps/perf-1-extension-1.dump"


def inspect(ws, *arguments):
    return ws.run([JITAGENT, "inspect", *arguments], check=False)


def inspect_json(ws, *arguments):
    return json.loads(inspect(ws, "--json", *arguments).stdout)


def test_every_command_has_help_with_examples(ws):
    overview = ws.run([JITAGENT, "--help"]).stdout
    commands = re.findall(r"^  ([a-z]+) {2,}[A-Z]", overview, re.MULTILINE)
    assert "inspect" in commands
    for command in commands:
        text = ws.run([JITAGENT, command, "--help"]).stdout
        assert text.startswith(f"Usage: jitagent {command} ")
        assert f"jitagent {command}" in text.partition("\nExamples:\n")[2]
        assert ws.run([JITAGENT, "help", command]).stdout == text
    assert re.fullmatch(r"jitagent \d+\.\d+\.\d+\n", ws.run([JITAGENT, "--version"]).stdout)


@pytest.mark.parametrize("arguments, code, message", [
    ([], 2, "a command is missing"),
    (["insect"], 2, "unknown command 'insect'"),
    (["inspect"], 2, "DUMP is missing"),
    (["inspect", "--nope", FIXTURE], 2, "unknown option --nope"),
    (["inspect", FIXTURE, "more"], 2, "unexpected argument 'more'"),
    (["inspect", FIXTURE, "--show"], 2, "--show"),
    (["inspect", "--code", FIXTURE], 2, "--code needs --show"),
    (["inspect", "gone"], 1, "cannot read gone: No such file"),
    (["inspect", "."], 1, "is a directory"),
    (["inspect", JITAGENT], 1, "offset 0x0: this is not a JIT dump"),
    (["inspect", "--show", "nothing", FIXTURE], 1, "matches 'nothing'"),
])
def test_mistakes_get_a_message_and_an_exit_code(ws, arguments, code, message):
    result = ws.run([JITAGENT, *arguments], check=False)
    assert (result.returncode, result.stdout) == (code, "")
    assert message in result.stderr


def test_text_and_json_show_the_same_function(ws):
    text = inspect(ws, "--show", "0x7f0000000204", "--code", FIXTURE).stdout
    assert re.search(r"0x0004-0x0005  void Outer.run\(\) \(Outer.java:10\)\n"
                     r" +int Middle.get\(\) \(Middle.java:20\)\n"
                     r" +int Inner.size\(\) \(Inner.java:30\)\n", text)
    assert "55 48 89 e5 90 90 5d c3" in text
    assert inspect(ws, "--show", "7f0000000204", "--code", FIXTURE).stdout == text

    [function] = inspect_json(ws, "--show", "Outer.run", "--code", FIXTURE)["functions"]
    assert function["code"] == "554889e590905dc3"
    assert function["lines"][1] == {"begin": 4, "end": 5, "file": "Inner.java", "line": 30, "column": 0}
    assert [frame["line"] for frame in function["inline_stacks"][1]["frames"]] == [10, 20, 30]


def test_records_cover_the_file(ws):
    records = inspect_json(ws, "--records", FIXTURE)["records"]
    ends = [record["offset"] + record["size"] for record in records]
    assert [record["offset"] for record in records] == [40, *ends[:-1]]
    assert ends[-1] == FIXTURE.stat().st_size
    assert len(inspect(ws, "--records", FIXTURE).stdout.splitlines()) == 1 + len(records)


def test_a_torn_dump_from_a_pipe_is_read_with_a_warning():
    result = subprocess.run([JITAGENT, "inspect", "-"], input=FIXTURE.read_bytes()[:-3], capture_output=True, check=True)
    assert re.search(rb"State +torn at offset 0x", result.stdout)
    assert re.search(rb"Functions +5 ", result.stdout)
    assert re.search(rb"warning: standard input, offset 0x\w+: the file ends inside", result.stderr)


def test_check_fails_only_for_problems(ws):
    result = inspect(ws, "--check", FIXTURE)
    assert result.returncode == 3
    assert re.findall(r"^problem \[(\w+)\]", result.stdout, re.MULTILINE) == ["writer_loss", "file_name"]


def test_every_finding_is_documented():
    codes = re.findall(r'"([a-z_]+)",\s+k(?:Problem|Note)', (SOURCE / "tools/inspect/rules.h").read_text())
    manual = (SOURCE / "docs/inspect.md").read_text()
    assert codes and [code for code in codes if f"`{code}`" not in manual] == []


def test_names_stay_text(ws):
    (ws.path / "dump").write_bytes(FIXTURE.read_bytes().replace(b"call_stub", b'\x1b[2J\n"\xff\xc2\x9b'))
    for view in (["--functions"], ["--records"], ["--show", "[2J"]):
        assert r'\x1b[2J\x0a"\xff\u009b' in inspect(ws, *view, "dump").stdout
    assert '\x1b[2J\n"\ufffd\x9b' in [f["name"] for f in inspect_json(ws, "--functions", "dump")["functions"]]


@pytest.mark.parametrize("ignore_sigpipe", [False, True])
def test_a_closed_pipe_is_quiet(ignore_sigpipe):
    with subprocess.Popen([JITAGENT, "inspect", "--check", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, restore_signals=not ignore_sigpipe) as process:
        process.stdout.close()
        _, errors = process.communicate(FIXTURE.read_bytes())
    assert errors == b""
    assert process.returncode == (128 + signal.SIGPIPE if ignore_sigpipe else -signal.SIGPIPE)


def test_our_jvm_agent_passes_the_check(ws, jdk):
    ws.run([jdk.java, agent_flag(), "-m", "jdk.compiler/com.sun.tools.javac.Main", "-help"])
    result = inspect(ws, "--check", "--json", *ws.dumps())
    assert result.returncode == 0
    report = json.loads(result.stdout)
    assert report["findings"] == []
    assert report["summary"]["with_inline_stacks"] > 0


def test_lines_of_node_start_with_their_function(ws):
    (ws.path / "hot.js").write_text("\n\nfunction hot(n) { while (n > 1) n /= 1.1; return n }\n"
                                    "for (let i = 0; i < 1e5; i++) hot(i)\n")
    ws.run([require_program("node"), "--perf-prof", "--no-concurrent-recompilation", "hot.js"])
    [dump] = ws.path.glob("jit-*.dump")
    optimised = inspect_json(ws, "--show", "*hot", dump)["functions"][0]
    assert optimised["lines"][0]["begin"] == 0
    assert {line["line"] for line in optimised["lines"]} == {3}


def test_check_says_what_an_old_dumps_moves_do_to_a_new_perf(ws):
    text = inspect(ws, "--check", FIXTURE).stdout
    assert "note [move_record]" in text and "perf inject crashes" in text


def test_gigabytes_of_zeros_take_no_memory(ws):
    padded = ws.path / "padded.dump"
    padded.write_bytes(FIXTURE.read_bytes())
    os.truncate(padded, 4 << 30)
    with subprocess.Popen([JITAGENT, "inspect", padded], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert b"the rest of the file is zeros" in process.stderr.read()
        peak_kib = os.wait4(process.pid, 0)[2].ru_maxrss
    padded.unlink()
    assert peak_kib < 500 << 10
