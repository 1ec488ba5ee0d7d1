"""Runs a command with its output on a terminal of a chosen width."""

import contextlib
import fcntl
import os
import re
import struct
import subprocess
import termios
import unicodedata

from workspace import Command, Workspace


def on_terminal(ws: Workspace, command: Command, columns: int, **env: str) -> str:
    controller, screen = os.openpty()
    fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    settings = {k: v for k, v in ws.env.items() if k not in ("COLUMNS", "NO_COLOR")} | {"TERM": "xterm"} | env
    with subprocess.Popen([str(word) for word in command], cwd=ws.path, env=settings, stdout=screen,
                          stderr=subprocess.DEVNULL) as process:
        os.close(screen)
        output = b""
        with contextlib.suppress(OSError):  # how a terminal says that its other end has closed
            while piece := os.read(controller, 65536):
                output += piece
    os.close(controller)
    assert process.returncode == 0, output
    return output.decode().replace("\r\n", "\n")


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[\d+m", "", text)


def widest_line(text: str) -> int:
    return max(sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)
               for line in without_colour(text).splitlines())
