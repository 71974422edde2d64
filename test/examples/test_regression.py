import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "regression.py"


def test_the_sampled_posterior_is_the_closed_form(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    _, mean, exact_mean, deviation, exact_deviation = np.loadtxt(capsys.readouterr().out.splitlines()[1:]).T
    # With 1000 draws, one standard error is about 0.03 deviations for the mean, and 3% for the deviation.
    assert (mean - exact_mean) / exact_deviation == pytest.approx([0, 0, 0], abs=0.15)
    assert deviation == pytest.approx(exact_deviation, rel=0.15)
