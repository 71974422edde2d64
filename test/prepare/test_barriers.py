"""A parallel loop that is split at its barriers computes what its threads would."""

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.prepare.barriers import split_at_barriers
from enzyme_mlir.support.errors import CompilationError
from harness.counted import CountedProgram

# Thread t starts with a[t] = t + 1. The result is a, read as the digits of a number.
PROGRAM = """
func.func private @barrier()
func.func @f(%n: index) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %base = arith.constant 100.0 : f64
  %a = memref.alloca() : memref<4xf64>
  %r = scf.parallel (%t) = (%c0) to (%c4) step (%c1) init (%zero) -> f64 {{
    %up = arith.addi %t, %c1 : index
    %next = arith.remui %up, %c4 : index
    %i = arith.index_cast %up : index to i64
    %own = arith.sitofp %i : i64 to f64
    memref.store %own, %a[%t] : memref<4xf64>
    func.call @barrier() : () -> ()
    {body}
    func.call @barrier() : () -> ()
    %digit = memref.load %a[%t] : memref<4xf64>
    %place = arith.index_cast %t : index to i32
    %weight = math.fpowi %base, %place : f64, i32
    %term = arith.mulf %digit, %weight : f64
    scf.reduce(%term : f64) {{
    ^bb0(%p: f64, %q: f64):
      %sum = arith.addf %p, %q : f64
      scf.reduce.return %sum : f64
    }}
  }}
  return %r : f64
}}"""
WAIT = "func.call @barrier() : () -> ()"
ROTATE = f"""%x = memref.load %a[%next] : memref<4xf64>
    {WAIT}
    memref.store %x, %a[%t] : memref<4xf64>
    {WAIT}"""
CASES = {
    "straight": (ROTATE, [2, 3, 4, 1]),
    "counted": (f"scf.for %k = %c0 to %n step %c1 {{ {ROTATE} }}", [4, 1, 2, 3]),
    "carried": (
        f"""%s = scf.for %k = %c0 to %n step %c1 iter_args(%so_far = %own) -> f64 {{ {ROTATE}
              %more = arith.addf %so_far, %x : f64
              scf.yield %more : f64 }}
            memref.store %s, %a[%t] : memref<4xf64>""",
        [10, 10, 10, 10],
    ),
    "while a cell says so": (
        f"""scf.while : () -> () {{
              %first = memref.load %a[%c0] : memref<4xf64>
              %three = arith.constant 3.0 : f64
              %go = arith.cmpf olt, %first, %three : f64
              scf.condition(%go)
            }} do {{ {ROTATE}
              scf.yield }}""",
        [3, 4, 1, 2],
    ),
    "divergent branch": (
        f"""%low = arith.cmpi ult, %t, %c2 : index
            %y = scf.if %low -> f64 {{ {ROTATE}
              scf.yield %x : f64 }} else {{ scf.yield %zero : f64 }}
            memref.store %y, %a[%t] : memref<4xf64>""",
        [2, 3, 0, 0],
    ),
    "divergent switch": (
        f"scf.index_switch %t case 1 {{ scf.yield }} case 3 {{ {ROTATE} \n scf.yield }} default {{ }}",
        [1, 2, 3, 1],
    ),
    "divergent loop": (f"scf.for %k = %t to %n step %c1 {{ {ROTATE} }}", [4, 4, 4, 4]),
    "private memory": (
        f"""%m = memref.alloca() : memref<f64>
            %v = memref.alloca() : memref<2xf64>
            %w = memref.cast %v : memref<2xf64> to memref<?xf64>
            %one = arith.constant 1 : i64
            %p = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
            memref.store %own, %m[] : memref<f64>
            memref.store %own, %w[%c1] : memref<?xf64>
            llvm.store %own, %p : f64, !llvm.ptr
            {WAIT}
            %x = memref.load %m[] : memref<f64>
            %y = memref.load %v[%c1] : memref<2xf64>
            %z = llvm.load %p : !llvm.ptr -> f64
            %xy = arith.mulf %x, %y : f64
            %xyz = arith.addf %xy, %z : f64
            memref.store %xyz, %a[%t] : memref<4xf64>""".replace("%p", "%ptr"),
        [2, 6, 12, 20],
    ),
}


def split(body):
    with dialect.new_context(), ir.Location.unknown():
        module = ir.Module.parse(PROGRAM.format(body=body))
        split_at_barriers(find(module.operation, "scf.parallel")[0], lambda op: op.name == "func.call")
    return module


@pytest.mark.parametrize("name", CASES)
def test_threads_wait_for_each_other(name):
    body, digits = CASES[name]
    module = split(body)
    assert module.operation.verify()
    with module.context:
        program = CountedProgram(module)
    assert program("f", 3) == sum(digit * 100**place for place, digit in enumerate(digits))


def test_a_loop_that_all_threads_run_stays_counted():
    module = split(CASES["counted"][0])
    (loop,) = find(module.operation, "scf.for")
    assert len(find(loop, "scf.parallel")) == 2


def test_a_barrier_in_an_inner_parallel_loop_is_refused():
    with pytest.raises(CompilationError, match=r"cannot wait at a barrier inside this 'scf\.forall'"):
        split(f"scf.forall (%k) in (2) {{ {WAIT} }}")
