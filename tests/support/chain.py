"""Judges stacks of tests/e2e/programs/chain/Chain.java: every frame, and the lines of interpreted ones."""

import collections
import functools
import re
from collections.abc import Callable, Iterable

from exported import MISSING_CALLER
from stacks import CHAIN, reaches_root
from workspace import Frame, Sample

# Every frame that may follow each frame of Chain, from the outermost inwards. perf shows all
# interpreted methods as "Interpreter"; jitagent gives the name that follows '#'.
ADAPTER = "adapter"
CALL_SITE_STUB = "InlineCacheBuffer"  # up to JDK 21, virtual calls pass through it until the next safepoint
RUNTIME = "*"  # any stubs and native code, but no more Java
CALLEES = {
    "call_stub": ["Interpreter#main"],
    "Interpreter#main": ["osrLoop"],
    "osrLoop": ["c2Top"],
    "c2Top": ["c1StackArguments"],
    "c1StackArguments": [ADAPTER, "Interpreter#interpretedStackArguments"],
    "Interpreter#interpretedStackArguments": [ADAPTER, "c2StackArguments"],
    "c2StackArguments": [ADAPTER, "Interpreter#interpretedOuter"],
    "Interpreter#interpretedOuter": ["Interpreter#interpretedLocked"],
    "Interpreter#interpretedLocked": [ADAPTER, "c2Locked"],
    "c2Locked": [CALL_SITE_STUB, "applyAsLong"],
    "applyAsLong": ["lambda$static$0"],
    "lambda$static$0": ["c2Leaves", "callNative"],
    "callNative": ["Java_Chain_callNative"],
    "Java_Chain_callNative": ["native#jni"],
    "native#jni": ["call_stub#jni"],
    "call_stub#jni": [ADAPTER, "c1Callback"],
    "c1Callback": ["c2Leaves", "c2Catcher"],
    "c2Leaves": ["c2Dispatch", "c2Copy", "c2Search"],
    "c2Dispatch": [CALL_SITE_STUB, "itable stub", "area"],
    "c2Copy": ["arraycopy"],
    "arraycopy": ["copy loop"],  # on aarch64
    "c2Search": ["indexof"],
    "c2Catcher": ["c1Passes", RUNTIME],
    "c1Passes": [ADAPTER, "Interpreter#interpretedPasses", RUNTIME],
    "Interpreter#interpretedPasses": [ADAPTER, "c2Thrower", RUNTIME],
}
_STUB_NAMES = {"I2C/C2I": ADAPTER, "arraycopy": "arraycopy", "indexof": "indexof", "vtable chunks": "itable stub",
               "forward_copy_longs": "copy loop", "copy_byte_f": "copy loop"}
_SIGNAL_HANDLER = re.compile("signalHandler|javaSignalHandler|JVM_handle_linux_signal")


def _java_method(frame: Frame) -> str | None:
    method = re.match(r"\S+ [^ (]+\.([^ .(]+)\(", frame.symbol)
    return method[1] if method and frame.generated else None


def _chain_method(frame: Frame) -> str | None:
    return _java_method(frame) if re.match(r"\S+ Chain[.$]", frame.symbol) else None


def _may_be_java(frame: Frame) -> bool:
    return frame.generated and (frame.symbol in ("[unknown]", "Interpreter") or bool(_java_method(frame)))


def _label(frame: Frame) -> str:
    if not frame.generated:
        return frame.symbol if frame.symbol.startswith("Java_") else "native"
    stub = next((name for part, name in _STUB_NAMES.items() if part in frame.symbol), frame.symbol)
    return _chain_method(frame) or stub


def _all_below(nodes: list[str]) -> list[str]:
    return [found for node in nodes for found in (node, *_all_below(CALLEES.get(node, [])))]


def _follow(frames: list[Frame], allowed: list[str], path: list[str]) -> list[str] | None:
    if not frames:
        return path
    frame, rest = frames[0], frames[1:]
    if frame.symbol == MISSING_CALLER:
        return _follow(rest, _all_below(allowed), [*path, MISSING_CALLER])
    name = _label(frame)
    if name == "native" and path[-1:] == ["native#jni"]:
        return _follow(rest, allowed, path)
    for node in dict.fromkeys(allowed):
        if name in node.split("#") and (found := _follow(rest, CALLEES.get(node, []), [*path, node])):
            return found
    counts_calls = frame.symbol.startswith("InterpreterRuntime::") and "".join(path[-1:]).startswith("Interpreter")
    # A poll stops for a safepoint by faulting. The C library's trampoline comes before the JVM's handler.
    polls = name == "SafepointBlob" or (name == "native" and any(_SIGNAL_HANDLER.match(f.symbol) for f in rest[:1]))
    in_runtime = RUNTIME in allowed or counts_calls or polls
    return path if in_runtime and not any(map(_may_be_java, frames)) else None


def follow_chain(sample: Sample) -> list[str] | None:
    """The nodes of CALLEES that the stack goes through, or None if a frame is wrong, or missing and not marked so."""
    frames = sample.stack[::-1]
    first = next(i for i, frame in enumerate(frames) if frame.generated or frame.symbol == MISSING_CALLER)
    return _follow(frames[first:], ["call_stub"], [])


@functools.cache
def _source() -> list[str]:
    return ["", *(CHAIN / "Chain.java").read_text().splitlines()]


@functools.cache
def _lines_of(method: str) -> set[int]:
    """The lines of the methods of that name, from their heads to their closing braces."""
    source = _source()
    if method == "lambda$static$0":
        return {number for number, line in enumerate(source) if " -> " in line}
    lines: set[int] = set()
    for number, line in enumerate(source):
        if head := re.match(rf"( +)(?:public|static|synchronized) [\w ]+ {method}\([^;]*$", line):
            lines.update(range(number, source.index(head[1] + "}", number) + 1))
    return lines


def is_interpreted(frame: Frame) -> bool:
    return frame.category.startswith("Interpret")


def has_wrong_line(sample: Sample) -> bool:
    """An interpreted frame's line must lie in its method and, below another Java method, hold the call of that."""
    for callee, frame in zip([None, *sample.stack], sample.stack):
        method = _chain_method(frame)
        if not method or not is_interpreted(frame) or not _lines_of(method):
            continue
        if not frame.line or frame.line not in _lines_of(method):
            return True
        called = _java_method(callee) if callee else None
        if called and f"{called}(" not in _source()[frame.line]:
            return True
    return False


def named_share_of_interpreted(samples: Iterable[Sample]) -> float:
    frames = [frame for sample in samples for frame in sample.stack if is_interpreted(frame)]
    return sum(frame.symbol != "Interpreter" for frame in frames) / len(frames)


def describe(samples: Iterable[Sample]) -> str:
    """The most frequent ends of these stacks, for a failure's message."""
    stacks = collections.Counter(
        " < ".join(f"{f.symbol[:50]}{f':{f.line}' if f.line else ''}+{f.address:x}" for f in s.stack[:5]) for s in samples)
    return "\n".join(f"{count} x {stack}" for stack, count in stacks.most_common(12))


def check_tiers(compilations: str) -> None:
    """Each method's last compilation must be of the kind that its name promises."""
    last = {}
    for osr, tier, method, rest in re.findall(r"(%?)[ s!bn]* (\d) +Chain::(\w+)(.*)", compilations):
        if "made " not in rest and "SKIPPED" not in rest:
            last[method] = osr + tier
    promised = {name: "1" if name.startswith("c1") else "4" for name in CALLEES if re.match("c[12]", name)}
    assert {name: last.get(name) for name in promised} == promised
    assert last["osrLoop"] == "%4"
    assert not [method for method in last if method.startswith("interpreted")]


def check_chain(samples: list[Sample], is_whole: Callable[[Sample], bool] = reaches_root) -> None:
    """Nearly all stacks must reach the root, and all of those must be right."""
    complete = [sample for sample in samples if is_whole(sample)]
    print(f"{len(complete)} of {len(samples)} stacks reach the root\n{describe(s for s in samples if not is_whole(s))}")
    paths = [follow_chain(sample) for sample in complete]
    wrong = [sample for sample, path in zip(complete, paths) if path is None or MISSING_CALLER in path]
    assert not wrong, f"{len(wrong)} stacks have a wrong or missing frame:\n{describe(wrong)}"
    assert len(complete) >= 0.99 * len(samples), f"only {len(complete)} of {len(samples)} stacks reach the root"
    assert {"c1Callback", "c2Catcher", "c2Leaves", ADAPTER} <= {node for path in paths for node in path or ()}
