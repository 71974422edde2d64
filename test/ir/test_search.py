"""Finding ops by name agrees with a walk."""

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.ir.traversal import find, find_others, walk

TEXT = """func.func @f(%c: i1, %x: f64) {
  scf.if %c { %a = math.exp %x : f64  %b = math.exp2 %x : f64  %d = arith.addf %a, %b : f64 }
  %e = math.exp %x : f64
  return
}"""


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ((), []),
        (("math.exp",), ["math.exp", "math.exp"]),
        (("math.ex", "math", "math.exp22"), []),
        (
            ("arith.addf", "math.", "builtin.module"),
            ["builtin.module", "math.exp", "math.exp2", "arith.addf", "math.exp"],
        ),
    ],
)
def test_whole_names_and_dialects(names, expected):
    with dialect.new_context():
        root = (module := ir.Module.parse(TEXT)).operation
        found = find(root, *names)
        assert [op.name for op in found] == expected
        assert find_others(module.operation, *names) == [op for op in walk(root) if op not in found]
