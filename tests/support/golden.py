"""The recordings in tests/fixtures/recordings, and the outputs that are kept beside each."""

import json
import re
import tarfile
from collections.abc import Callable, Iterable
from pathlib import Path

import machine
from workspace import Workspace

FOLDER = machine.SOURCE / "tests/fixtures/recordings"
NAMES = sorted(path.name.removesuffix(".tar.xz") for path in FOLDER.glob("*.tar.xz"))

_TEXT = ("report", "report --by line", "report --by image", "report --by thread", "report --by process",
         "report --sort total --threshold 5", "report --no-inline --bodies", "report --from 0.1 --to 0.3 -n 5")
_JSON = ("report --json -n 12", "report --json --by line --sort total -n 8", "report --json --bodies -n 5",
         "report --json --by image", "report --json --by thread", "report --json --by process")
_FOLDED = ("export --format folded", "export --format folded --annotate --thread-frames --periods")


def unpack(name: str, directory: Path) -> Workspace:
    with tarfile.open(FOLDER / f"{name}.tar.xz") as archive:
        archive.extractall(directory)
    return Workspace(directory)


def _output(ws: Workspace, command: str) -> str:
    return ws.run([machine.JITAGENT, *command.split()]).stdout


def _transcript(ws: Workspace, commands: Iterable[str]) -> str:
    return "\n".join(f"$ jitagent {command}\n{_output(ws, command)}" for command in commands)


def _json_reports(ws: Workspace) -> str:
    """One object, keyed by command. The diagnosis is the same in all, so only the first keeps it."""
    reports = {command: json.loads(_output(ws, command)) for command in _JSON}
    for command in _JSON[1:]:
        del reports[command]["diagnosis"]
    text = json.dumps(reports, indent=1, ensure_ascii=False)
    # A line for each row keeps the files and their differences short.
    return re.sub(r'(?m)^ {5}\{\n(?: {6}.*\n)+ {5}\}', lambda row: " " * 5 + re.sub(r"\n *", " ", row[0].strip()), text) + "\n"


OUTPUTS: dict[str, Callable[[Workspace], str]] = {
    "txt": lambda ws: _transcript(ws, _TEXT),
    "json": _json_reports,
    "folded": lambda ws: _transcript(ws, _FOLDED),
}
