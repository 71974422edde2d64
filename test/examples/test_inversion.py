import runpy
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parents[2] / "examples" / "inversion.py"


def test_the_hidden_shape_is_found(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    rows = [row.ljust(79) for row in capsys.readouterr().out.splitlines()[1:-1]]
    hidden, found = (np.array([[*row[start : start + 38]] for row in rows]) for start in (0, 41))
    assert (hidden != " ").sum() > 200 and (found == hidden)[hidden != " "].mean() > 0.85
