"""The threads that e2e/programs/waits/Waits.java blocks for good."""

STUCK = ["inSleep", "inMonitor", "inPark", "inRead", "inTimedRead", "inAccept", "inSelect", "inPipe"]


def check_stuck_stacks(folded: str) -> None:
    """Takes the folded stacks of those threads, with the thread's name as a frame."""
    stacks = dict(line.rsplit(" ", 1) for line in folded.splitlines())
    assert len(stacks) == len(STUCK)
    for method in STUCK:
        [stack] = [stack for stack in stacks if f"stuck-{method}" in stack]
        assert "thread_native_entry" in stack or "java_start" in stack
        assert stack.index("java.lang.Thread.run()") < stack.index(f"Waits.{method}(")
        assert stack.count("Waits.in") == 1 and "Interpreter" not in stack.split(";")
    assert len(set(stacks.values())) == 1
