"""Each block of code in the README and the manual is run: in an example, in a test, or here."""

import functools
import re
import sys
import textwrap

import pytest

from support import ROOT, output_of, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_BY_CI = ["examples", "tests", "java/test", "java/junit/src/test"]
SUFFIXES = {"python": ".py", "java": ".java"}
BLOCK = re.compile(r"^( *)```(python|java)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)")


def lines_of(code):
    return "".join(f"\n{line.strip()}" for line in code.splitlines() if line.strip()) + "\n"


@functools.cache
def sources(language):
    paths = [path for top in RUN_BY_CI for path in (ROOT / top).rglob(f"*{SUFFIXES[language]}")]
    own = [path for path in paths if "build" not in path.relative_to(ROOT).parts]
    return [lines_of(path.read_text("utf-8")) for path in own]


def unquoted_blocks(page, language):
    """Returns the blocks that no example or test has line for line, indentation aside."""
    blocks = [code for _, kind, code in BLOCK.findall(page.read_text("utf-8")) if kind == language]
    return [x for x in blocks if not any(lines_of(x) in source for source in sources(language))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_java_comes_from_an_example_or_a_test(page):
    assert unquoted_blocks(page, "java") == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_is_quoted_or_runs_in_an_empty_folder(page, tmp_path):
    program = "\n\n".join(map(textwrap.dedent, unquoted_blocks(page, "python")))
    script, folder = tmp_path / "test_page.py", tmp_path / "empty"
    script.write_text(program, "utf-8")
    folder.mkdir()
    if program:
        runner = ["-m", "pytest"] if re.search(r"^def test_", program, re.MULTILINE) else []
        output_of(run(sys.executable, *runner, script, cwd=folder))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in LINK.findall(prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
