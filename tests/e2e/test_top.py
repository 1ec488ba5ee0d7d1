"""`jitagent top`, driven through a real terminal."""

import contextlib
import os
import shlex
import signal

import pytest

import machine
from needs import require_program
from record_support import children_of, dumps_of, leftovers, running, spin, wait_for


class Tmux:
    """A shell in a terminal of 100 by 30, which runs the command and then shows the terminal's modes."""

    def __init__(self, ws, command):
        self.ws = ws
        self.tmux = [require_program("tmux"), "-u", "-S", ws.path / "tmux"]
        script = f"trap : INT; stty -g >before; {shlex.join(map(str, command))}; echo status $?; stty -g >after; cat"
        self.run("new-session", "-d", "-x", 100, "-y", 30, "sh", "-c", script)

    def run(self, *words):
        return self.ws.run([*self.tmux, *words]).stdout

    def screen(self):
        return self.run("capture-pane", "-p")

    def press(self, key, until):
        self.run("send-keys", key)
        wait_for(lambda: until in self.screen())


@contextlib.contextmanager
def top_of(ws, jvm):
    terminal = Tmux(ws, [machine.JITAGENT, "top", "--interval", "300ms", "--window", "1m", jvm.pid])
    try:
        wait_for(lambda: "in the last" in terminal.screen())
        yield terminal
        wait_for(lambda: (ws.path / "after").exists() and (ws.path / "after").read_text())
        assert (ws.path / "after").read_text() == (ws.path / "before").read_text()
        assert terminal.run("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
        assert "status 0" in terminal.screen()
        assert not leftovers(ws)
    finally:
        terminal.run("kill-server")


def test_keys_sort_choose_a_thread_pause_and_quit(ws, compile_java, jdk):
    with running(ws, compile_java("record"), jdk.java) as jvm:
        with top_of(ws, jvm) as top:
            spin(jvm, 1000)
            wait_for(lambda: "Spinner.inner" in top.screen().splitlines()[5])
            assert "Spinner.main" not in top.screen()
            top.press("s", until="Spinner.main")
            top.press("t", until="thread main")
            top.press("a", until="all threads\n")
            top.press("p", until="PAUSED")
            frozen = top.screen()
            spin(jvm, 700)
            assert top.screen() == frozen
            top.run("resize-window", "-x", 40, "-y", 8)
            wait_for(lambda: "PAUSED" in top.screen() and "TOTAL %" in top.screen())
            top.press("q", until="status")
        assert not dumps_of(jvm.pid)


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGTERM", "exit"])
def test_the_terminal_and_the_jvm_are_left_as_they_were(ws, compile_java, jdk, ending):
    with running(ws, compile_java("record"), jdk.java) as jvm:
        with top_of(ws, jvm) as top:
            if ending == "Ctrl-C":
                top.run("send-keys", "C-c")
            elif ending == "SIGTERM":
                os.kill(children_of(int(top.run("display", "-p", "#{pane_pid}")))[0], signal.SIGTERM)
            else:
                jvm.communicate("1\n", timeout=60)
                wait_for(lambda: "has ended" in top.screen())
        assert ending == "exit" or not dumps_of(jvm.pid)


def test_without_a_terminal_it_names_the_other_way(ws):
    result = ws.run([machine.JITAGENT, "top", os.getpid()], check=False)
    assert result.returncode == 1
    assert "jitagent record -p" in result.stderr
