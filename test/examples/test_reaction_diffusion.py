import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_fit_recovers_both_rates_in_little_memory(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(EXAMPLES / "reaction_diffusion.py"), run_name="__main__")
    _, *rows, memory = capsys.readouterr().out.splitlines()
    assert [float(row.split()[2]) for row in rows] == pytest.approx([0.2, 0.002], rel=0.02)
    assert int(memory.split()[3]) < 1000
