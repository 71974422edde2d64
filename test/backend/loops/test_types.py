"""Counters, elements and layouts other than `index`, `f64` and dense, against the untuned back end."""

import numpy as np
import pytest

import enzyme_mlir as em

PROGRAM = """
func.func @narrow(%x: memref<?xf32>, %counts: memref<?xi16>, %n: i32) -> (f32, i8) {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %zero = arith.constant 0.0 : f32
  %start = arith.constant 100 : i8
  %three = arith.constant 3 : i8
  %r:2 = scf.for %i = %c1 to %n step %c2 iter_args(%s = %zero, %wrapping = %start) -> (f32, i8) : i32 {
    %before = arith.subi %i, %c1 overflow<nsw> : i32
    %at = arith.index_cast %before : i32 to index
    %v = memref.load %x[%at] : memref<?xf32>
    %e = math.exp %v : f32
    %count = arith.extsi %wrapping : i8 to i16
    memref.store %count, %counts[%at] : memref<?xi16>
    %next = arith.addf %s, %e : f32
    %more = arith.addi %wrapping, %three : i8
    scf.yield %next, %more : f32, i8
  }
  return %r#0, %r#1 : f32, i8
}

// The index wraps, so iterations 256 apart meet.
func.func @wrapping(%x: memref<?xf32>, %counts: memref<?xi16>, %n: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.index_cast %n : i32 to index
  scf.for %i = %c0 to %end step %c1 {
    %byte = arith.index_cast %i : index to i8
    %at = arith.index_castui %byte : i8 to index
    %v = memref.load %x[%at] : memref<?xf32>
    %e = math.cos %v : f32
    memref.store %e, %x[%at] : memref<?xf32>
  }
  return
}

// Every row of the view is the same memory.
func.func @broadcast_view(%x: memref<?xf32>, %counts: memref<?xi16>, %n: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.index_cast %n : i32 to index
  %view = memref.reinterpret_cast %x to offset: [0], sizes: [%end, 1], strides: [0, 1]
    : memref<?xf32> to memref<?x1xf32, strided<[0, 1]>>
  scf.for %i = %c0 to %end step %c1 {
    %v = memref.load %view[%i, %c0] : memref<?x1xf32, strided<[0, 1]>>
    %e = math.cos %v : f32
    memref.store %e, %view[%i, %c0] : memref<?x1xf32, strided<[0, 1]>>
  }
  return
}

func.func @shifted_views(%x: memref<?xf32>, %counts: memref<?xi16>, %n: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.index_cast %n : i32 to index
  %view = memref.reinterpret_cast %x to offset: [1], sizes: [%end], strides: [1]
    : memref<?xf32> to memref<?xf32, strided<[1], offset: 1>>
  scf.for %i = %c0 to %end step %c1 {
    %v = memref.load %x[%i] : memref<?xf32>
    %e = math.cos %v : f32
    memref.store %e, %view[%i] : memref<?xf32, strided<[1], offset: 1>>
  }
  return
}

// Every iteration adds the same term to the same cell, through a view that cannot be hoisted or folded.
func.func @same_term(%x: memref<?xf32>, %counts: memref<?xi16>, %n: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %one = arith.constant 1.0 : f32
  %end = arith.index_cast %n : i32 to index
  scf.for %i = %c0 to %end step %c1 {
    scf.for %j = %c0 to %c5 step %c1 {
      %view = memref.reinterpret_cast %x to offset: [%j], sizes: [1], strides: [1]
        : memref<?xf32> to memref<1xf32, strided<[1], offset: ?>>
      %v = memref.load %view[%c0] : memref<1xf32, strided<[1], offset: ?>>
      %more = arith.addf %v, %one : f32
      memref.store %more, %view[%c0] : memref<1xf32, strided<[1], offset: ?>>
    }
  }
  return
}

// Each iteration's buffer has the same contents, but outlives it.
func.func @kept_buffers(%x: memref<?xf32>, %counts: memref<?xi16>, %n: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %end = arith.index_cast %n : i32 to index
  %table = memref.alloc(%end) : memref<?xmemref<f32>>
  scf.for %i = %c0 to %end step %c1 {
    %cell = memref.alloc() : memref<f32>
    memref.store %one, %cell[] : memref<f32>
    memref.store %cell, %table[%i] : memref<?xmemref<f32>>
    %v = memref.load %x[%i] : memref<?xf32>
    %e = math.exp %v : f32
    memref.store %e, %x[%i] : memref<?xf32>
  }
  scf.for %i = %c0 to %end step %c1 {
    %cell = memref.load %table[%i] : memref<?xmemref<f32>>
    %old = memref.load %cell[] : memref<f32>
    %v = memref.load %x[%i] : memref<?xf32>
    memref.store %v, %cell[] : memref<f32>
    memref.store %old, %x[%i] : memref<?xf32>
  }
  return
}

// The inner loop runs lane by lane, between vector ops.
func.func @with_while(%x: memref<?xf32>, %counts: memref<?xi16>, %n: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f32
  %end = arith.index_cast %n : i32 to index
  scf.for %i = %c0 to %end step %c1 {
    %v = memref.load %x[%i] : memref<?xf32>
    %e = math.exp %v : f32
    %small = scf.while (%w = %e) : (f32) -> f32 {
      %large = arith.cmpf ogt, %w, %half : f32
      scf.condition(%large) %w : f32
    } do {
    ^bb0(%w: f32):
      %halved = arith.mulf %w, %half : f32
      scf.yield %halved : f32
    }
    %t = math.tanh %small : f32
    memref.store %t, %x[%i] : memref<?xf32>
  }
  return
}"""


@pytest.mark.parametrize(
    "name", ["narrow", "wrapping", "broadcast_view", "shifted_views", "same_term", "kept_buffers", "with_while"]
)
def test_tuned_equals_untuned(name):
    functions = [em.parse(PROGRAM, tuned=tuned).function(name) for tuned in (True, False)]
    for n in (0, 2, 37, 299):
        ours, theirs = ([np.linspace(-2, 2, 300, dtype=np.float32), np.zeros(300, np.int16)] for _ in functions)
        results = [function(*arrays, n) or () for function, arrays in zip(functions, (ours, theirs), strict=True)]
        for got, wanted in zip([*results[0], *ours], [*results[1], *theirs], strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-5)
