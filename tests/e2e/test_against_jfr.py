"""jitagent and the JDK's own Flight Recorder agree on where javac spends its time."""

import collections
import itertools
import platform

import pytest

import machine
from agreement import agreement, java_stacks, jfrs_method, jitagents_method, stacks_below
from exported import stacks_in
from needs import require_jdk

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are for x86-64")

# From JDK 25, JFR can sample by CPU time, so a busy machine does not shift its shares.
JFR = ["-XX:FlightRecorderOptions=stackdepth=1024", "-Xlog:jfr+startup=off",
       "-XX:StartFlightRecording=filename=javac.jfr,settings=none,+jdk.CPUTimeSample#enabled=true,"
       "+jdk.CPUTimeSample#throttle=2ms"]


def in_javac(stacks):
    """Leaves out the start and end of the JVM, which JFR does not see."""
    return stacks_below("com.sun.tools.javac.Main.main", stacks)


def outside_the_vm(stacks):
    """JFR samples a thread in Java code or in a JNI library, but not while the VM works for it."""
    def is_in_vm(stack):
        below_java = itertools.takewhile(lambda name: not jitagents_method(name), reversed(stack))
        return any("::" in name or name.startswith("JVM_") for name in below_java)

    return collections.Counter({stack: count for stack, count in stacks.items() if not is_in_vm(stack)})


def test_javacs_top_methods_have_the_same_totals(perf):
    """A shorter run than this one is mostly warm-up, whose time in the VM JFR sees in part, and has too few samples."""
    jdk = require_jdk(25)
    perf.run([machine.JITAGENT, "record", "-F", 499, "-o", "out.folded", "--", jdk.java, *JFR, "-XX:+UseSerialGC",
              *perf.javac_arguments(jdk)])
    folded_by_jfr = perf.run([jdk.java, machine.SOURCE / "tests/e2e/programs/jfr/Fold.java", "javac.jfr"]).stdout
    ours = in_javac(java_stacks(outside_the_vm(stacks_in((perf.path / "out.folded").read_text())), jitagents_method))
    found = agreement(ours, in_javac(java_stacks(stacks_in(folded_by_jfr), jfrs_method)))
    print(f"{ours.total()} samples; the largest difference is {found.largest:.1f} points")
    assert found.absent == []
    assert len(found.far) <= 3, found.far
