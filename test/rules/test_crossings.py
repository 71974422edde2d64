"""`to_tensor`, `to_buffer` and `materialize_in_destination` around later writes: function and derivative agree."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.arrays import spelled_out
from harness.derivatives import check, slope

SUM_OF_SQUARES = """
    %none = arith.constant dense<0.0> : T
    %dot = linalg.dot ins(%t, %t : T3, T3) outs(%none : T) -> T
    %r = tensor.extract %dot[] : T"""
CUMULATIVE_SUM = """
    %total = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %zero) -> f64 {
      %term = tensor.extract %a[%i] : T3
      %next = arith.addf %sum, %term : f64
      memref.store %next, %m[%i] : M3
      scf.yield %next : f64
    }"""
PROGRAMS = {
    "filled after it is named": (
        f"%m = memref.alloca() : M3\n%t = bufferization.to_tensor %m : M3 to T3 {CUMULATIVE_SUM} {SUM_OF_SQUARES}",
        lambda a: np.sum(np.cumsum(a) ** 2),
    ),
    "through a view of the tensor": (
        f"""%m = memref.alloca() : M3
        %whole = bufferization.to_tensor %m restrict : M3 to T3
        %part = tensor.extract_slice %whole[1] [2] [1] : T3 to T2 {CUMULATIVE_SUM}
        %r = tensor.extract %part[%c1] : T2""",
        np.sum,
    ),
    "read between writes through a view of the buffer": (
        f"""%m = memref.alloca() : M3
        %t = bufferization.to_tensor %m restrict : M3 to T3
        %view = memref.cast %m : M3 to M?
        bufferization.materialize_in_destination %a in writable %m : (T3, M3) -> ()
        scf.for %i = %c0 to %c2 step %c1 {{ {SUM_OF_SQUARES.replace("%r", "%s")}
          memref.store %s, %view[%i] : M?
        }}
        %r = tensor.extract %t[%c1] : T3""",
        lambda a: (a @ a) ** 2 + a[1:] @ a[1:],
    ),
    "written in another block": (
        f"""%m = memref.alloca() : M3
        %t = bufferization.to_tensor %m restrict : M3 to T3
        cf.br ^fill
        ^fill: {CUMULATIVE_SUM}
        cf.br ^use
        ^use: {SUM_OF_SQUARES}""",
        lambda a: np.sum(np.cumsum(a) ** 2),
    ),
    "there and back": (
        f"""%first = memref.alloca() : M3
        %t = bufferization.to_tensor %first : M3 to T3
        %m = bufferization.to_buffer %t : T3 to M3 {CUMULATIVE_SUM} {SUM_OF_SQUARES}""",
        lambda a: np.sum(np.cumsum(a) ** 2),
    ),
    "the buffer of a tensor is written": (
        f"""%m = bufferization.to_buffer %a : T3 to M3
        %other = bufferization.to_buffer %a : T3 to M3 {CUMULATIVE_SUM}
        %x = memref.load %m[%c2] : M3
        %y = memref.load %other[%c2] : M3
        %r = arith.mulf %x, %y : f64""",
        lambda a: np.sum(a) * a[2],
    ),
    "materialized in the tensor of a buffer": (
        """%m = memref.alloca() : M3
        %t = bufferization.to_tensor %m restrict writable : M3 to T3
        %s = math.sin %a : T3
        %u = bufferization.materialize_in_destination %s in %t : (T3, T3) -> T3
        %r = memref.load %m[%c1] : M3""",
        lambda a: np.sin(a[1]),
    ),
    "freed before the tensor is used": (
        f"""%m = memref.alloc() : M3 {CUMULATIVE_SUM}
        %t = bufferization.to_tensor %m restrict : M3 to T3
        memref.dealloc %m : M3
        %r = tensor.extract %t[%c2] : T3""",
        np.sum,
    ),
    "a buffer that a loop hands on": (
        """%first = bufferization.to_buffer %a : T3 to M3
        %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%m = %first) -> M3 {
          %x = memref.load %m[%i] : M3
          %all = tensor.splat %x : T3
          %p = arith.mulf %all, %a : T3
          %next = bufferization.to_buffer %p : T3 to M3
          scf.yield %next : M3
        }
        %r = memref.load %last[%c0] : M3""",
        lambda a: np.prod(a) * a[0],
    ),
}
POINT = np.array([0.5, 0.7, 1.1])


def source_of(body):
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(4))
    return spelled_out(
        f"func.func @f(%a: T3) -> f64 {{\n{constants}%zero = arith.constant 0.0 : f64\n{body}\nreturn %r : f64\n}}"
    )


@pytest.mark.parametrize("name", PROGRAMS)
def test_from_python(name):
    body, wanted = PROGRAMS[name]
    program, point = em.parse(source_of(body)), POINT.copy()
    value, gradient = program.value_and_grad("f")(point)
    assert [program.function("f")(point), value] == pytest.approx([wanted(POINT)] * 2)
    assert gradient == pytest.approx([slope(wanted, POINT, unit) for unit in np.eye(3)])
    assert point.tolist() == POINT.tolist()


@pytest.mark.parametrize("name", ["filled after it is named", "a buffer that a loop hands on"])
def test_both_modes_free_what_they_allocate(name):
    check(source_of(PROGRAMS[name][0]), POINT, lowerable=False, frees_tensors=True, second_order=True)
