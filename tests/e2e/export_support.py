"""What the tests of the exports and of the page share: programs/export, and a browser to drive."""

import contextlib
import json
import subprocess

import machine
from needs import require, require_program

BROWSER_TOOLS = machine.SOURCE / "tests/e2e/browser"
SOURCES = machine.SOURCE / "tests/e2e/programs/export"
SHOP_FLAGS = ["-XX:+PreserveFramePointer", "-XX:-TieredCompilation", "-Xbatch", "-XX:CompileCommand=quiet",
              "-XX:CompileCommand=dontinline,*::*Loop"]
LOOP, PRICE, TAX = (f"long shop.Shop.{method}(long)" for method in ("checkoutLoop", "price", "tax"))
PLACEHOLDER = b"placeholderForANameThatIsAnythingButHarmlessInAPageOrInJsonLoop"
HOSTILE = b"</script><img src=x onerror=alert(1)><!--\"'\\&amp;\xff".ljust(len(PLACEHOLDER), b"_")
HOSTILE_NAME = f"long shop.Shop.{HOSTILE.decode(errors='replace')}(long)"
HOSTILE_THREAD = '<b>"stock"</b>'


def line_of(comment):
    lines = (SOURCES / "shop/Shop.java").read_text().splitlines()
    return 1 + next(index for index, line in enumerate(lines) if line.endswith(f"// {comment}"))


def record_evenly(ws, command, period_ns):
    """At a fixed frequency, the kernel may change even a clock's period, and samples are then weighed."""
    words = ws.record_command("-g")
    at = words.index("-F")
    ws.run([*words[:at], "-c", period_ns, *words[at + 2:], "--", *command])


def plant_hostile_name(ws):
    for dump in ws.dumps():
        dump.write_bytes(dump.read_bytes().replace(PLACEHOLDER, HOSTILE))


def export(ws, *arguments, check=True):
    return ws.run([machine.JITAGENT, "export", *arguments], check=check)


def folded_counts(text):
    counts = {tuple(stack.split(";")): int(count) for stack, count in (line.rsplit(" ", 1) for line in text.splitlines())}
    assert len(counts) == len(text.splitlines())
    return counts


def require_node(package):
    require((BROWSER_TOOLS / "node_modules" / package).exists(), f"run: npm ci --ignore-scripts --prefix {BROWSER_TOOLS}")
    return require_program("node")


class Browser:
    """Has the calls of browser/driver.js as methods, and reads the page."""

    def __init__(self, driver):
        self.driver = driver

    def __getattr__(self, call):
        def send(*arguments):
            print(json.dumps([call, *arguments]), file=self.driver.stdin, flush=True)
            line = self.driver.stdout.readline()
            assert line, self.driver.stderr.read()
            answer = json.loads(line)
            assert "error" not in answer, answer["error"]
            return answer["value"]

        return send

    def show(self, path, width=1100, height=650):
        self.open(path.as_uri(), width, height)

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.textContent)")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def rows(self, selector):
        return self.evaluate(f"[...document.querySelector('{selector}').rows].map((row) => [...row.cells]"
                             ".map((cell) => cell.querySelector('button')?.title ?? cell.textContent))")

    def bounds(self, selector):
        return self.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")

    def search(self, text):
        """Replaces the search, and returns what the page says of the matches."""
        self.click("#search")
        self.press("Control+a")
        self.paste(text)
        return self.matched()

    def matched(self):
        self.wait("document.getElementById('matched').value !== 'searching…'")
        return self.text("#matched")

    def choose_threads(self, start):
        values = self.evaluate("[...document.getElementById('threads').options].map((option) => option.value)")
        self.select("#threads", next(value for value in values if value.startswith(start)))

    @contextlib.contextmanager
    def changing_address(self):
        """Back takes effect some time after it was asked for."""
        before = self.evaluate("location.href")
        yield
        self.wait(f"location.href !== {json.dumps(before)}")


@contextlib.contextmanager
def started_browser(ws, name):
    program = require_program({"chrome": "chromium", "firefox": "firefox-esr"}[name])
    with ws.start([require_node("puppeteer-core"), BROWSER_TOOLS / "driver.js", name, program]) as driver:
        yield Browser(driver)
        # The driver closes the browser, which is in a process group of its own, when its input ends.
        with contextlib.suppress(subprocess.TimeoutExpired):
            driver.communicate(timeout=120)
