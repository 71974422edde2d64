"""Promotion keeps the meaning of random programs, whose slots in memory are the oracle, and carries nothing extra."""

import itertools
import random

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.ir.traversal import walk
from enzyme_mlir.passes.lowering.cleanup import convert_to_memref
from enzyme_mlir.tape.slots import promote_slots
from harness.counted import CountedProgram

SLOT = "!enzyme.Gradient<f64>"
INIT = f'"enzyme.init"() : () -> {SLOT}'


def get(slot):
    return f'"enzyme.get"({slot}) : ({SLOT}) -> f64'


def set_(slot, value):
    return f'"enzyme.set"({slot}, {value}) : ({SLOT}, f64) -> ()'


class Writer:
    """Control flow depends on `%clock`, a counter in memory, which also bounds every cycle."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), itertools.count()

    def name(self, sigil="%"):
        return f"{sigil}v{next(self.numbers)}"

    def tick(self, modulus):
        """Text, and the name of a number below `modulus` that is 0 once time is up."""
        now, later, spread, bound, rest, early, chosen = (self.name() for _ in range(7))
        return chosen, (
            f"{now} = memref.load %clock[] : memref<index>\n{later} = arith.addi {now}, %c1 : index\n"
            f"memref.store {later}, %clock[] : memref<index>\n{spread} = arith.muli {later}, %n : index\n"
            f"{bound} = arith.constant {modulus} : index\n{rest} = arith.remui {spread}, {bound} : index\n"
            f"{early} = arith.cmpi ult, {now}, %end : index\n{chosen} = arith.select {early}, {rest}, %c0 : index\n"
        )

    def condition(self):
        (number, text), flag = self.tick(3), self.name()
        return flag, f"{text}{flag} = arith.cmpi ne, {number}, %c0 : index\n"

    def block(self, slots, depth):
        text, slots = "", list(slots)
        for _ in range(self.random.randint(0, 4)):
            if self.random.random() < 0.15:
                slots.append(self.name())
                text += f"{slots[-1]} = {INIT}\n"
            elif depth and self.random.random() < 0.5:
                text += self.nested(slots, depth - 1)
            else:
                a, b, c, d = (self.name() for _ in range(4))
                first, second, target = (self.random.choice(slots) for _ in range(3))
                text += f"{a} = {get(first)}\n{b} = {get(second)}\n{c} = math.fma {a}, %half, {b} : f64\n"
                text += f"{d} = arith.addf {c}, %x : f64\n{set_(target, self.random.choice([a, d, d, '%x']))}\n"
        return text

    def nested(self, slots, depth):
        a, b, c = (self.block(slots, depth) for _ in range(3))
        (flag, test), (number, tick), i = self.condition(), self.tick(4), self.name()
        return self.random.choice(
            [
                f"{test}scf.if {flag} {{ {a} }}\n",
                f"{test}{i} = scf.if {flag} -> f64 {{ {a} scf.yield %x : f64 }} else {{ {b} scf.yield %half : f64 }}\n"
                f"{set_(slots[0], i)}\n",
                f"{tick}scf.for {i} = %c0 to {number} step %c1 {{ {a} }}\n",
                f"affine.for {i} = 0 to 2 {{ {a} }}\n",
                f"affine.if affine_set<()[s] : (s - 5 >= 0)>()[%n] {{ {a} }}\n",
                f"scf.while : () -> () {{ {a} {test} scf.condition({flag}) }} do {{ {b} scf.yield }}\n",
                f"{tick}scf.index_switch {number} case 1 {{ {a} scf.yield }} case 2 {{ {b} scf.yield }}"
                f" default {{ {c} }}\n",
                f"memref.alloca_scope {{ {self.block(slots, 0)} }}\n",
                f"scf.execute_region {{ {self.graph(slots, 0, lambda: 'scf.yield')} }}\n",
            ]
        )

    def graph(self, slots, depth, leave):
        """Any graph, irreducible or partly unreachable. With the clock at 0, every branch leads towards an exit."""
        labels = [self.name("^") for _ in range(self.random.randint(2, 6))]
        text = f"cf.br {labels[0]}\n"
        for position, label in enumerate(labels):
            text += f"{label}:\n{self.block(slots, depth)}"
            if label == labels[-1] or self.random.random() < 0.1:
                text += f"{leave()}\n"
                continue
            onward, (a, b) = self.random.choice(labels[position + 1 :]), self.random.choices(labels, k=2)
            (flag, test), (number, tick), narrow = self.condition(), self.tick(3), self.name()
            text += self.random.choice(
                [
                    f"cf.br {onward}\n",
                    f"{test}cf.cond_br {flag}, {a}, {onward}\n",
                    f"{tick}{narrow} = arith.index_cast {number} : index to i32\n"
                    f"cf.switch {narrow} : i32, [default: {onward}, 1: {a}, 2: {b}]\n",
                ]
            )
        return text

    def function(self, name):
        def leave():
            a, b, c = (self.name() for _ in range(3))
            return f"{a} = {get('%s0')}\n{b} = {get('%s1')}\n{c} = math.fma {a}, %x, {b} : f64\nreturn {c} : f64"

        return f"""func.func @{name}(%x: f64, %n: index) -> f64 {{
          %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %end = arith.constant 40 : index
          %half = arith.constant -0.5 : f64
          %clock = memref.alloca() : memref<index>  memref.store %c0, %clock[] : memref<index>
          %s0 = {INIT}  %s1 = {INIT}  %s2 = {INIT}
          {self.graph(["%s0", "%s1", "%s2"], 2, leave)}
        }}"""


@pytest.fixture(autouse=True)
def _context():
    with dialect.new_context(), ir.Location.unknown():
        yield


def test_random_programs_keep_their_meaning():
    seeds = range(30)
    text = "\n".join(Writer(seed).function(f"f{seed}") for seed in seeds)
    in_memory, promoted = ir.Module.parse(text), ir.Module.parse(text)
    convert_to_memref(in_memory.operation)
    promote_slots(promoted.operation)
    assert "enzyme" not in str(promoted)
    expected, actual = CountedProgram(in_memory), CountedProgram(promoted)
    for seed, n in itertools.product(seeds, (1, 2, 7)):
        assert actual(f"f{seed}", 0.75, n) == expected(f"f{seed}", 0.75, n), seed


def promoted(body):
    module = ir.Module.parse(f"func.func @f(%x: f64, %n: index) -> f64 {{ %s = {INIT} {body} }}")
    promote_slots(module.operation)
    module.operation.verify()
    return module


def test_a_loop_carries_only_what_is_written_inside_and_live_through():
    module = promoted(f"""
      %read = {INIT}  %dead = {INIT}  %scratch = {INIT}  {set_("%read", "%x")}
      scf.for %i = %n to %n step %n {{
        %a = {get("%read")}  {set_("%dead", "%a")}  {set_("%scratch", "%a")}
        %b = {get("%scratch")}  %c = {get("%s")}  %d = arith.addf %b, %c : f64  {set_("%s", "%d")}
      }}
      %r = {get("%s")}  return %r : f64""")
    assert [len(op.results) for op in walk(module.operation) if op.name == "scf.for"] == [1]


@pytest.mark.parametrize(("access", "stays"), [(f"%a = {get('%s')}", False), (set_("%s", "%x"), True)])
def test_a_parallel_loop_may_read_a_promoted_slot_but_not_write_it(access, stays):
    module = promoted(f"scf.parallel (%i) = (%n) to (%n) step (%n) {{ {access} }} %r = {get('%s')} return %r : f64")
    assert ("enzyme.init" in str(module)) == stays


@pytest.mark.parametrize(
    ("type_", "to_f64"),
    [
        ("f64", "%r = math.absf %v : f64"),
        ("complex<f64>", "%r = complex.im %v : complex<f64>"),
        ("i1", "%r = arith.uitofp %v : i1 to f64"),
        ("f80", "%r = arith.truncf %v : f80 to f64"),
        ("vector<3xf64>", "%r = vector.extract %v[2] : f64 from vector<3xf64>"),
        ("tensor<f64>", "%r = tensor.extract %v[] : tensor<f64>"),
        ("tensor<complex<f64>>", "%z = tensor.extract %v[] : tensor<complex<f64>> %r = complex.re %z : complex<f64>"),
        ("tensor<?xf64>", "%r = arith.constant 0.0 : f64  %t = bufferization.alloc_tensor() copy(%v) : tensor<?xf64>"),
        ("!llvm.struct<(i1, f64)>", "%r = llvm.extractvalue %v[1] : !llvm.struct<(i1, f64)>"),
    ],
)
@pytest.mark.parametrize("lower", [promote_slots, convert_to_memref])
def test_a_slot_starts_at_zero(type_, to_f64, lower):
    slot = f"!enzyme.Gradient<{type_}>"
    module = ir.Module.parse(f"""func.func @f() -> f64 {{
      %s = "enzyme.init"() : () -> {slot}  %v = "enzyme.get"(%s) : ({slot}) -> {type_}  {to_f64}  return %r : f64 }}""")
    lower(module.operation)
    assert CountedProgram(module)("f", leaks=None) == 0
