"""Runs the snippets of the README and the manual, page by page, in a stand-in for the root of the repository.

- The `python` blocks of a page run in order, in one namespace.
- In an `sh` block, each line that starts with a command of ours or runs an example must succeed, unless its comment
  starts with "fails".
- A block whose first line is a comment with just a file's name, such as `// model.mlir`, is written to that file.
"""

import linecache
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from enzyme_mlir.cli import main, opt
from harness.fortran import HAS_FLANG

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?://|#|!) ([\w-]+\.\w+)\n")
COMMAND = re.compile(r"(?:\$ )?(?:tools/run |tools/)?((?:enzyme-[\w+]+ |python examples/).*?)(?: +# (.*))?")
SOURCE_PATH = re.compile(r"`([\w.-]+/(?:[\w-]+/)*(?:[\w-]+\.\w+)?|(?:tools|\.ci)/[\w-]+|\w+\.py)`")
IN_PROCESS = {"enzyme-mlir": main.run, "enzyme-opt": opt.run}


def blocks_of(page):
    text = page.read_text()
    return [(found[1], found[2], text.count("\n", 0, found.start(2))) for found in BLOCK.finditer(text)]


def status_of(command):
    name, *arguments = shlex.split(command)
    if name in IN_PROCESS and not re.search(r" [|<>&]", command):
        return IN_PROCESS[name](arguments)
    path = os.pathsep.join([str(Path(sys.executable).parent), str(ROOT / "tools"), os.environ["PATH"]])
    shell = ["bash", "-o", "pipefail", "-c", command]
    return subprocess.run(shell, env=os.environ | {"PATH": path}, stdin=subprocess.DEVNULL, check=False).returncode


def commands_in(code):
    return filter(None, map(COMMAND.fullmatch, code.replace("\\\n", " ").splitlines()))


def has_snippets(page):
    return any(kind == "python" or (kind == "sh" and any(commands_in(code))) for kind, code, _ in blocks_of(page))


def python_lines_of(page):
    """The page with all but its Python blanked out, which is the source of the functions that it defines."""
    lines = ["\n"] * (page.read_text().count("\n") + 1)
    for code, start in ((code, start) for kind, code, start in blocks_of(page) if kind == "python"):
        lines[start : start + code.count("\n")] = code.splitlines(keepends=True)
    return lines


@pytest.mark.parametrize("page", [*filter(has_snippets, PAGES)], ids=lambda page: page.name)
def test_snippets(page, own_rules, tmp_path, monkeypatch):
    if not HAS_FLANG and any(kind == "fortran" for kind, *_ in blocks_of(page)):
        pytest.skip("needs flang")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for folder in ("benchmarks", "test"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(linecache.cache, str(page), (0, None, python_lines_of(page), str(page)))
    namespace = {"__name__": "__main__"}
    for kind, code, lines_before in blocks_of(page):
        if name := FILE_NAME.match(code):
            Path(name[1]).write_text(code)
        elif kind == "python":
            exec(compile("\n" * lines_before + code, page, "exec"), namespace)
        elif kind == "sh":
            for command, comment in (found.groups("") for found in commands_in(code)):
                assert status_of(command) == comment.startswith("fails"), command


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", BLOCK.sub("", page.read_text())):
        target = page.parent / (path or page.name)
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{path}#{anchor}"


def test_the_index_lists_every_page():
    index = (ROOT / "docs/index.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"({page.name})" not in index] == ["index.md"]


def test_source_paths_exist():
    """A page may leave out the first folders of a path."""
    found = [path for folder in ("python", "test", "tools", "examples", "benchmarks", ".ci") for path in tree(folder)]
    named = {(page.name, path) for page in PAGES for path in SOURCE_PATH.findall(page.read_text())}
    assert [(page, path) for page, path in sorted(named) if not any(each.endswith(f"/{path}") for each in found)] == []


def tree(folder):
    return [f"{path}{'/' * path.is_dir()}" for path in (ROOT / folder, *(ROOT / folder).rglob("*"))]
