"""Runs `jitagent report`, and builds the small JIT that its tests and benchmark record."""

import collections
import json
import re
from pathlib import Path
from typing import Any

import machine
from workspace import Workspace


class Report:
    """What `jitagent report --json` says."""

    def __init__(self, ws: Workspace, *flags: object) -> None:
        data = json.loads(ws.run([machine.JITAGENT, "report", "--json", *flags]).stdout)
        self.events: list[dict[str, Any]] = data["events"]
        self.rows: list[dict[str, Any]] = self.events[0]["rows"] if self.events else []
        self.diagnosis: dict[str, Any] = data["diagnosis"]
        self.warnings: dict[str, str] = {w["code"]: f"{w['text']}\n{w['cure']}" for w in self.diagnosis["warnings"]}
        outcomes = sum(self.diagnosis[outcome] for outcome in ("attributed", "unresolved", "skipped"))
        assert outcomes == self.diagnosis["read"], self.diagnosis

    def samples(self, symbol: str, column: str = "samples") -> int:
        return sum(row[column] for row in self.rows if row["symbol"] == symbol)

    def unresolved(self, reason: str) -> int:
        return int(self.diagnosis["unresolved_reasons"].get(reason, 0))


def build_copy_jit(ws: Workspace, output: Path, *flags: object) -> Path:
    library = machine.BUILD / "lib"
    ws.run(["cc", "-O1", "-g", "-fno-omit-frame-pointer", "-fno-stack-protector", *flags,
            f"-I{machine.SOURCE}/include", machine.SOURCE / "tests/e2e/programs/copy_jit/copy_jit.c", "-o", output,
            f"-L{library}", f"-Wl,-rpath,{library}", "-lopagent"])
    return output


def _as_perf_writes(symbol: str, generated: bool) -> str:
    if generated:
        return re.sub(r"(~\d+)?(%\d+)?$", "", symbol)
    # perf leaves out a C++ function's parameters and a template's return type, and keeps symbol versions.
    name = symbol
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return re.sub(r"(?<!operator)\((?!anonymous).*|@@?[A-Z].*", "", name).strip().split(" ")[-1] or symbol


def counts_by_us(report: Report) -> collections.Counter[str]:
    """Own samples by name, from a report with --no-inline and --bodies. Code without a name is left out."""
    counts: collections.Counter[str] = collections.Counter()
    for row in report.rows:
        if row["symbol"] != "(no symbols)":
            counts[_as_perf_writes(row["symbol"], row["image"].endswith(".jo"))] += row["samples"]
    return counts


def counts_by_perf(ws: Workspace, injected: str = "jit.data") -> collections.Counter[str]:
    """Likewise from perf report."""
    command = [ws.perf, "report", "-i", injected, "--stdio", "-q", "--no-children", "--no-inline", "-g", "none",
               "-F", "sample,dso,sym", "-t", "\t", "-w", "12,64,4096"]
    counts: collections.Counter[str] = collections.Counter()
    for line in ws.run(command).stdout.splitlines():
        row = re.match(r"\s*(\d+)\s*\t(.*?)\s*\t\[.\] (?!0x)(.*?)\s*$", line)
        if row:
            counts[row[3] if row[2].startswith("jitted-") else _as_perf_writes(row[3], False)] += int(row[1])
    return counts
