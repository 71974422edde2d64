"""The LLVM IR that ships in place of the run-time system's C."""

import platform
import re
import runpy
from pathlib import Path

import pytest

from enzyme_mlir.backend import runtime
from enzyme_mlir.native import codegen

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "generate-runtime"))
SHIPPED = {path.name: path.read_text() for path in TOOL["GENERATED"].iterdir()}


def test_the_shipped_ir_is_what_the_c_compiles_to() -> None:
    assert TOOL["files"]() == SHIPPED, "run tools/generate-runtime"


@pytest.mark.parametrize("name", sorted(SHIPPED))
def test_the_shipped_ir_names_no_machine_and_no_calling_convention(name: str) -> None:
    assert not re.findall(r"target|clang|aarch64|x86|zeroext|signext|byval|![0-9]|\"/", SHIPPED[name])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="x86 only")
def test_a_portable_export_needs_only_the_first_x86_64() -> None:
    assembly = codegen.compile_ir(runtime.sources(runtime.STANDALONE), machine=codegen.generic(), assembly=True)
    assert b"enzyme.allocate:" in assembly and not re.findall(rb"[yz]mm|lzcnt|shlx", assembly)
