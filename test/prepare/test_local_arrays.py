"""Random loops over a working array give the same answer after it is made private or scalar. Most of them must not be.

`SCRATCH_SEEDS=0:40` tries more.
"""

import ctypes
import itertools
import os
import random
from contextlib import nullcontext

import pytest
from mlir import ir
from mlir.execution_engine import ExecutionEngine

from enzyme_mlir import dialect
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.prepare.inductions import solve_all_inductions
from enzyme_mlir.prepare.local_arrays.invariant_loads import hoist_scratch_loads
from enzyme_mlir.prepare.local_arrays.privatising import privatise_scratch
from enzyme_mlir.prepare.local_arrays.scalars import replace_small_arrays

SEEDS = range(*map(int, os.environ.get("SCRATCH_SEEDS", "0:1").split(":")))
FUNCTIONS = 60


class Writer:
    """Builds a function of `d` and `e`, both from 0 to 3. Its result is a hash of all that it loads."""

    def __init__(self, draw):
        self.draw = draw

    def function(self, name):
        index = ir.IndexType.get()
        function = build.declare(name, [index, index], [index])
        del function.attributes["sym_visibility"]
        function.attributes["llvm.emit_c_interface"] = ir.UnitAttr.get()
        with ir.InsertionPoint(body := build.add_block(function, [index, index])):
            is_small = self.draw.random() < 0.25
            self.sizes = [build.index(3), build.index(2)] if is_small else list(body.arguments)
            self.array = build.alloc(ir.MemRefType.get([24 if is_small else 100], index), on_stack=True)
            with build.each_cell(self.array) as (cell,):
                build.store(cell, self.array, [cell])
            (total,) = build.fold(build.index(0), body.arguments[1], [build.index(1)], self.iteration)
            build.op("func.return", [self.nest(total, total, stores=False) if self.draw.random() < 0.1 else total])

    def iteration(self, counter, carried):
        (total,) = carried
        self.sizes.append(build.integer("andi", counter, 1))
        for stores in [True] * self.draw.randint(1, 3) + [False]:
            total = self.nest(total, counter, stores=stores)
        self.sizes.pop()
        return [total]

    def nest(self, total, salt, *, stores):
        """Up to two loops around one access, with subscripts like those of everyday code."""
        choose, d = self.draw.choice, self.sizes[0]

        def level(depth, at, total):
            if not depth:
                return self.access(build.integer("addi", at, choose([0, 0, 0, 1])), total, salt, stores)
            end = choose([d, d, d, build.integer("addi", d, 1), *self.sizes])

            def step(j, carried):
                j = choose([j, j, build.integer("subi", build.integer("subi", end, 1), j)])
                row = build.integer("muli", at, choose([d, d, d, 2]))
                return [level(depth - 1, build.integer("addi", row, j), *carried)]

            return build.fold(build.index(choose([0, 0, 0, 1])), end, [total], step)[0]

        return level(choose([0, 1, 1, 1, 2]), build.index(0), total)

    def access(self, at, total, salt, stores):
        if not stores or self.draw.random() < 0.1:
            cell = build.integer("maxsi", at, 0) if self.draw.random() < 0.05 else at
            total = build.integer("addi", build.integer("muli", total, 31), build.load(self.array, [cell]))
        if stores:
            with nullcontext() if self.draw.random() < 0.9 else build.when(build.compare("eq", salt, 0)):
                build.store(build.integer("xori", total, salt), self.array, [at])
        return build.integer("addi", total, self.draw.choice([1, salt]))


def spoil_new_arrays(function):
    for allocation in find(function, "memref.alloc"):
        with ir.InsertionPoint.after(allocation), build.each_cell(allocation.result) as cell:
            build.store(build.index(-7), allocation.result, cell)


def results_of(module):
    run_passes(module.operation, "convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts")
    engine, results = ExecutionEngine(module, opt_level=0), {}
    for number, d, e in itertools.product(range(FUNCTIONS), range(4), range(4)):
        result = ctypes.c_int64()
        engine.invoke(f"f{number}", *map(ctypes.pointer, (ctypes.c_int64(d), ctypes.c_int64(e), result)))
        results[number, d, e] = result.value
    return results


@pytest.mark.parametrize("seed", SEEDS)
def test_random_loops_keep_their_results(seed):
    with dialect.new_context(), ir.Location.unknown():
        original, writer = ir.Module.create(), Writer(random.Random(seed))
        with ir.InsertionPoint(original.body):
            for number in range(FUNCTIONS):
                writer.function(f"f{number}")
        changed = ir.Module.parse(str(original))
        run_passes(changed.operation, "canonicalize,cse")
        counts = dict.fromkeys((solve_all_inductions, replace_small_arrays, privatise_scratch), 0)
        for function in ops_in(body_of(changed.operation)):
            for step in counts:
                counts[step] += step(function)
                run_passes(function, "canonicalize,cse")
            hoist_scratch_loads(function)
            spoil_new_arrays(function)
        assert all(counts.values()) and counts[privatise_scratch] < FUNCTIONS / 2
        assert results_of(changed) == results_of(original)


@pytest.mark.parametrize("is_parallel", [False, True])
def test_a_flag_that_a_parallel_loop_sets_stays_in_memory(is_parallel):
    text = """func.func @f(%n: index, %value: i32) -> i32 {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %flag = memref.alloca() : memref<i32>
      scf.for %i = %zero to %n step %one { memref.store %value, %flag[] : memref<i32> }
      %seen = memref.load %flag[] : memref<i32>
      return %seen : i32
    }"""
    with dialect.new_context():
        module = ir.Module.parse(text)
        (function,) = find(module.operation, "func.func")
        if is_parallel:
            marks.PARALLEL.put(*find(function, "scf.for"))
        assert replace_small_arrays(function) is not is_parallel
