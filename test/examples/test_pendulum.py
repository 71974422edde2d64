import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "pendulum.py"


def test_the_fit_recovers_the_parameters_and_is_drawn(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "--plot", str(tmp_path / "fit.svg")])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    fitted = [float(row.split()[-2]) for row in capsys.readouterr().out.splitlines()[1:]]
    assert fitted == pytest.approx([9.81, 0.25, 1.2], abs=0.05)
    assert len(ElementTree.parse(tmp_path / "fit.svg").findall("{*}circle")) == 160
