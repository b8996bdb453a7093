"""The docs name each line of offered.txt. Only whole words that are set as code count."""

import re
from pathlib import Path

import pytest

HEADING_OR_CODE = re.compile(r"^(#+) |^ *```\w*\n(.*?)```|`([^`]+)`", re.MULTILINE | re.DOTALL)


def words_of(text):
    return set(re.findall(r"[\w-]+", text))


class Manual:
    def __init__(self, pages):
        self.code = []  # each span, and each line of a block
        self.sections = []  # the words in each section's code, with those of the introductions above it
        for page in pages:
            self._read(page)

    def _read(self, page):
        open_sections = [(0, words := set())]
        self.sections.append(words)
        for heading, block, span in HEADING_OR_CODE.findall(page):
            if heading:
                open_sections = [each for each in open_sections if each[0] < len(heading)]
                open_sections.append((len(heading), words := set(open_sections[-1][1])))
                self.sections.append(words)
            else:
                self.code += block.splitlines() or [span]
                words |= words_of(block or span)

    def names(self, line):
        kind, _, name = line.partition(" ")
        if kind in ("command", "flag"):  # with its command, as it would be typed
            return any(words_of(name) <= words_of(code) for code in self.code)
        if kind == "route":
            path = re.escape(name.split()[1]).replace(r"\*", "[A-Z]+")
            return any(re.search(rf"(?<![\w/]){path}(?![\w/])", code) for code in self.code)
        return any(words_of(name) <= words for words in self.sections)


def test_the_docs_name_whatever_is_offered():
    pages = (Path(__file__).parents[2] / "docs").rglob("*.md")
    manual = Manual(page.read_text() for page in pages if page.name != "architecture.md")
    offered = Path(__file__).with_name("offered.txt").read_text().splitlines()
    assert [line for line in offered if not manual.names(line)] == []


@pytest.mark.parametrize(
    ("line", "named", "not_named"),
    [
        ("command pm log", "`pm log`", "`pm login`, and pm log in prose"),
        ("flag pm log --order", "`pm log [--order N]`", "`pm log --order-by`, `pm proof --order`"),
        ("flag pm log --format csv", r"`pm log [--format table\|csv]`", "`pm log --format table`, `csv`"),
        ("setting test_mode", "`test_mode`", "`test_mode_recipient`"),
        ("environment SECRET_KEY", "```sh\nSECRET_KEY=x\n```", "`SECRET_KEY_FALLBACKS`"),
        ("variable store.url", "`store` has `url`", "# Page\n## One\n`store`\n## Two\n`url`"),
        ("setup rules.code", "# Keys\n`code`\n## `[[rules]]`", "## `[[rules]]`\nIts code."),
        ("route POST /hooks/*", "`POST /hooks/SOURCE`", "`POST /hooks/SOURCE/ENTITY`"),
    ],
)
def test_a_name_counts_only_whole_in_code_and_in_its_context(line, named, not_named):
    assert Manual([named]).names(line)
    assert not Manual([not_named]).names(line)
