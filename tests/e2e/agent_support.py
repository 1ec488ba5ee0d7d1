"""What the tests of the JVM agent and libopagent share."""

import contextlib
import re
from collections import Counter

import machine
from jitdump import read_dump
from needs import require

PROGRAMS = machine.SOURCE / "tests/e2e/programs"
TOTAL = "long shop.Prices.total(long, java.lang.String[], int)"


def line_of(file, comment):
    """As perf shows it: "Tax.java:5"."""
    lines = (PROGRAMS / "agent/shop" / file).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if line.endswith("// " + comment)]
    return f"{file}:{number}"


def generated_leaves(samples):
    return [s.stack[0] for s in samples if s.stack and s.stack[0].generated]


def named_share(samples):
    leaves = generated_leaves(samples)
    assert len(leaves) > 100
    return sum(leaf.named for leaf in leaves) / len(leaves)


def source_lines(ws):
    """perf report's samples by (symbol, source line). It takes minutes over a libjvm.so with symbols."""
    report = ws.run([ws.perf, "report", "-i", "jit.data", "--stdio", "-t", "|", "-n", "--sort", "sym,srcline"])
    counts = Counter()
    for row in report.stdout.splitlines():
        if row.strip() and not row.startswith("#"):
            _, count, symbol, line = (cell.strip() for cell in row.split("|")[:4])
            counts[symbol.removeprefix("[.] "), line] += int(count)
    return counts


def lines_in(ws, symbol):
    """One symbol's samples by source line, through perf script, which looks at no other code."""
    images = {leaf.image for leaf in generated_leaves(ws.samples()) if leaf.symbol == symbol}
    listing = ws.run([ws.perf, "script", "-i", "jit.data", "-G", "-F", "ip,srcline", "--dsos", ",".join(images)])
    return Counter(line.strip() for line in listing.stdout.splitlines()[1::2])


def only_dump(ws):
    (path,) = ws.dumps()
    return read_dump(path)


def compile_client(ws, source, *flags, compiler="cc"):
    """Builds one of programs/clients against the shared libopagent."""
    library = machine.BUILD / "lib"
    ws.run([compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-D_GNU_SOURCE", "-pthread", *flags,
            "-I", machine.SOURCE / "include", PROGRAMS / "clients" / source, "-o", "client",
            "-L", library, f"-Wl,-rpath,{library}", "-Wl,--as-needed", "-lopagent"])
    return ws.path / "client"


def in_own_mounts(ws, script, *command, env=None):
    """Runs `script`, then the command, in a mount namespace that ends with them."""
    require(ws.run(["unshare", "-rm", "true"], check=False).returncode == 0, "user namespaces are not allowed here")
    return ws.run(["unshare", "-rm", "sh", "-ec", f'{script}; "$@"', "sh", *command], env=env, check=False)


class RunningShop:
    """A JVM that works when told to."""

    def __init__(self, ws, jdk, process):
        self.ws, self.jdk, self.process = ws, jdk, process

    def work(self, milliseconds):
        print(milliseconds, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def attach(self, options="", library=machine.AGENT):
        """Loads the agent through jcmd, and returns its result."""
        quoted = [f'"{options}"'] if options else []
        reply = self.ws.run([self.jdk.jcmd, self.process.pid, "JVMTI.agent_load", library, *quoted], check=False)
        return int(re.search(r"return code: (-?\d+)", reply.stdout)[1])

    def finish(self):
        """Ends the JVM, and returns what the agent said."""
        _, errors = self.process.communicate("", timeout=60)
        assert self.process.returncode == 0, errors
        return [line for line in errors.splitlines() if line.startswith("jitagent")]


@contextlib.contextmanager
def running_shop(ws, jdk, classes, *flags):
    with ws.start([jdk.java, *flags, "-cp", classes, "Shop"]) as process:
        shop = RunningShop(ws, jdk, process)
        shop.work(300)
        yield shop
