"""Dense linear algebra. Its ops are listed in `dialect/algebra.py`.

An op that programs use is made of a few *routines*. Each routine has one rule, which is written on matrices and serves
both modes. A rule emits routines again, so derivatives of every order follow. Last, each routine becomes a call.

    x = solve(a, b)     ->     f = getrf(a);  x = getrs(a, b, f)     ->     db = getrs(a.T, dx, f);  da = -db @ x.T

    matrices      tensors as matrices, with operators that build IR
    operators     triangles, permutations and inverses, which multiply without being formed
    linear        the terms that rules are written in, and their transposition
    routines      the rules
    functions     the ops that programs use, as routines
    stacks        those ops on many matrices, as loops
    embedding     those ops on complex matrices, as ops on real ones
    lapack        the routines as calls of LAPACK
    fourier       the Fourier transform
"""

from enzyme_mlir.rules.algebra import fourier, functions, lapack, routines

__all__ = ["fourier", "functions", "lapack", "routines"]
