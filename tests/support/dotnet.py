"""Finds a .NET SDK, and compiles and runs C# with it: offline, and with telemetry off."""

import functools
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import machine
from workspace import Workspace

PROFILER_ID = "{7B1D5C52-3E0A-4F6B-9C47-A1D2E8F03B69}"


def _version(folder: Path) -> tuple[int, ...]:
    return tuple(int(part) for part in folder.name.split("-")[0].split("."))


@dataclass(frozen=True)
class Dotnet:
    root: Path

    @property
    def program(self) -> Path:
        return self.root / "dotnet"

    @property
    def compiler(self) -> Path:
        return max(self.root.glob("sdk/*.*"), key=_version) / "Roslyn/bincore/csc.dll"

    @property
    def framework(self) -> Path:
        return max(self.root.glob("shared/Microsoft.NETCore.App/*"), key=_version)

    @property
    def references(self) -> list[Path]:
        return sorted(max(self.root.glob("packs/Microsoft.NETCore.App.Ref/*"), key=_version).glob("ref/*/*.dll"))

    @property
    def env(self) -> dict[str, str]:
        return {
            "DOTNET_ROOT": str(self.root),
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
            "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
            "DOTNET_ADD_GLOBAL_TOOLS_TO_PATH": "0",
            "DOTNET_NOLOGO": "1",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
            "DOTNET_EnableDiagnostics_IPC": "0",
            "DOTNET_EnableDiagnostics_Debugger": "0",
            "MSBUILDDISABLENODEREUSE": "1",
        }

    def compile_command(self, sources: Sequence[Path], output: Path) -> list[object]:
        """Calls the compiler itself, which is several times faster than `dotnet build`."""
        return [self.program, self.compiler, "-nologo", "-noconfig", "-optimize", "-unsafe", "-debug:portable",
                f"-out:{output}", *(f"-reference:{path}" for path in self.references), *sources]

    def compile(self, ws: Workspace, sources: Sequence[Path], output: Path, *flags: str) -> Path:
        ws.run([*self.compile_command(sources, output), *flags], self.env)
        framework = {"name": "Microsoft.NETCore.App", "version": self.framework.name}
        output.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))
        return output


@functools.cache
def find() -> Dotnet | None:
    """The SDK in DOTNET_ROOT, below TOOLS or on PATH."""
    roots = [Path(os.environ["DOTNET_ROOT"])] if "DOTNET_ROOT" in os.environ else []
    roots.append(machine.TOOLS / "dotnet10/lib/dotnet")
    if program := shutil.which("dotnet"):
        roots.append(Path(program).resolve().parent)
    return next((Dotnet(root) for root in roots if any(root.glob("sdk/*/Roslyn"))), None)


def agent_env(options: str = "") -> dict[str, str]:
    return {
        "CORECLR_ENABLE_PROFILING": "1",
        "CORECLR_PROFILER": PROFILER_ID,
        "CORECLR_PROFILER_PATH": str(machine.CLR_AGENT),
        "JITAGENT_OPTIONS": options,
    }


def built_in_dump_env(directory: Path) -> dict[str, str]:
    """The runtime's own jitdump. With stubs in it, .NET 10.0.12 stops writing after two records."""
    return {
        "DOTNET_PerfMapEnabled": "2",
        "DOTNET_PerfMapStubGranularity": "4",
        "DOTNET_PerfMapJitDumpPath": str(directory),
    }
