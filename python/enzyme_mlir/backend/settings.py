"""The choices that the back end leaves to its user."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Blas:
    """A CBLAS that compiled code may call."""

    spelling: str
    """The symbol of a routine, with `{}` for a name such as `dgemm`."""
    integer_bits: int
    threads_spelling: str | None = None
    """The symbol that has `{}` for `get` or `set` its number of threads. Without one, it keeps its own threads."""


@dataclass(frozen=True)
class Settings:
    """How to compile a program."""

    tuned: bool = True
    """False gives MLIR's plain lowering and the C library's math: slow, and an oracle for the tuned path."""
    strict: bool = False
    """Round as the program is written: no fused multiply-adds, no reordered sums, no BLAS."""
    threads: bool = True
    blas: Blas | None = None
    lapack: str = "{}_"
    """The symbol of a routine of LAPACK, such as `dgetrf`, for code that is linked with one."""
    on_gpu: bool = False
    """Keep all arrays on an NVIDIA GPU, and run the loops over them as kernels."""
    openmp: bool = False
    """Each parallel loop stands for a team of OpenMP's threads, and runs on one."""

    @property
    def level(self) -> int:
        """LLVM's optimisation level."""
        return 3 if self.tuned else 1
