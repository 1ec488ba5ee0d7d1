"""Compares two profilers' Java stacks of one run. A method is "package.Class.method", as all of them can say."""

import collections
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass

Stacks = collections.Counter[tuple[str, ...]]  # root first

TOP_METHODS = 100
TOLERANCE = 3.0  # percentage points


def _stable(method: str) -> str | None:
    """Leaves out the JVM's own glue, which profilers name in different ways or hide."""
    glue = r"\$\$(Lambda|TypeSwitch)|^java\.lang\.invoke\.(LambdaForm\$|\w+\$Holder|MethodHandle\.)"
    return None if re.search(glue, method) else method


@functools.cache
def jitagents_method(name: str) -> str | None:
    method = re.fullmatch(r"[^ (:]+ ([^ (:]+\.[^ (]+)\(.*\)", name)
    return _stable(method[1]) if method else None


@functools.cache
def async_profilers_method(name: str) -> str | None:
    """For its option `ann`, which marks Java frames."""
    method = re.fullmatch(r"(.+\..+)_\[[j01i]\]", name)
    return _stable(method[1].replace("/", ".")) if method else None


jfrs_method = functools.cache(_stable)


def java_stacks(stacks: Stacks, method_of: Callable[[str], str | None]) -> Stacks:
    found: Stacks = collections.Counter()
    for stack, count in stacks.items():
        if methods := tuple(method for name in stack if (method := method_of(name))):
            found[methods] += count
    return found


def stacks_below(method: str, stacks: Stacks) -> Stacks:
    return collections.Counter({stack: count for stack, count in stacks.items() if method in stack})


def total_percentages(stacks: Stacks) -> dict[str, float]:
    """From the highest down."""
    totals: collections.Counter[str] = collections.Counter()
    for stack, count in stacks.items():
        totals.update(dict.fromkeys(stack, count))
    whole = stacks.total()
    return {method: 100 * count / whole for method, count in totals.most_common()}


@dataclass(frozen=True)
class Agreement:
    """Of the peer's top methods by total time."""

    absent: list[str]
    differences: dict[str, float]  # ours minus the peer's, in points

    @property
    def largest(self) -> float:
        return max(abs(points) for points in self.differences.values())

    @property
    def far(self) -> dict[str, float]:
        return {method: round(points, 1) for method, points in self.differences.items() if abs(points) > TOLERANCE}


def agreement(ours: Stacks, peers: Stacks) -> Agreement:
    our_totals = total_percentages(ours)
    top = dict(list(total_percentages(peers).items())[:TOP_METHODS])
    assert len(top) == TOP_METHODS, "the peer saw too few methods"
    return Agreement([method for method in top if method not in our_totals],
                     {method: our_totals.get(method, 0) - percent for method, percent in top.items()})


def percent_with_unknown_call(stacks: Stacks, reference: Stacks) -> float:
    """The samples in which one method calls another that it never calls in `reference`."""
    known = {call for stack in reference for call in zip(stack, stack[1:])}
    return 100 * sum(n for stack, n in stacks.items() if not known.issuperset(zip(stack, stack[1:]))) / stacks.total()
