"""The aarch64 tarball's own commands."""

import re
from collections import Counter

import pytest

import guest
import machine
from dispatch import NO_INLINING, callers_of, check_no_false_call, share_with_gap
from exported import MISSING_CALLER, stacks_in
from terminal import without_colour
from waits import check_stuck_stacks

PROGRAMS = machine.SOURCE / "tests/e2e/programs"
SPINNER_STACK = ["call_stub", "void Spinner.main(java.lang.String[])", "void Spinner.outer(long)",
                 *["long Spinner.descend(int, long)"] * 6, "long Spinner.inner(long)"]

# Each order to Spinner is answered by "done". The recording ends with the JVM.
RECORD_RUNNING = """set -e
mkfifo /tmp/in /tmp/out /tmp/said
"$@" </tmp/in >/tmp/out & java=$!
exec 3>/tmp/in 4</tmp/out
echo 300 >&3; read -r done <&4
tree/bin/jitagent record -p $java -F 499 -o out.folded -o out.html 3>&- 2>/tmp/said & recorder=$!
exec 5</tmp/said
while read -r line <&5; do echo "$line" >&2; case $line in *Ctrl-C*) break; esac; done
echo 400 >&3; read -r done <&4
exec 3>&-; cat <&5 >&2; wait $recorder
"""

# The first argument is a command, in which $java is the pid of the JVM that the others start. It runs once the JVM
# has answered an order to spin, or has said that it is ready.
BESIDE_JVM = """set -e
command=$1; shift
mkfifo /tmp/in /tmp/out
"$@" </tmp/in >/tmp/out & java=$!
trap 'kill $java' EXIT
exec 3>/tmp/in 4</tmp/out
echo 300 >&3; read -r answer <&4
eval "$command"
"""


def guest_for(guest_with, host, program, version=17):
    host.run([machine.jdks()[min(machine.jdks())].javac, "-d", ".", PROGRAMS / program])
    return guest.GuestWorkspace(guest_with(guest.PLAIN_CPU), version, host.path)


def run_script(ws, script, *arguments):
    return ws.run(["sh", "-c", script, "sh", *arguments], env={"TERM": "xterm"}).stdout


@pytest.mark.parametrize("how", ["launch", "attach"])
def test_the_tarball_records_a_jvm(guest_with, host, how):
    ws = guest_for(guest_with, host, "record/Spinner.java")
    launch = 'echo 600 | tree/bin/jitagent record -F 499 -o out.folded -o out.html -- "$@"'
    run_script(ws, launch if how == "launch" else RECORD_RUNNING, ws.java, "Spinner")
    ws.fetch()

    stacks = stacks_in((host.path / "out.folded").read_text())
    spinning = [(list(stack), count) for stack, count in stacks.items() if stack[-1] == SPINNER_STACK[-1]]
    right = sum(count for stack, count in spinning if stack[-len(SPINNER_STACK):] == SPINNER_STACK)
    print(f"{right} of {sum(count for _, count in spinning)} stacks in the loop are right")
    assert right >= max(100, 0.99 * sum(count for _, count in spinning))
    assert "<html" in (host.path / "out.html").read_text()


# The C library beside JDK 25 waits in a function without a frame.
@pytest.mark.parametrize("version", guest.TREES, ids="jdk{}".format)
def test_threads_that_blocked_earlier_have_whole_stacks(guest_with, host, version):
    ws = guest_for(guest_with, host, "waits/Waits.java", version)
    ws.run(["ifconfig", "lo", "up"])
    command = """tree/bin/jitagent record -p $java --wall -d 300ms --keep
        tree/bin/jitagent export -i dumps/jitted-record-* -f folded --thread-frames -t 'stuck-*'"""
    check_stuck_stacks(run_script(ws, BESIDE_JVM, command, ws.java, "Waits", "stuck"))


def test_the_link_register_gives_the_caller_that_frame_pointers_skip(guest_with, host):
    ws = guest_for(guest_with, host, "callers/Dispatch.java")
    script = 'tree/bin/jitagent record --stacks fp -F 2k -o out.folded -- "$@" >&2 && cat out.folded'
    stacks = stacks_in(run_script(ws, script, ws.java, *NO_INLINING, "Dispatch", 800))
    check_no_false_call(stacks)
    serving = Counter({stack: count for stack, count in stacks.items() if "call_stub" in stack})
    print(f"{share_with_gap(serving):.2%} of {serving.total()} stacks lack a caller")
    assert "void Dispatch.route()" in callers_of(serving, "itable stub")
    assert MISSING_CALLER not in callers_of(serving, "itable stub")
    # The rest interrupt the one instruction between saving the frame pointer and setting it.
    assert serving.total() > 500 and share_with_gap(serving) < 0.1


def test_top_shows_the_hot_method(guest_with, host):
    host.run(["aarch64-linux-gnu-gcc", machine.SOURCE / "tests/guest/on_terminal.c", "-o", "on_terminal"])
    ws = guest_for(guest_with, host, "record/Spinner.java")
    command = """mkdir -p /dev/pts; mount -t devpts pts /dev/pts; echo 20000 >&3
        ./on_terminal 'in the last' tree/bin/jitagent top --interval 500ms $java
        cat /proc/$java/maps"""
    shown = run_script(ws, BESIDE_JVM, command, ws.java, "Spinner")
    assert re.search(r"(9\d|100)\.\d  Spinner\.inner", without_colour(shown))
    assert "libjitagent.so" in shown and ".dump" not in shown


def test_annotate_shows_the_hot_instructions(guest_with, host):
    ws = guest_for(guest_with, host, "record/Spinner.java")
    script = """echo 600 | tree/bin/jitagent record --keep -F 999 -- "$@" >&2
        tree/bin/jitagent annotate -i dumps/jitted-record-* Spinner.inner"""
    listing = run_script(ws, script, ws.java, "Spinner")
    assert "Spinner.inner (Spinner.java:11)" in listing
    assert re.search(r"%.*\b(madd|mul) +x\d+, ", listing)
