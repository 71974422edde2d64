"""Times the gradient of each kernel in `fortran/` against that of its C form: `python fortran_forms.py [NAME...]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from c_forms import best_milliseconds, compiled_gradient
from kernels import KERNELS

HERE = Path(__file__).parent


def main() -> None:
    print("| Kernel | C, ms | Fortran, ms | Fortran / C |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or sorted(path.stem for path in HERE.glob("fortran/*.f90")):
            sources = HERE / f"c/{name}.c", HERE / f"fortran/{name}.f90"
            in_c, in_fortran = (compiled_gradient(KERNELS[name], source, scratch) for source in sources)
            for found, expected in zip(in_fortran(), in_c(), strict=True):
                np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9 * np.abs(expected).max())
            c, fortran = best_milliseconds(in_c, in_fortran)
            print(f"| `{name}` | {c:.2f} | {fortran:.2f} | {fortran / c:.2f} |", flush=True)


if __name__ == "__main__":
    main()
