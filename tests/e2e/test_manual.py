"""Runs the commands of the README and of the getting-started page, as those pages print them."""

import os
import re
import zipfile
from dataclasses import dataclass

from machine import BUILD, SOURCE
from record_support import spin

# These install packages or run the tests. test_packaging.py covers the demo and the installation.
NOT_RUN = ("examples/demo", "sudo cmake --install", "tests/run")
# What a page may show of the example: its methods, its source lines and its result.
EXAMPLE_FACT = re.compile(r"Spelling\.java:\d+|Spelling\.\w+|\d+ mistakes")


@dataclass
class Step:
    command: str
    shown: str = ""  # the output that the page prints for it


def steps_in(page):
    """Commands are the lines of `sh` blocks, and the lines of `console` blocks that start with `$ `."""
    text = (SOURCE / page).read_text()
    fenced = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
    assert not re.search(r"\n\n {4}", fenced.sub("", text)), f"{page} has an indented block, which would not be run"
    steps = []
    for language, block in fenced.findall(text):
        assert language in ("sh", "console", "java", "diff"), f"{page}: does a block of '{language}' hold commands?"
        for line in block.replace("\\\n", "").splitlines():
            if language == "sh" or (language == "console" and line.startswith("$ ")):
                steps.append(Step(line.removeprefix("$ ")))
            elif language == "console":
                steps[-1].shown += line + "\n"
    return [step for step in steps if step.command.strip() and not step.command.startswith(NOT_RUN)]


def run_steps(ws, jdk, steps, stand_ins=()):
    """Runs the steps in one shell, as a reader would, and returns the output of each."""
    script = ["set -eo pipefail"]
    for number, step in enumerate(steps):
        # Not every machine has a cycle counter, and all tests sample the clock.
        command = re.sub(r"\b(perf|jitagent) record ", r"\g<0>-e cpu-clock ", step.command)
        for printed, real in stand_ins:
            command = command.replace(printed, str(real))
        script.append(f"{{ {command}\n}} >'{ws.path}/step-{number}.txt' 2>&1")
    path = os.pathsep.join([str(BUILD / "bin"), str(jdk.home / "bin"), ws.env["PATH"]])
    result = ws.run(["bash", "-c", "\n".join(script)], {"PATH": path}, check=False)
    files = [ws.path / f"step-{number}.txt" for number in range(len(steps))]
    outputs = [file.read_text() for file in files if file.exists()]
    assert outputs, result.stderr
    assert result.returncode == 0, f"$ {steps[len(outputs) - 1].command}\n{outputs[-1]}{result.stderr}"
    return outputs


def test_the_readme_on_a_program_that_it_starts(perf, jdk):
    perf.run([jdk.javac, "-d", "classes", SOURCE / "examples/java/Spelling.java"])
    with zipfile.ZipFile(perf.path / "app.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: Spelling\n")
        jar.write(perf.path / "classes/Spelling.class", "Spelling.class")
    steps = [step for step in steps_in("README.md") if "PID" not in step.command]
    outputs = run_steps(perf, jdk, steps, [("/usr/local", BUILD)])

    for start in ("jitagent record", "perf report"):
        (output,) = [output for step, output in zip(steps, outputs) if step.command.startswith(start)]
        assert re.search(r"Spelling\.|java\.util\.ArrayList\.indexOfRange", output)
    assert (perf.path / "profile.html").read_text().startswith("<!doctype html>")


def test_the_readme_on_a_running_jvm(perf, jdk, compile_java):
    steps = [step for step in steps_in("README.md") if "PID" in step.command]
    with perf.start([jdk.java, "-cp", compile_java("record"), "Spinner"]) as jvm:
        spin(jvm, 300)
        print(600_000, file=jvm.stdin, flush=True)  # busy until the block ends
        outputs = run_steps(perf, jdk, steps, [("PID", jvm.pid), ("-d 30", "-d 1")])
    assert "Spinner." in outputs[0]


def test_getting_started(perf, jdk):
    (perf.path / "examples").symlink_to(SOURCE / "examples")
    steps = steps_in("docs/getting-started.md")
    outputs = run_steps(perf, jdk, steps)

    assert any(EXAMPLE_FACT.search(step.shown) for step in steps)
    for step, output in zip(steps, outputs):
        missing = set(EXAMPLE_FACT.findall(step.shown)) - set(EXAMPLE_FACT.findall(output))
        assert not missing, f"$ {step.command}\n{output}"

    # The page's story: the list's search is the hot spot, and the fix removes it.
    before, after = [output for step, output in zip(steps, outputs) if "jitagent record" in step.command]
    assert "ArrayList.indexOfRange" in before and "ArrayList.indexOfRange" not in after
