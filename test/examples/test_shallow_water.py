import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from enzyme_mlir.frontend.clang.driver import openmp
from harness.fortran import needs_flang

ROOT = Path(__file__).parents[2]


@needs_flang
@pytest.mark.skipif(not openmp.for_compiling() or not shutil.which("make"), reason="needs LLVM's OpenMP and make")
def test_the_first_surface_is_recovered_and_drawn(tmp_path):
    shutil.copytree(ROOT / "examples" / "shallow_water", tmp_path, dirs_exist_ok=True)
    subprocess.run(["make", "--always-make", f"FC={sys.executable} {ROOT}/tools/enzyme-fc"], cwd=tmp_path, check=True)
    threads = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    printed = subprocess.run(
        ["./recover"], cwd=tmp_path, env=threads, check=True, capture_output=True, text=True
    ).stdout
    first, *_, last = map(float, re.findall(r"([\d.]+)%", printed))
    assert first == 100 and last < 15
    assert len(ElementTree.parse(tmp_path / "shallow_water.svg").findall("{*}circle")) == 64
