"""An implicit-function rule for a solver loop: differentiate the equation, not the iterations that solve it.

From x - e sin x = mean follows (1 - e cos x) dx = dmean + sin x de. Nothing of the loop is taped.
"""

from pathlib import Path

import enzyme_mlir as em
from enzyme_mlir import extend
from enzyme_mlir.extend import cos, sin

extend.elementwise("@anomaly", lambda d, mean, e, x: (scaled := d / (1 - e * cos(x)), scaled * sin(x)))

if __name__ == "__main__":
    program = em.load(Path(__file__).with_suffix(".mlir"))
    print(program.check("distance", 0.8, 0.3))
    print(program.grad("distance", wrt=(0, 1)).explain())
    print("second derivative in time:", program.hessian("distance")(0.8, 0.3))
