"""How many loops a watch can be told of at once, and which cells it is told of."""

import numpy as np
import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.guards.footprints import Footprint
from enzyme_mlir.ir.traversal import body_of, find, terminator_of

NEST = """
func.func @f(%x: memref<?xf64>, %n: index, %m: index) -> (index, index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {{
    %count = {count} : index
    %stride = {stride} : index
    scf.for %j = %c0 to %count step %c1 {{
      %row = arith.muli %i, %stride : index
      %at = arith.addi %row, %j : index
      %v = memref.load %x[%at] : memref<?xf64>
    }}
  }}
  return %c0, %c0 : index, index
}}"""
SAME = "arith.maxsi %m, %c0"


@pytest.mark.parametrize(
    ("count", "stride"),
    [("arith.maxsi %m, %i", SAME), (SAME, "arith.maxsi %m, %i"), ("arith.divsi %n, %m", SAME)],
    ids=["ragged", "not linear", "may trap"],
)
def test_a_footprint_ends_at_what_cannot_be_computed_ahead(count, stride):
    with dialect.new_context():
        module = ir.Module.parse(NEST.format(count=count, stride=stride))
        assert len(Footprint.of(*find(module.operation, "memref.load")).loops) == 1


def test_bounds_and_strides_may_be_computed_inside_the_nest():
    with dialect.new_context(), ir.Location.unknown():
        module = ir.Module.parse(NEST.format(count=SAME, stride="arith.shli %m, %c1"))
        footprint = Footprint.of(*find(module.operation, "memref.load"))
        end = terminator_of(body_of(*find(module.operation, "func.func")))
        with ir.InsertionPoint(footprint.loops[-1]):
            end.operands[0], end.operands[1] = footprint.indices()
        text = str(module)
    f, x = em.parse(text).function("f"), np.zeros(15)
    assert (f(x, 3, 3), f(x, 3, -2)[0] - f(x, 3, -2)[1]) == ((0, 15), 0)
