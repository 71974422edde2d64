"""Stacks give back what they were given, are freed exactly once, and vanish where their pairs are certain."""

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.passes.lowering.cleanup import convert_to_memref, remove_unnecessary_ops
from enzyme_mlir.support.errors import CompilationError
from harness.counted import CountedProgram

TAPE = "!enzyme.Tape"
STRIDED = "memref<?xf64, strided<[?], offset: ?>>"
STRUCT = "!llvm.struct<(i8, array<2 x f64>)>"


def init(stack=TAPE):
    return f'"enzyme.init"() : () -> {stack}'


def push(value, type_="f64", on="%t", stack=TAPE):
    return f'"enzyme.push"({on}, {value}) : ({stack}, {type_}) -> ()'


def pop(type_="f64", off="%t", stack=TAPE):
    return f'"enzyme.pop"({off}) : ({stack}) -> {type_}'


def release(stack="%t"):
    return f'"enzyme.release"({stack}) : ({TAPE}) -> ()'


def function(name, body):
    return f"""func.func @{name}(%x: f64, %n: index) -> f64 {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %zero = arith.constant 0.0 : f64
      %some = arith.cmpi ne, %n, %c0 : index
      {body}
    }}"""


def lowered(text, *passes):
    module = ir.Module.parse(text)
    for run in (*passes, convert_to_memref):
        run(module.operation)
    assert "!enzyme" not in str(module)
    assert "unrealized" not in str(module)
    run_passes(module.operation, "inline,canonicalize,cse")
    return CountedProgram(module)


@pytest.fixture(autouse=True)
def _context():
    with dialect.new_context(), ir.Location.unknown():
        yield


SUBVIEW = f"""%w = memref.subview %cells[%i] [%c1] [%c1] : memref<?xf64> to {STRIDED}
  memref.store %y, %w[%c0] : {STRIDED}"""
# For each type: how to make `%v` from `%y`, and how to get `%y` back.
CARRIERS = {
    "f32": ("%v = arith.truncf %y : f64 to f32", "%y = arith.extf %v : f32 to f64"),
    "f80": ("%v = arith.extf %y : f64 to f80", "%y = arith.truncf %v : f80 to f64"),
    "i17": ("%v = arith.fptosi %y : f64 to i17", "%y = arith.sitofp %v : i17 to f64"),
    "complex<f64>": ("%v = complex.create %x, %y : complex<f64>", "%y = complex.im %v : complex<f64>"),
    "vector<2x3xf64>": (
        "%v = vector.broadcast %y : f64 to vector<2x3xf64>",
        "%y = vector.extract %v[1, 2] : f64 from vector<2x3xf64>",
    ),
    STRIDED: (SUBVIEW.replace("%w", "%v"), f"%y = memref.load %v[%c0] : {STRIDED}"),
    "memref<*xf64>": (
        f"{SUBVIEW} %v = memref.cast %w : {STRIDED} to memref<*xf64>",
        f"%w = memref.cast %v : memref<*xf64> to {STRIDED}  %y = memref.load %w[%c0] : {STRIDED}",
    ),
    "tensor<?x2xf64>": (
        "%k = arith.addi %i, %c1 : index  %v = tensor.splat %y[%k] : tensor<?x2xf64>",
        "%k = tensor.dim %v, %c0 : tensor<?x2xf64>  %l = arith.subi %k, %c1 : index"
        " %y = tensor.extract %v[%l, %c1] : tensor<?x2xf64>",
    ),
    "tensor<*xf64>": (
        "%w = tensor.from_elements %x, %y : tensor<2xf64>  %v = tensor.cast %w : tensor<2xf64> to tensor<*xf64>",
        "%w = tensor.cast %v : tensor<*xf64> to tensor<2xf64>  %y = tensor.extract %w[%c1] : tensor<2xf64>",
    ),
    "!llvm.ptr": (
        "%k = arith.fptosi %y : f64 to i64  %v = llvm.inttoptr %k : i64 to !llvm.ptr",
        "%k = llvm.ptrtoint %v : !llvm.ptr to i64  %y = arith.sitofp %k : i64 to f64",
    ),
    STRUCT: (
        f"%w = llvm.mlir.zero : {STRUCT}  %v = llvm.insertvalue %y, %w[1, 1] : {STRUCT}",
        f"%y = llvm.extractvalue %v[1, 1] : {STRUCT}",
    ),
    TAPE: (f"%v = {init()} {push('%y', on='%v')}", f"%y = {pop(off='%v')} {release('%v')}"),
}


def test_a_tape_holds_any_type_at_any_alignment():
    def round_trip(type_):
        make, unmake = CARRIERS[type_]
        return f"""
          %t = {init()}  %cells = memref.alloca(%n) : memref<?xf64>
          scf.for %i = %c0 to %n step %c1 {{
            %j = arith.index_cast %i : index to i64  %y = arith.sitofp %j : i64 to f64
            {make} {push("%v", type_)} {push("%some", "i1")}
          }}
          %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {{
            %flag = {pop("i1")}  %v = {pop(type_)} {unmake}
            %next = math.fma %sum, %x, %y : f64  %kept = arith.select %flag, %next, %zero : f64
            scf.yield %kept : f64
          }}
          return %r : f64"""

    run = lowered("\n".join(function(f"f{k}", round_trip(type_)) for k, type_ in enumerate(CARRIERS)))
    for k, type_ in enumerate(CARRIERS):
        # Bufferization owns the tensors, and only its deallocation pass frees them.
        result = run(f"f{k}", 0.9, 100, leaks=None if "tensor" in type_ else 0)
        assert result == pytest.approx(sum(i * 0.9**i for i in range(100))), type_


CACHE = "!enzyme.Cache<f64>"
SLOT = f"!enzyme.Gradient<{TAPE}>"
CALLEES = f"""
  func.func private @save(%t: {TAPE}, %x: f64) -> {TAPE} {{ {push("%x")} return %t : {TAPE} }}
  func.func private @make(%x: f64) -> {TAPE} {{ %t = {init()} {push("%x")} return %t : {TAPE} }}
  func.func private @finish(%t: {TAPE}) -> f64 {{ %r = {pop()} {release()} return %r : f64 }}"""
SAVE = f"func.call @save(%t, %x) : ({TAPE}, f64) -> {TAPE}"
LIFETIMES = {
    "typed": f"%t = {init(CACHE)} {push('%x', stack=CACHE)} %r = {pop(stack=CACHE)} return %r : f64",
    "released": f"%t = {init()} {push('%x')} %r = {pop()} {release()} return %r : f64",
    "lent": f"%t = {init()} %u = {SAVE} %r = {pop(off='%u')} return %r : f64",
    "released_by_alias": f"%t = {init()} %u = {SAVE} %r = func.call @finish(%u) : ({TAPE}) -> f64 return %r : f64",
    "returned": f"%t = func.call @make(%x) : (f64) -> {TAPE} %r = {pop()} {release()} return %r : f64",
    "per_iteration": f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> f64 {{
        %t = {init()} {push("%a")} %b = {pop()} scf.yield %b : f64 }} return %r : f64""",
    "carried": f"""%t = {init()} {push("%x")}
        %u = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> {TAPE} {{ scf.yield %a : {TAPE} }}
        %r = {pop(off="%u")} return %r : f64""",
    "yielded": f"""%t = scf.execute_region -> {TAPE} {{ %u = {init()} {push("%x", on="%u")} scf.yield %u : {TAPE} }}
        %r = {pop()} {release()} return %r : f64""",
    "in_a_slot": f"""%t = {init()} %s = {init(SLOT)} "enzyme.set"(%s, %t) : ({SLOT}, {TAPE}) -> () {push("%x")}
        %u = "enzyme.get"(%s) : ({SLOT}) -> {TAPE} %r = {pop(off="%u")} {release("%u")} return %r : f64""",
    "in_a_cycle": f"""cf.cond_br %some, ^loop(%n : index), ^exit(%x : f64)
      ^loop(%i: index): %t = {init()} {push("%x")} cf.br ^latch(%t : {TAPE})
      ^latch(%u: {TAPE}): %y = {pop(off="%u")} %j = arith.subi %i, %c1 : index  %more = arith.cmpi ne, %j, %c0 : index
        cf.cond_br %more, ^loop(%j : index), ^exit(%y : f64)
      ^exit(%r: f64): return %r : f64""",
}


@pytest.mark.parametrize("passes", [(), (remove_unnecessary_ops,)])
def test_every_stack_is_freed_once(passes):
    run = lowered(CALLEES + "\n".join(function(name, body) for name, body in LIFETIMES.items()), *passes)
    for name in LIFETIMES:
        assert run(name, 2.5, 0) == run(name, 2.5, 3) == 2.5, name


LOOP = "scf.for %i = %c0 to %n step %c1"
# For each program: its result at x = 2.5 and n = 3, and how many pushes must be left.
PAIRS = {
    f"{push('%x')} {push('%zero')} %a = {pop()} %r = {pop()}": (2.5, 0),
    f"{push('%x')} {LOOP} {{ {push('%zero')} %a = {pop()} }} %r = {pop()}": (2.5, 0),
    f"{push('%zero')} {LOOP} {{ {push('%x')} }} %r = {pop()}": (2.5, 2),
    f"{push('%x')} {push('%zero')} scf.if %some {{ %a = {pop()} }} %r = {pop()}": (2.5, 2),
    f"scf.if %some {{ {push('%x')} }}"
    f" %r = scf.if %some -> f64 {{ %a = {pop()} scf.yield %a : f64 }} else {{ scf.yield %zero : f64 }}": (2.5, 0),
    f"{push('%x')} cf.br ^next ^next: %r = {pop()}": (2.5, 0),
    f"cf.br ^head(%x, %some : f64, i1) ^head(%y: f64, %again: i1): {push('%y')} %no = arith.constant false"
    f" cf.cond_br %again, ^head(%zero, %no : f64, i1), ^exit ^exit: %a = {pop()} %r = {pop()}": (2.5, 1),
    f"{LOOP} {{ {push('%x')} }} {LOOP} {{ %a = {pop()} }} %r = math.absf %x : f64": (2.5, 0),
    f"{push('%x')} scf.if %some {{ %a = {pop()} }} %r = {pop()}": (0, 0),
    f"{LOOP} {{ {push('%x')} }} {LOOP} {{ %a = {pop()} }} %r = {pop()}": (0, 1),
    f"{push('%zero')} %u = {SAVE} %r = {pop()}": (2.5, 1),
}


def test_only_certain_pairs_are_forwarded():
    functions = [function(f"f{k}", f"%t = {init()} {body} return %r : f64") for k, body in enumerate(PAIRS)]
    module = ir.Module.parse("\n".join(functions) + CALLEES)
    remove_unnecessary_ops(module.operation)
    left = [str(op).count("enzyme.push") for op in module.body.operations]
    run = lowered(str(module))
    for k, (body, expected) in enumerate(PAIRS.items()):
        assert (run(f"f{k}", 2.5, 3), left[k]) == expected, body


def test_a_type_with_no_layout_is_a_located_error():
    module = ir.Module.parse(f"func.func @f(%x: tuple<f64>) {{ %t = {init()}\n{push('%x', 'tuple<f64>')} return }}")
    with pytest.raises(CompilationError, match=r":2:1: error: 'enzyme.push' needs to keep a value of type tuple"):
        convert_to_memref(module.operation)
