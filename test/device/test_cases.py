"""The cases of `benchmarks/device`: `ptxas` accepts each gradient, and it agrees with the host's."""

import runpy
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.backend.device import toolkit
from harness.on_device import assert_close

FOLDER = Path(__file__).parents[2] / "benchmarks" / "device"
TABLE = runpy.run_path(str(FOLDER / "cases.py"))
CASES = TABLE["CASES"]


@pytest.mark.parametrize("name", CASES)
def test_gradient(name, tmp_path):
    case = CASES[name]
    gradient = case.gradient("cuda")
    (tmp_path / "kernels.ptx").write_text(gradient.assembly())
    for chip in ("sm_80", "sm_90"):
        subprocess.run([toolkit.ptxas(), "-O0", f"-arch={chip}", "kernels.ptx"], cwd=tmp_path, check=True)
    if case.small is not None:
        arguments = case.with_adjoint(case.small(np.random.default_rng(0)))
        assert_close(gradient(*arguments), case.gradient("cpu", tuned=False)(*arguments))


def test_a_bad_index_that_only_the_device_sees_is_reported_and_the_next_call_works():
    gradient, rng = CASES["csr"].gradient("cuda"), np.random.default_rng(0)
    with pytest.raises(em.ArgumentError, match=r"csr.mlir:\d+:\d+: error: argument 0 \(w\) is indexed out of bounds"):
        gradient(*TABLE["with_bad_column"](rng))
    assert np.isfinite(gradient(*CASES["csr"].small(rng))).all()


def test_a_time_loop_never_waits_or_copies(mock):
    gradient, (start, conductivity, _) = CASES["heat"].gradient("cuda"), CASES["heat"].small(np.random.default_rng(0))
    counts = []
    for steps in (1, 4):
        before = mock["waits"], mock["bytes_copied"]
        gradient(start, conductivity, steps)
        counts.append((mock["waits"] - before[0], mock["bytes_copied"] - before[1]))
    assert counts[0] == counts[1]


def test_the_bundle_needs_only_the_driver_and_notices_a_wrong_result(mock, tmp_path):
    building = [sys.executable, FOLDER / "bundle.py", "gpu.tar.xz", "csr_small", "csr_bounds"]
    subprocess.run(building, cwd=tmp_path, check=True)
    with tarfile.open(tmp_path / "gpu.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")

    def run(**environment):
        command = [tmp_path / "gpu" / "run", "test"]
        return subprocess.run(command, env={"PATH": "/usr/bin:/bin", **environment}, capture_output=True, text=True)

    assert "2 of 2 cases agree" in run(LD_LIBRARY_PATH=mock.folder).stdout
    data = tmp_path / "gpu" / "csr_small.data"
    data.write_bytes(data.read_bytes()[:-8] + np.float64(123).tobytes())
    spoilt = run(LD_LIBRARY_PATH=mock.folder)
    assert spoilt.returncode == 1 and "1 of 2 cases agree" in spoilt.stdout
