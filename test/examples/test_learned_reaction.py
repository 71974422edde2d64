import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/learned_reaction.py"


def test_the_law_is_learned(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    diffusion, misfit, error = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[-3:])
    assert abs(diffusion - 2) < 0.2 and misfit < 1.1 and error < 0.05
