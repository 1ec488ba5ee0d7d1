"""What the JVM agent costs its host: throughput, virtual threads and the pause on attach."""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import machine
from jitdump import read_dump
from measure import newest_jdk, print_table, scratch_workspace
from workspace import Workspace, agent_flag

JAVA_SOURCES = Path(__file__).parent / "java"
# The first classes' methods are compiled, and the others' only loaded.
COMPILED_CLASSES, CLASSES, METHODS_EACH = 40, 200, 500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--options", default="unwind=on", help="the agent's options (default: %(default)s)")
    parser.add_argument("--only", choices=["steady", "virtual", "attach"])


def compile_programs(ws: Workspace, jdk: machine.Jdk) -> None:
    methods = "".join(f"  static int m{i}(int x) {{ return x * {i} + 1; }}\n" for i in range(METHODS_EACH))
    (ws.path / "Many.java").write_text("".join(f"class Many{i} {{\n{methods}}}\n" for i in range(CLASSES)))
    ws.run([jdk.javac, "-d", ".", "Many.java", *JAVA_SOURCES.glob("*.java")])


def compare(ws: Workspace, jdk: machine.Jdk, program: str, runs: int, options: str) -> list[float]:
    """The number that the program prints without the agent and with it, and their ratio."""
    variants: list[list[str]] = [[], [agent_flag(options)]]
    figures = [[float(ws.run([jdk.java, *flags, program]).stdout) for flags in variants] for _ in range(runs)]
    without, with_agent = median(f[0] for f in figures), median(f[1] for f in figures)
    return [without, with_agent, with_agent / without]


def attach_pauses(ws: Workspace, jdk: machine.Jdk, runs: int, options: str) -> list[float]:
    """The longest stall of a busy thread during a command that does nothing, and during an attach."""
    jattach = machine.find_program("jattach") or sys.exit("jattach is not installed.")
    flags = ["-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=200m",
             "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Many*::*"]
    program = ["ManyMethods", str(COMPILED_CLASSES), str(CLASSES)]
    with ws.start([jdk.java, *flags, "-XX:+EnableDynamicAgentLoading", *program]) as jvm:
        def stall_during(*command: object) -> tuple[float, float]:
            assert jvm.stdin and jvm.stdout
            print(file=jvm.stdin, flush=True)
            jvm.stdout.readline()
            start = time.perf_counter()
            ws.run([jattach, jvm.pid, *command])
            took_ms = 1e3 * (time.perf_counter() - start)
            print(file=jvm.stdin, flush=True)
            return float(jvm.stdout.readline()), took_ms

        assert jvm.stdout and jvm.stdout.readline() == "ready\n"
        idle, attaches = [], []
        for _ in range(runs):
            idle.append(stall_during("properties")[0])
            attaches.append(stall_during("load", machine.AGENT, "true", f"{options},dir=dumps/attach"))
            stall_during("load", machine.AGENT, "true", "stop")
    dump = read_dump(next((ws.path / "dumps/attach").rglob("*.dump")))
    print(f"An attach that wrote {len(dump.named(' Many'))} compiled methods and {len(dump.methods)} for the "
          f"interpreter took {median(took for _, took in attaches):.0f} ms.\n")
    pause = median(stall for stall, _ in attaches)
    return [median(idle), pause, pause / median(idle)]


def run(args: argparse.Namespace) -> None:
    jdk = newest_jdk()
    if jdk.version < 21:
        sys.exit("This benchmark needs JDK 21 or later.")
    with scratch_workspace() as ws:
        compile_programs(ws, jdk)
        rows: dict[str, tuple[str, Callable[[], list[float]]]] = {
            "steady": ("Steady state, rounds per second", lambda: compare(ws, jdk, "Steady", args.runs, args.options)),
            "virtual": ("A million virtual threads, seconds",
                        lambda: compare(ws, jdk, "VirtualThreads", args.runs, args.options)),
            "attach": ("Longest stall on attach, ms", lambda: attach_pauses(ws, jdk, args.runs, args.options)),
        }
        print_table([f"JDK {jdk.version}, median of {args.runs}", "No agent", "jitagent", "Ratio"],
                    [[label, *measure()] for name, (label, measure) in rows.items() if args.only in (None, name)])
