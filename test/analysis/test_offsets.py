"""The pointers in one object are apart, unless their offsets cannot be told apart."""

import pytest

from enzyme_mlir.analysis.activity import ActiveSet
from enzyme_mlir.dialect.activity import Activity
from harness.analysed import analysed

HELPERS = """
!p = !llvm.ptr
func.func private @second(%s: !p) -> !p {
  %at = llvm.getelementptr %s[8] : (!p) -> !p, i8
  return %at : !p
}
func.func private @walk(%s: !p, %n: i64) -> !p {
  %at = llvm.getelementptr %s[%n] : (!p, i64) -> !p, f64
  return %at : !p
}
func.func private @read(%s: !p) {
  %v = llvm.load %s : !p -> f64
  return
}
func.func private @onwards(%s: !p) {
  %v = llvm.load %s : !p -> !p
  %at = llvm.getelementptr %s[8] : (!p) -> !p, i8
  func.call @onwards(%at) : (!p) -> ()
  return
}
"""
TWO_POINTERS = """
func.func @f(%a: !p, %b: !p, %n: i64, %c: i1, %count: index) {
  %s = llvm.alloca %n x !llvm.struct<(ptr, ptr)> : (i64) -> !p
  %next = llvm.getelementptr %s[0, 1] : (!p) -> !p, !llvm.struct<(ptr, ptr)>
  llvm.store %a, %s : !p, !p
  llvm.store %b, %next : !p, !p
  LINES
  %found = llvm.load %at {found} : !p -> !p
  return
}"""
SECOND = "%at = llvm.getelementptr %s[1] : (!p) -> !p, !llvm.ptr"
ANYWHERE = "%any = llvm.getelementptr %s[%n] : (!p, i64) -> !p, f64"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (SECOND, "b"),
        ("%at = llvm.getelementptr %next[-8] : (!p) -> !p, i8", "a"),
        ("%at = call @second(%s) : (!p) -> !p", "b"),
        ("%at = llvm.getelementptr %s[%n, 1] : (!p, i64) -> !p, !llvm.struct<(ptr, ptr)>", "b"),
        (f"{ANYWHERE}\n call @read(%any) : (!p) -> ()\n {SECOND}", "b"),
        ("%at = llvm.getelementptr %s[%n] : (!p, i64) -> !p, !llvm.ptr", "ab"),
        (f"{ANYWHERE}\n %at = call @second(%any) : (!p) -> !p", "ab"),
        ("%at = call @walk(%s, %n) : (!p, i64) -> !p", "ab"),
        ("%at = arith.select %c, %s, %next : !p", "ab"),
        (f"call @onwards(%s) : (!p) -> ()\n {SECOND}", "ab"),
        (
            """%at = scf.for %i = %count to %count step %count iter_args(%p = %s) -> !p {
                 %q = llvm.getelementptr %s[%n] : (!p, i64) -> !p, f64
                 scf.yield %q : !p
               }""",
            "ab",
        ),
    ],
)
def test_which_pointer_is_loaded(lines, expected):
    with analysed(HELPERS + TWO_POINTERS.replace("LINES", lines)) as f:
        found = f.graph.node(f["found"])
        assert "".join(name for n, name in enumerate("ab") if f.graph.node(f[n]) is found) == expected


def test_the_pointers_behind_an_argument_may_be_equal():
    text = """
    func.func @f(%x: f64, %s: !p) -> f64 {
      %at = func.call @second(%s) : (!p) -> !p
      %begin = llvm.load %s : !p -> !p
      %end = llvm.load %at : !p -> !p
      llvm.store %x, %end : f64, !p
      %y = llvm.load %begin {read} : !p -> f64
      return %y : f64
    }"""
    with analysed(HELPERS + text) as f:
        assert ActiveSet.for_request(f.graph, [Activity.ACTIVE, Activity.CONST], [Activity.ACTIVE]).has(f["read"])
