"""A loop gives the same answer after it is lifted from `cf` and uplifted, for every way of counting."""

import ctypes
import itertools
import operator
from dataclasses import dataclass

import pytest
from mlir import ir
from mlir.execution_engine import ExecutionEngine

from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.traversal import body_of, ops_in, walk
from enzyme_mlir.prepare.uplift import uplift_loops

RELATIONS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge, "ne": operator.ne}


@dataclass(frozen=True)
class Loop:
    predicate: str
    step: int
    tests: str  # "first", as a for loop does; or last, the counter "stepped" or "unstepped".
    flags: str = "overflow<nsw, nuw>"

    def text(self, name):
        update = f"arith.{'addi' if self.step > 0 else 'subi'} %i, %step {self.flags} : i32"
        body = f"""
            %scaled = arith.muli %s, %three : i32
            %t = arith.addi %scaled, %i : i32
            %next = {update}"""
        if self.tests == "first":
            loop = f"""
                %go = arith.cmpi {self.predicate}, %i, %bound : i32
                cf.cond_br %go, ^body, ^exit(%i, %s : i32, i32)
              ^body: {body}
                cf.br ^head(%next, %t : i32, i32)"""
        else:
            loop = f"""{body}
                %go = arith.cmpi {self.predicate}, {"%next" if self.tests == "stepped" else "%i"}, %bound : i32
                cf.cond_br %go, ^head(%next, %t : i32, i32), ^exit(%next, %scaled : i32, i32)"""
        return f"""
          func.func @{name}(%start: i32, %bound: i32) -> i32 attributes {{llvm.emit_c_interface}} {{
            %three = arith.constant 3 : i32
            %step = arith.constant {abs(self.step)} : i32
            cf.br ^head(%start, %three : i32, i32)
          ^head(%i: i32, %s: i32): {loop}
          ^exit(%last: i32, %sum: i32):
            %r = arith.xori %last, %sum : i32
            return %r : i32
          }}"""

    def run(self, i, bound):
        holds, s = RELATIONS[self.predicate[-2:]], 3
        while self.tests == "first":
            if not holds(i, bound):
                return i ^ s
            i, s = i + self.step, 3 * s + i
        while holds(i + self.step * (self.tests == "stepped"), bound):
            i, s = i + self.step, 3 * s + i
        return (i + self.step) ^ (3 * s)


COUNTS = [("slt", 1), ("sle", 3), ("ult", 2), ("ule", 1), ("sgt", -2), ("sge", -1), ("ugt", -1), ("ne", 1), ("ne", -1)]
COUNTED = [Loop(*count, tests) for count in COUNTS for tests in ("first", "stepped", "unstepped")]


def uplifted(loops):
    module = ir.Module.parse("\n".join(loop.text(f"loop{number}") for number, loop in enumerate(loops)))
    run_passes(module.operation, "lift-cf-to-scf")
    for function in ops_in(body_of(module.operation)):
        uplift_loops(function)
    return module


def test_counted_loops_keep_their_meaning():
    with ir.Context(), ir.Location.unknown():
        module = uplifted(COUNTED)
        assert not [op for op in walk(module.operation) if op.name == "scf.while"]
        run_passes(module.operation, "convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts")
        engine = ExecutionEngine(module, opt_level=0)
    for (number, loop), (start, bound) in itertools.product(enumerate(COUNTED), itertools.permutations([5, 6, 12], 2)):
        for shift in (0, -8) if loop.predicate[0] == "s" else (0,):
            if loop.predicate == "ne" and (bound - start) * loop.step < 0:
                continue
            cells = [ctypes.c_int32(value) for value in (start + shift, bound + shift, 0)]
            engine.invoke(f"loop{number}", *map(ctypes.pointer, cells))
            assert cells[2].value == loop.run(start + shift, bound + shift), loop


@pytest.mark.parametrize(
    "loop",
    [Loop("sle", 1, "first", flags=""), Loop("ne", 2, "first"), Loop("slt", -1, "first"), Loop("uge", -2, "first")],
)
def test_a_counter_that_may_miss_its_bound_is_left_alone(loop):
    with ir.Context(), ir.Location.unknown():
        module = uplifted([loop])
        assert "scf.while" in str(module)
