"""Every relative link in the Markdown pages leads to a file, and every anchor to a heading."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from stack.processes import ROOT

PAGES = [
    *ROOT.glob("*.md"),
    *(ROOT / "docs").rglob("*.md"),
    ROOT / "src/screennet/models/MODEL_CARD.md",
]
MARKDOWN = MarkdownIt("commonmark").enable("table")


def tokens_of(page):
    return MARKDOWN.parse(page.read_text(encoding="utf-8"))


def links_in(page):
    for block in tokens_of(page):
        for token in block.children or ():
            if token.type in ("link_open", "image"):
                yield token.attrGet("href") or token.attrGet("src")


def anchors_in(page):
    """Yield each heading's anchor, as GitHub spells it."""
    for opening, heading in pairwise(tokens_of(page)):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            yield re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")


def broken_links_in(page):
    for link in links_in(page):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and url.fragment not in anchors_in(target)):
            yield link


def test_every_link_resolves():
    broken = [(str(p.relative_to(ROOT)), link) for p in PAGES for link in broken_links_in(p)]
    assert broken == []


def test_broken_links_are_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `key`, and more\n"
        "[fine](#the-key-and-more) [fine](page.md) [fine](https://example.org/a#b)\n\n"
        "| In a table |\n|---|\n| [no file](gone.md) ![no picture](gone.png) |\n\n"
        "[no\nheading](page.md#comment)\n"
        "```sh\n# comment\n[not a link](code.md)\n```\n"
    )
    assert list(broken_links_in(page)) == ["gone.md", "gone.png", "page.md#comment"]
