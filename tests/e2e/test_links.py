"""Each link of the README and the manual leads somewhere, in an installed copy too."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from machine import BUILD, SOURCE


def parse(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    tokens, seen = parse(page), Counter()
    for opening, heading in zip(tokens, tokens[1:]):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def links_of(page):
    parts = [part for token in parse(page) for part in token.children or []]
    return [part.attrGet("href") or part.attrGet("src") for part in parts if part.type in ("link_open", "image")]


def follow_links(top):
    """The dead links of the pages that can be reached from the README, and those pages."""
    dead, pages = [], [top / "README.md"]
    for page in pages:
        for link in links_of(page):
            url = urlsplit(link)
            if url.scheme:
                continue
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors_of(target)):
                dead.append(f"{page.relative_to(top)}: {link}")
            elif target.suffix == ".md" and target not in pages:
                pages.append(target)
    return dead, pages


def test_the_installed_manual_has_no_dead_link_and_no_page_without_a_link_to_it(ws):
    ws.run(["cmake", "--install", BUILD, "--component", "doc", "--prefix", "prefix"])
    top = (ws.path / "prefix/share/doc/jitagent").resolve()
    dead, pages = follow_links(top)
    assert dead == []
    expected = [SOURCE / "README.md", *(SOURCE / "docs").rglob("*.md")]
    assert {page.relative_to(top) for page in pages} == {page.relative_to(SOURCE) for page in expected}


def test_dead_links_are_noticed(tmp_path):
    (tmp_path / "README.md").write_text("[a](a.md#the--g-flag) [b](a.md#the--g-flag-1) [c](a.md#none) ![d](d.png)\n")
    (tmp_path / "a.md").write_text("# The `-g` flag\n\n# The `-g` flag\n\n| x |\n|---|\n| [e](../e) |\n")
    assert follow_links(tmp_path)[0] == ["README.md: a.md#none", "README.md: d.png", "a.md: ../e"]
