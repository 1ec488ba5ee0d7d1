"""The man page and the completion have what --help has."""

import re
import shlex

import pytest

from machine import JITAGENT
from needs import require_program


def options_by_command(ws):
    commands = re.findall(r"(?m)^  ([a-z]+) {2,}[A-Z]", ws.run([JITAGENT, "--help"]).stdout)
    return {command: re.findall(r"(?m)^  (?:-\w,|   ) (--[\w-]+)", ws.run([JITAGENT, command, "--help"]).stdout)
            for command in commands}


def complete(ws, *words):
    script = f"""source <('{JITAGENT}' generate bash)
        COMP_WORDS=(jitagent {shlex.join(words)}) COMP_CWORD={len(words)}
        _jitagent; echo "${{COMPREPLY[*]}}" """
    return ws.run(["bash", "-c", script]).stdout.split()


def test_the_man_page_renders_cleanly_with_every_option(ws):
    require_program("groff")
    ws.run([JITAGENT, "generate", "man", "-o", "jitagent.1"])
    page = ws.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "jitagent.1"])
    assert page.stderr == ""
    sections = dict(re.findall(r"(?ms)^   ([a-z]+)\n(.*?)(?=^ {0,3}\w)", page.stdout))
    for command, options in options_by_command(ws).items():
        assert [option for option in options if option not in sections[command]] == ["--help"]


def test_completion_offers_every_command_and_option(ws):
    expected = options_by_command(ws)
    assert complete(ws, "") == [*expected, "--help", "--version"]
    for command, options in expected.items():
        assert complete(ws, command, "--") == options


@pytest.mark.parametrize("words, offered", [
    (["report", "--by", "t"], ["thread", "tier"]),
    (["report", "--sort", "=", "t"], ["total"]),
    (["export", "-f", "f"], ["firefox", "folded"]),
    (["generate", ""], ["man", "bash"]),
    (["report", "-i", ""], []),
    (["record", "--", "java", "--"], []),
])
def test_completion_offers_the_words_of_an_option_and_otherwise_leaves_it_to_the_shell(ws, words, offered):
    assert complete(ws, *words) == offered
