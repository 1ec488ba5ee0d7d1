"""The flame graph page in Chromium and in Firefox. Folded stacks of the same recording give the right values."""

import collections
import contextlib
import functools
import json
import re
import shlex
import sys
from types import SimpleNamespace

import pytest

import machine
from export_support import (HOSTILE_NAME, HOSTILE_THREAD, LOOP, PRICE, SHOP_FLAGS, TAX, export, folded_counts, line_of,
                            plant_hostile_name, record_evenly, started_browser)
from needs import require_program
from workspace import Workspace, agent_flag

NEEDLE, STEADY = (f"long Routes.{method}(long)" for method in ("needleLoop", "steadyLoop"))
LEFT, RIGHT = (f"long Routes.{method}(int)" for method in ("left", "right"))
SWEEP = "Sweeper<1>::sweep(int volatile*)"
PHONE = {"width": 320, "height": 568}


@pytest.fixture(scope="module")
def run(tmp_path_factory, working_perf, jdk, compile_java):
    """A recording of two JVMs and a C++ program, with its page and its stacks."""
    ws = Workspace(tmp_path_factory.mktemp("page"))
    ws.run([require_program("c++"), machine.SOURCE / "tests/e2e/programs/page/sweep.cpp", "-o", "sweep"])
    java = [str(jdk.java), agent_flag(), *SHOP_FLAGS, "-cp"]
    programs = [[*java, str(compile_java("export")), "shop.Shop"], [*java, str(compile_java("page")), "Routes"], ["./sweep"]]
    (ws.path / "all.sh").write_text("set -e\n" + "\n".join(map(shlex.join, programs)))
    record_evenly(ws, ["sh", "all.sh"], 500_000)
    plant_hostile_name(ws)
    export(ws)

    @functools.cache
    def stacks(*options):
        """The page draws a run of nameless interpreter frames as one."""
        counts = collections.Counter()
        for stack, count in folded_counts(export(ws, "--format", "folded", *options).stdout).items():
            counts[tuple(name for caller, name in zip(("", *stack), stack) if not caller == name == "Interpreter")] += count
        return counts

    return SimpleNamespace(ws=ws, page=ws.path / "profile.html", stacks=stacks, samples=sum(stacks().values()))


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    """Starts each browser once."""
    with contextlib.ExitStack() as running:
        yield functools.cache(lambda name: running.enter_context(started_browser(Workspace(tmp_path_factory.mktemp(name)), name)))


@pytest.fixture(params=["chrome", "firefox"])
def browser(browsers, request):
    """No test may cause an error, a dialog or a network request."""
    browsers(request.param).take_problems()
    yield browsers(request.param)
    assert browsers(request.param).take_problems() == []


@pytest.fixture
def page(browser, run):
    browser.show(run.page)
    return browser


def total_in(stacks, *names):
    return sum(count for stack, count in stacks.items() if any(name in stack for name in names))


def boxes_of(stacks, name):
    """The samples in each box of a function, by the path to it."""
    boxes = collections.Counter()
    for stack, count in stacks.items():
        boxes.update({stack[:depth + 1]: count for depth, each in enumerate(stack) if each == name})
    return boxes


def percent(text):
    return float(re.search(r"([\d.]+)%", text)[1])


def share(part, whole):
    return pytest.approx(100 * part / whole, abs=0.0501)


def selected(page):
    """The footer's name and samples."""
    return page.text("#status-name"), int(re.search(r"\(([\d,]+) \w+\)", page.text("#status-cost"))[1].replace(",", ""))


def zoom_to(page, text):
    """Clicks the widest box that matches."""
    page.search(text)
    box = page.widest()
    page.click_at(box["x"], box["y"])
    return box


def test_the_page_counts_the_same_samples(run, page):
    assert selected(page) == ("all", run.samples)
    assert page.text("#summary").startswith(f"{run.samples:,} samples")
    legend = page.texts("#legend li")
    assert sum(map(percent, legend)) == pytest.approx(100, abs=0.5)
    inlined = sum(count for stack, count in run.stacks("--annotate").items() if stack[-1].endswith("_[i]"))
    assert percent(next(item for item in legend if item.startswith("Inlined"))) == share(inlined, run.samples)


def test_the_heading_follows_the_chosen_threads(run, page):
    page.choose_threads("thread:till (")
    till = sum(run.stacks("--thread", "till").values())
    assert page.text("#title").startswith("Thread till (") and selected(page) == ("all", till)
    assert re.match(f"{till:,} samples .* 1 thread ", page.text("#summary"))
    page.choose_threads("process:sweep (")
    assert page.text("#title").startswith("Process sweep (")
    assert selected(page) == ("all", sum(run.stacks("--process", "sweep").values()))


def test_narrow_strips_that_hold_matches_are_coloured(run, browser):
    browser.show(run.page, width=320, height=900)
    needle = boxes_of(run.stacks(), NEEDLE)
    assert len(needle) > 100
    assert browser.widest()["covered"] == 0
    browser.search("needleLoop")
    assert browser.widest()["covered"] == pytest.approx(sum(needle.values()) / run.samples, abs=0.03)


def test_enter_visits_every_match_widest_first(run, page):
    sizes = sorted(boxes_of(run.stacks(), NEEDLE).values(), reverse=True)
    matched = page.search("needleLoop")
    assert percent(matched) == share(sum(sizes), run.samples) and matched.endswith("of all")
    for index in range(5):
        page.press("Enter")
        assert page.text("#matched") == f"{index + 1} of {len(sizes)} · {matched}"
        assert selected(page) == ("Routes.needleLoop", sizes[index])
    assert page.widest()["share"] > 0.01
    page.press(*["Shift+Enter"] * 5)
    assert page.text("#matched").startswith(f"{len(sizes)} of {len(sizes)}") and selected(page)[1] == sizes[-1]
    with page.changing_address():
        page.click("#back")
    assert selected(page) == ("all", run.samples)


def test_the_matched_share_says_when_it_is_of_the_zoom(run, page):
    zoom_to(page, "checkoutLoop")
    (path, size), = boxes_of(run.stacks(), LOOP).most_common(1)
    within = {stack: count for stack, count in run.stacks().items() if stack[:len(path)] == path}
    matched = page.search("Shop.tax")
    assert percent(matched) == share(total_in(within, TAX), size) and matched.endswith("of the zoom")
    assert page.search("Sweeper") == "0.0% of the zoom"
    page.press("Enter")
    assert selected(page)[0] == "Sweeper::sweep"


def test_the_view_lives_in_the_address(page):
    def view():
        return [page.text(part) for part in ("#title", "#status-name", "#status-cost", "#matched")] + [page.widest()["share"]]

    page.choose_threads("thread:till (")
    page.search("checkoutLoop")
    whole = view()
    zoom_to(page, "checkoutLoop")
    zoomed = view()
    assert zoomed[1] == "Shop.checkoutLoop" and zoomed[3] == "100.0% of the zoom"
    address = page.evaluate("location.href")
    page.reload()
    assert view() == zoomed and page.evaluate("document.getElementById('search').value") == "checkoutLoop"
    with page.changing_address():
        page.evaluate("history.back()")
    assert view() == whole

    page.open(address, 1100, 650)
    assert view() == zoomed
    page.click("#back")
    assert view() == whole


def test_an_address_that_does_not_fit_shows_the_whole(run, browser):
    browser.open(run.page.as_uri() + "#threads=x&zoom=99999999-a&range=9&state=x&chosen=99999999&sort=%&what=1", 1100, 650)
    assert selected(browser) == ("all", run.samples)


def test_inverting_applies_to_the_zoom_and_is_undone_exactly(run, page):
    zoom_to(page, "checkoutLoop")
    before = page.evaluate("location.href"), selected(page), page.widest()
    (path, size), = boxes_of(run.stacks(), LOOP).most_common(1)
    leaves = collections.Counter()
    for stack, count in run.stacks().items():
        leaves[stack[-1]] += count * (stack[:len(path)] == path)

    page.press("i")
    assert selected(page) == ("all within Shop.checkoutLoop", size)
    page.press("ArrowDown", "d")
    assert selected(page)[1] == max(leaves.values()) == leaves[page.texts("#details p")[0]]
    assert "Self" in page.text("#details") and "Total" not in page.text("#details")
    hottest = selected(page)[0]
    page.press("ArrowDown")
    assert f"Self of {hottest} by this path" in page.text("#details")
    page.press("d", "i")
    assert (page.evaluate("location.href"), selected(page), page.widest()) == before


def test_the_inverted_tree_is_searched_too(run, page):
    page.press("i")
    paths = {stack[stack.index(NEEDLE):] for stack in run.stacks() if NEEDLE in stack}
    assert percent(page.search("needleLoop")) == share(total_in(run.stacks(), NEEDLE), run.samples)
    page.press("Enter")
    assert page.text("#matched").startswith(f"1 of {len(paths)} ")
    assert selected(page) == ("Routes.needleLoop", sum(count for stack, count in run.stacks().items() if stack[-1] == NEEDLE))


@pytest.mark.parametrize("touch", [False, True], ids=["click", "tap"])
def test_the_selections_details_are_reachable(run, browser, touch):
    size = PHONE if touch else {"width": 1100, "height": 650}
    browser.show(run.page, **size)
    browser.search("checkoutLoop")
    browser.press("Enter")
    box = browser.widest()
    (browser.tap if touch else browser.click_at)(box["x"], box["y"])
    browser.wait("location.hash.includes('zoom=')")
    browser.click("#show-details")
    for expected in (LOOP, "shop/Shop.java", f"Shop.java:{line_of('checkoutLoop')}", "Self", "Compiled"):
        assert expected in browser.text("#details")
    for part in ("#details", "#show-details", "#search", "#table", "#show-help"):
        bounds = browser.bounds(part)
        assert 0 <= bounds["left"] < bounds["right"] <= size["width"] and 0 <= bounds["top"] < bounds["bottom"] <= size["height"]
    assert browser.evaluate("details.scrollWidth <= details.clientWidth")


def test_the_tooltip_shows_file_and_line(page):
    page.search("checkoutLoop")
    box = page.widest()
    page.move(box["x"], box["y"])
    assert "shop/Shop.java" in page.text("#tooltip") and f"Shop.java:{line_of('checkoutLoop')}" in page.text("#tooltip")


def test_the_keyboard_moves_and_zooms(run, page):
    page.press("/")
    page.type("checkoutloop")
    whole = page.widest()["share"]
    assert whole == pytest.approx(max(boxes_of(run.stacks(), LOOP).values()) / run.samples, abs=0.01)
    page.click("#summary")
    page.press("n", "Enter")
    assert page.widest()["share"] > 0.99
    page.press("ArrowUp")
    assert selected(page)[0] == "Shop.price"
    with page.changing_address():
        page.press("Backspace")
    assert page.widest()["share"] == whole
    page.press("n", "Enter", "Escape")
    assert page.widest()["share"] == whole
    page.press("Escape")
    assert page.widest()["share"] == 0


@pytest.mark.parametrize("case", [str.lower, str.upper], ids=["lower", "upper"])
def test_shortcuts_work_in_the_thread_menu(page, case):
    zoom_to(page, "checkoutLoop")
    page.choose_threads("thread:till (")
    title = page.text("#title")
    page.evaluate("document.getElementById('threads').focus()")
    page.press(case("c"))
    page.wait("document.getElementById('notice').textContent")
    assert page.text("#notice") == "Copied Shop.checkoutLoop"
    page.press(case("t"), "/", "Control+v")
    assert page.evaluate("document.getElementById('search').value") == LOOP
    assert page.evaluate("document.documentElement.dataset.theme") == "dark" and page.text("#title") == title


def test_a_double_click_zooms_to_that_box(page):
    page.search("checkoutLoop")
    box = page.widest()
    page.click_at(box["x"], box["y"], 2)
    assert selected(page)[0] == "Shop.checkoutLoop" and page.widest()["share"] > 0.99


def test_names_match_as_they_are_displayed(run, page):
    assert percent(page.search("Sweeper::sweep")) == share(total_in(run.stacks(), SWEEP), run.samples) != 0
    assert percent(page.search("^Shop.price")) == share(total_in(run.stacks(), PRICE), run.samples)
    assert percent(page.search("^(tax|price)$")) == 0
    page.click("#regex")
    # Nearly every sample in tax is also in price, and must count once.
    assert percent(page.matched()) == share(total_in(run.stacks(), TAX, PRICE), run.samples)
    assert page.search("(") == "invalid pattern"


def test_no_pattern_freezes_the_page(run, page):
    page.open(run.page.as_uri() + r"#regex=1&search=(\w%2B\.?)%2BHashMap", 1100, 650)
    page.press("ArrowUp")
    assert selected(page)[0] != "all"
    assert page.text("#matched") in ("searching…", "pattern too slow")
    assert percent(page.search("tax$")) == share(total_in(run.stacks(), TAX), run.samples)


def test_a_damaged_file_says_so(run, browser):
    whole = run.page.read_text()
    data = whole.index(">", whole.index('<script id="profile"')) + 1
    middle = (data + len(whole)) // 2
    cuts = [whole.index("<style>") + 50, whole.index("<footer>"), data - 2000, data, middle]
    changed = whole[:middle] + whole[middle:middle + 20].swapcase() + whole[middle + 20:]
    for index, text in enumerate([*(whole[:cut] for cut in cuts), changed]):
        path = run.ws.path / f"damaged-{index}.html"
        path.write_text(text)
        browser.show(path)
        assert browser.text("#failure h1") == "This file is damaged"
    browser.show(run.page)
    browser.take_problems()


def test_the_table_sorts_functions(run, page):
    stacks = run.stacks()
    for column, cost_of in enumerate([lambda name: sum(n for stack, n in stacks.items() if stack[-1] == name),
                                      functools.partial(total_in, stacks)]):
        rows = page.rows("#function-rows")
        shares = [percent(row[column]) for row in rows]
        assert shares == sorted(shares, reverse=True)
        for name in (TAX, NEEDLE, SWEEP, LEFT) if column else (TAX, NEEDLE, SWEEP):
            assert shares[[row[2] for row in rows].index(name)] == share(cost_of(name), run.samples)
        page.click("th[data-column=total]")
    assert percent(page.rows("#function-rows")[0][1]) < 0.1
    page.search("Loop(long)")
    page.click("th[data-column=name]")
    assert [row[2] for row in page.rows("#function-rows")] == [NEEDLE, STEADY, LOOP]


def test_the_table_shows_callers_and_callees(run, page):
    page.search("Routes.left")
    page.click("#function-rows button")
    callers, callees = collections.Counter(), collections.Counter()
    for stack, count in run.stacks().items():
        calls = set(zip(stack, stack[1:]))
        callers.update({caller: count for caller, callee in calls if callee == LEFT})
        callees.update({callee: count for caller, callee in calls if caller == LEFT})
    assert {LEFT, RIGHT} <= callers.keys() and {LEFT, RIGHT, NEEDLE} <= callees.keys()
    whole = total_in(run.stacks(), LEFT)
    for table, expected in (("#callers", callers), ("#callees", callees)):
        assert {name: percent(text) for text, name in page.rows(table)} == {name: share(n, whole) for name, n in expected.items()}
    page.click(f"#callees button[title='{NEEDLE}']")
    assert page.text("#chosen-name") == "Routes.needleLoop"


def test_dragging_in_the_strip_selects_a_time(run, page):
    page.choose_threads("thread:router (")
    router = selected(page)[1]
    track = page.bounds("#track")
    left, right, y = round(track["left"]), round(track["right"]), round(track["top"]) + 10

    def samples_in(start, end):
        page.drag(start, y, end)
        return selected(page)[1]

    # Find a time in the midst of this thread's work, wherever the machine's load has put it.
    low, high = left + 5, right - 5
    while not router / 4 < (early := samples_in((low + high) // 2, left - 5)) < router / 2:
        assert high - low > 1
        low, high = ((low + high) // 2, high) if early <= router / 4 else (low, (low + high) // 2)
    assert page.text("#summary").startswith(f"{early:,} samples")
    assert percent(page.search("steadyLoop")) == 0
    assert samples_in((low + high) // 2, right + 5) == router - early
    steady = total_in(run.stacks(), STEADY)
    assert percent(page.matched()) == share(steady, router - early)
    page.click("#whole-time")
    assert selected(page)[1] == router


def test_own_code_gives_native_time_to_its_managed_caller(run, page):
    zoom_to(page, "checkoutLoop")
    page.press("o")
    assert selected(page)[0] == "Shop.checkoutLoop"
    page.press("Escape", "Escape")
    assert selected(page) == ("all", run.samples)
    for native in ("Sweeper", "call_stub"):
        assert total_in(run.stacks(), SWEEP, "call_stub") > 0 and percent(page.search(native)) == 0
    for name in (TAX, "[JIT compiler]"):
        assert percent(page.search(name)) == share(total_in(run.stacks("--own-code"), name), run.samples) != 0


def test_names_stay_text(page):
    page.search("onerror")
    page.press("Enter")
    page.click("#show-details")
    assert HOSTILE_NAME in page.text("#details") and page.rows("#function-rows")[0][2] == HOSTILE_NAME
    page.choose_threads(f"thread:{HOSTILE_THREAD}")
    assert HOSTILE_THREAD in page.text("#title") and page.texts("img, b") == []


def test_warnings_are_shown(run, browser):
    dumps, hidden = run.ws.path / "dumps", run.ws.path.with_name(run.ws.path.name + "-dumps")
    dumps.rename(hidden)
    try:
        printed = export(run.ws, "-o", "nameless.html").stderr
    finally:
        hidden.rename(dumps)
    browser.show(run.ws.path / "nameless.html")
    browser.click("#warnings summary")
    notes = browser.texts("#warnings li")
    assert len(notes) == printed.count("warning:") > 0
    assert all(note[1:30] in printed for note in notes) and browser.bounds("#warnings ul")["height"] > 0


@pytest.fixture(scope="module")
def faults(tmp_path_factory, working_perf):
    """A recording whose periods the kernel kept changing, and its report."""
    ws = Workspace(tmp_path_factory.mktemp("faults"))
    program = [sys.executable, "-c", "for _ in range(20): bytes(1) * 40_000_000"]
    ws.run([machine.JITAGENT, "record", "--keep", "-F", "1000", "-e", "page-faults:u", "-o", "faults.html", "--", *program])
    (recording,) = ws.path.rglob("perf.data")
    report = json.loads(ws.run([machine.JITAGENT, "report", "--json", "-i", recording]).stdout)["events"][0]
    return SimpleNamespace(page=ws.path / "faults.html", report=report)


def test_uneven_periods_are_weighed(faults, browser):
    browser.show(faults.page)
    assert browser.text("#summary").startswith(f"{faults.report['samples']:,} samples")
    assert f"({faults.report['period']:,} events)" in browser.text("#status-cost")
    assert percent(browser.rows("#function-rows")[0][0]) == pytest.approx(faults.report["rows"][0]["percent"], abs=0.06)


@pytest.fixture(scope="module")
def waits(tmp_path_factory, working_perf):
    """A wall-clock page, and the samples in each state according to the Firefox profile of the same run."""
    ws = Workspace(tmp_path_factory.mktemp("waits"))
    program = [sys.executable, "-c", "import time\ntime.sleep(0.5)\nwhile time.process_time() < 0.3: pass"]
    ws.run([machine.JITAGENT, "record", "--wall", "-e", "cpu-clock", "-o", "wall.html", "-o", "wall.json", "--", *program])
    firefox = json.loads((ws.path / "wall.json").read_text())
    frames, categories = firefox["shared"]["stackTable"]["frame"], firefox["shared"]["frameTable"]["category"]
    states = collections.Counter(
        "waiting" if firefox["meta"]["categories"][categories[frames[stack]]]["name"] == "Waiting" else "running"
        for thread in firefox["threads"] for stack in thread["samples"]["stack"])
    return SimpleNamespace(page=ws.path / "wall.html", states=states)


def test_the_state_menu_parts_waiting_from_running(waits, browser):
    browser.show(waits.page)
    for state in ("waiting", "running"):
        browser.select("#state", state)
        assert waits.states[state] > 1
        assert browser.text("#summary").startswith(f"{waits.states[state]:,} {state} samples")


def test_the_differential_graph_shows_what_vanished(ws, browser):
    for name, stacks in {"before": "main;gone 2000\nmain;same 2000\nmain;slower 500\n",
                         "after": "main;fresh 1000\nmain;same 2010\nmain;slower 2490\n"}.items():
        (ws.path / f"{name}.folded").write_text(stacks)
    ws.run([machine.JITAGENT, "diff", "before.folded", "after.folded", "-o", "diff.html"])
    browser.show(ws.path / "diff.html")
    assert browser.text("#summary").startswith("Before 4,500 samples · after 5,500 samples · +22.2%")
    for color, name, width, verdict in [("--vanished", "gone", 0.2, "vanished"), ("--new", "fresh", 0.1, "new"),
                                        ("--same", "same", 0.401, "within noise")]:
        box = browser.widest(color)
        assert box["share"] == pytest.approx(width, abs=0.01)
        browser.move(box["x"], box["y"])
        assert browser.text("#tooltip strong") == name and verdict in browser.text("#tooltip")
    assert [(name, change) for change, _, name in browser.rows("#function-rows")[:3]] == [
        ("gone", "−2,000 samples"), ("slower", "+1,990 samples"), ("fresh", "+1,000 samples")]
    browser.click("#share")
    assert browser.rows("#function-rows")[0] == ["−44.4 pt", "−44.4 pt", "gone"]


def test_the_page_follows_the_system_theme_until_told_otherwise(run, browsers):
    browser = browsers("chrome")  # Firefox's driver cannot change the system's theme.
    browser.show(run.page)
    backgrounds = []
    for step in (lambda: browser.prefer("dark"), lambda: browser.press("t"), lambda: browser.prefer("light")):
        step()
        backgrounds.append(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
    dark, toggled, light = backgrounds
    assert light == toggled != dark
