"""Lifting nests what follows each early exit, so these give the deepest programs that the sweeps meet."""

from harness.derivatives import Derivatives, check


def early_exits(count):
    steps = (
        f"""%x{n + 1} = math.sin %x{n} : f64
        %done{n} = arith.cmpf olt, %x{n + 1}, %limit : f64
        cf.cond_br %done{n}, ^exit{n}, ^next{n}
        ^exit{n}: %r{n} = arith.mulf %x{n + 1}, %x0 : f64
        return %r{n} : f64
        ^next{n}:"""
        for n in range(count)
    )
    return "\n".join(["func.func @f(%x0: f64, %limit: f64) -> f64 {", *steps, f"return %x{count} : f64", "}"])


def test_a_chain_of_early_exits_grows_linearly():
    check(early_exits(22), 1.0, 0.36, plans=[True])  # It takes one of the last exits.
    short, long = (Derivatives(early_exits(count), 1.0, 0.0, modes=["reverse"]).text for count in (20, 50))
    assert long.count("f64") < 2.5 * short.count("f64")
