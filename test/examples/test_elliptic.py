import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

EXAMPLE = Path(__file__).parents[2] / "examples/elliptic.py"


def test_the_field_is_recovered_and_drawn(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", ["elliptic.py", "--side", "32", "--plot", str(tmp_path / "plot.svg")])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    *_, misfit, error = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert misfit < 1.2 and error < 0.15
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}image")) == 3
