"""A small dialect of one's own: its definition, its derivatives, and how its ops run.

python examples/toy.py
enzyme-mlir grad examples/toy.mlir neuron 0.5 1.5 --load examples/toy.py
"""

from pathlib import Path

from mlir.dialects import arith, math

import enzyme_mlir as em
from enzyme_mlir import extend

extend.add_dialect("""
irdl.dialect @toy {
  irdl.operation @sigmoid {
    %real = irdl.is f64
    irdl.operands(x: %real)
    irdl.results(y: %real)
  }
  irdl.operation @twice {
    %real = irdl.is f64
    irdl.operands(x: %real)
    irdl.results(y: %real)
  }
}""")

sigmoid, twice = extend.function("toy.sigmoid"), extend.function("toy.twice")

# A derivative may use the dialect's own ops. This form, unlike out * (1 - out), is accurate in both tails.
extend.elementwise("toy.sigmoid", lambda d, x, out: d * out * sigmoid(-x))
extend.elementwise("toy.twice", lambda d, x, out: twice(d))


@extend.lowers("toy.sigmoid")
def lower_sigmoid(op, symbols):
    one = arith.constant(op.result.type, 1.0)
    return arith.divf(one, arith.addf(one, math.exp(arith.negf(op.operands[0]))))


@extend.lowers("toy.twice")
def lower_twice(op, symbols):
    return arith.addf(op.operands[0], op.operands[0])


if __name__ == "__main__":
    print(extend.check_rule("toy.sigmoid", 0.7))
    program = em.load(Path(__file__).with_suffix(".mlir"))
    print("value and gradient:", program.value_and_grad("neuron", wrt=(0, 1))(0.5, 1.5))
