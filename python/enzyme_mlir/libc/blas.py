"""The routines of the BLAS and of LAPACK that we know, and the names that libraries have for them.

A signature has one letter for each parameter, in the order of Fortran:

    c  an option       s  a number              i  an array of integers     k  integers for work, and how many
    n  an integer      p  an array of numbers   w  numbers for work, and how many       _  integers that we ignore
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from enzyme_mlir.libc.callees import declare, inactive

_VECTORS = {"dot": "npnpn", "axpy": "nspnpn", "scal": "nspn", "copy": "npnpn", "swap": "npnpn", "rot": "npnpnss"}
_VECTORS |= {"asum": "npn", "nrm2": "npn"}
_BLAS = _VECTORS | {
    "gemv": "cnnspnpnspn",
    "symv": "cnspnpnspn",
    "ger": "nnspnpnpn",
    "syr": "cnspnpn",
    "syr2": "cnspnpnpn",
    "trmv": "cccnpnpn",
    "trsv": "cccnpnpn",
    "trmm": "ccccnnspnpn",
    "trsm": "ccccnnspnpn",
    "gemm": "ccnnnspnpnspn",
    "symm": "ccnnspnpnspn",
    "syrk": "ccnnspnspn",
    "syr2k": "ccnnspnpnspn",
}
_LAPACK = {
    "gesv": "nnpnipn",
    "getrf": "nnpni",
    "getrs": "cnnpnipn",
    "getri": "npniw",
    "trtrs": "cccnnpnpn",
    "posv": "cnnpnpn",
    "potrf": "cnpn",
    "potrs": "cnnpnpn",
    "potri": "cnpn",
    "gtsv": "nnppppn",
    "geqrf": "nnpnpw",
    "orgqr": "nnnpnpw",
    "syev": "ccnpnpw",
    "syevd": "ccnpnpwk",
    "gesvd": "ccnnpnppnpnw",
    "gesdd": "cnnpnppnpnw_",
}
_WIDE = "(?:64_|_64)?"
_SPELLINGS = {
    "cblas": f"cblas_([sd])({'|'.join(_BLAS)}){_WIDE}",
    "lapacke": f"LAPACKE_([sd])({'|'.join(_LAPACK)}){_WIDE}",
    "lapacke_work": f"LAPACKE_([sd])({'|'.join(_LAPACK)})_work{_WIDE}",
    "fortran": f"([sd])({'|'.join(_BLAS | _LAPACK)})(?:_|_64_)",
}
_VENDOR = "(?:scipy_)?"

OURS = "enzyme_blas_"
"""How the names of our definitions start."""

declare(rf"{OURS}[sd]({'|'.join(_BLAS)}) enzyme\.add_product\.(float|double)", defined_in="library/blas.c")
declare(f"{OURS}[sd]({'|'.join(_LAPACK)})", defined_in="library/lapack.c")
inactive(f"{_VENDOR}(cblas_i[sd]amax{_WIDE}|i[sd]amax(_|_64_))", only_reads=True)
inactive(f"{_VENDOR}([sd]lamch|ilaenv)(_|_64_) {_VENDOR}LAPACKE_[sd]lamch{_WIDE}", only_reads=True)


@dataclass(frozen=True)
class Routine:
    """A routine under one of its names."""

    symbol: str
    interface: str
    """One of the keys of `_SPELLINGS`."""
    precision: str
    name: str

    @property
    def signature(self) -> str:
        return (_BLAS | _LAPACK)[self.name]

    @property
    def has_layout(self) -> bool:
        return self.name not in _VECTORS

    @property
    def has_info(self) -> bool:
        return self.name in _LAPACK

    @property
    def returns_number(self) -> bool:
        return self.name in ("dot", "asum", "nrm2")

    @property
    def is_wide(self) -> bool:
        """Whether the name says that its integers have 64 bits."""
        return self.symbol.endswith(("64_", "_64"))

    @property
    def fortran_spelling(self) -> str:
        """The symbol that the same library has for a routine `{}`."""
        return "scipy_" * self.symbol.startswith("scipy_") + ("{}_64_" if self.is_wide else "{}_")


def routine_named(symbol: str) -> Routine | None:
    """None for any other symbol."""
    for interface, spelling in _SPELLINGS.items():
        if found := re.fullmatch(_VENDOR + spelling, symbol):
            return Routine(symbol, interface, found[1], found[2])
    return None
