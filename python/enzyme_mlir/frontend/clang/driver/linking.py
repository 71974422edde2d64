"""Editing a linker's command line: taking out the objects that have been merged, and minding its dependency file."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from enzyme_mlir.frontend.clang.driver import toolchain, units

_PASS = "-Xlinker"
_ARCHIVE, _THIN_ARCHIVE, _MEMBER_HEADER = b"!<arch>\n", b"!<thin>\n", 60


def spelled_out(words: Sequence[str]) -> list[list[str]]:
    """Group the words so that the last of each group is one word for the linker. `-Wl,a,b` becomes two groups."""
    groups, remaining = list[list[str]](), iter(words)
    for word in remaining:
        if word.startswith("-Wl,"):
            groups += [[_PASS, part] for part in word.split(",")[1:]]
        elif word in ("-l", "-L"):
            groups.append([word + next(remaining)])
        else:
            groups.append([word, next(remaining)] if word == _PASS else [word])
    return groups


def without_our_objects(words: Sequence[str], scratch: Path) -> list[str]:
    """An archive may stay, since the linker takes no member whose symbols it has. One that is linked whole may not."""
    groups, kept, states = spelled_out(words), list[str](), [{"whole": False, "static": "-static" in words}]
    folders = [group[-1][2:] for group in groups if group[-1].startswith("-L")]
    for group in groups:
        word, state = group[-1], states[-1]
        match word.lstrip("-") if word.startswith("-") else "":
            case "whole-archive" | "no-whole-archive" as name:
                state["whole"] = name == "whole-archive"
            case "Bstatic" | "Bdynamic" as name:
                state["static"] = name == "Bstatic"
            case "push-state":
                states.append(dict(state))
            case "pop-state" if len(states) > 1:
                states.pop()
        path = _library(word[2:], folders, is_static=state["static"]) if word.startswith("-l") else Path(word)
        if path and state["whole"] and (members := list(_members(path))) and any(map(units.is_ours, members)):
            kept += [_stored(member, scratch) for member in members if not units.is_ours(member)]
        elif not (os.path.isfile(word) and units.is_ours(Path(word).read_bytes())):
            kept += group
    return kept


def _library(name: str, folders: Sequence[str], *, is_static: bool) -> Path | None:
    names = [name[1:]] if name.startswith(":") else [*([] if is_static else [f"lib{name}.so"]), f"lib{name}.a"]
    searched = [*folders, *filter(None, os.environ.get("LIBRARY_PATH", "").split(":")), "/usr/local/lib", "/usr/lib"]
    return next(filter(Path.is_file, (Path(folder, each) for folder in searched for each in names)), None)


def _members(archive: Path) -> Iterator[bytes]:
    """The object files in an archive. Several may have one name, so `ar` could not extract them all at once."""
    contents = archive.read_bytes() if os.path.isfile(archive) else b""
    if contents.startswith(_THIN_ARCHIVE):
        listing = toolchain.run([toolchain.installed("llvm", "bin/llvm-ar"), "t", archive])
        yield from (Path(os.fsdecode(name)).read_bytes() for name in listing.splitlines())
    at = len(_ARCHIVE)
    while contents.startswith(_ARCHIVE) and at < len(contents):
        name, size = contents[at : at + 16].strip(), int(contents[at + 48 : at + 58])
        if name not in (b"/", b"//", b"/SYM64/"):  # The tables of symbols and of long names.
            yield contents[at + _MEMBER_HEADER : at + _MEMBER_HEADER + size]
        at += _MEMBER_HEADER + size + size % 2


def _stored(member: bytes, scratch: Path) -> str:
    path = Path(tempfile.mkdtemp(dir=scratch), "member.o")
    path.write_bytes(member)
    return str(path)


def take_dependency_file(words: Sequence[str]) -> tuple[list[str], Path | None]:
    """The words without `--dependency-file`, and the file that it names."""
    kept, file, groups = list[str](), None, iter(spelled_out(words))
    for group in groups:
        if group[0] == _PASS and (found := re.fullmatch(r"--?dependency-file(?:=(.*))?", group[-1])):
            file = Path(found[1] or next(groups, [""])[-1])
        else:
            kept += group
    return kept, file


def retarget(dependencies: Path, temporary: Path, output: str, scratch: Path) -> None:
    """Make a dependency file speak of the user's output, and of none of our temporary files."""
    text = dependencies.read_bytes().replace(os.fsencode(temporary), os.fsencode(output))
    ours = re.escape(os.fsencode(scratch)) + rb"/[^\s:]+"
    dependencies.write_bytes(re.sub(rb"(?m) \\\n\s*%s|^%s:\n" % (ours, ours), b"", text))
