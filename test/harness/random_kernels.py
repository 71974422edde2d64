"""Seeded random kernels that have no race, and no more barriers than they need for that.

`@f(x, y, z, a)` launches two blocks of `THREADS`. A thread reads any cell of x, updates its own cell of y, and adds to
z atomically. All the numbers stay between -2 and 2, so that differences are accurate.
"""

import random
from contextlib import contextmanager

import numpy as np

THREADS = 8
VECTOR = "memref<?xf64>"
SHARED = f"memref<{THREADS}xf64, #gpu.address_space<workgroup>>"
PRIVATE = "memref<2xf64, #gpu.address_space<private>>"


def arguments(seed):
    chance = np.random.default_rng(seed)
    return (*(chance.uniform(-1, 1, 2 * THREADS) for _ in range(3)), 0.7)


class _Kernel:
    def __init__(self, seed):
        self.chance, self.lines, self.names = random.Random(seed), [], 0
        self.values, self.uniform, self.tiles = ["%a"], ["%c0", "%c1", "%b"], ["%s0", "%s1"]
        self.written, self.read = set(), set()  # Since the last barrier.
        self.depth, self.diverges = 0, False

    def name(self):
        self.names += 1
        return f"%v{self.names}"

    def op(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def value(self):
        return self.chance.choice(self.values[-4:])

    def barrier(self):
        if self.written or self.read:
            self.lines.append("gpu.barrier")
            self.written, self.read = set(), set()

    def cell(self, own, size):
        offset = self.chance.choice(self.uniform)
        match self.chance.randrange(4):
            case 0:
                return own
            case 1:
                return self.op(f"arith.divui {own}, %c2 : index")
            case 2:
                offset = self.op(f"arith.addi {own}, {offset} : index")
        return self.op(f"arith.remui {offset}, {size} : index")

    def compute(self):
        mixed = self.op(
            f"arith.{self.chance.choice(['mulf', 'mulf', 'addf', 'subf'])} {self.value()}, {self.value()} : f64"
        )
        return self.op(f"math.sin {mixed} : f64")

    def load(self):
        return self.op(f"memref.load %x[{self.cell('%i', '%all')}] : {VECTOR}")

    def update(self):
        old = self.op(f"memref.load %y[%i] : {VECTOR}")
        new = self.op(f"arith.{self.chance.choice(['addf', 'addf', 'mulf'])} {old}, {self.value()} : f64")
        self.lines.append(f"memref.store {new}, %y[%i] : {VECTOR}")

    def scatter(self):
        self.op(f"memref.atomic_rmw addf {self.value()}, %z[{self.cell('%i', '%all')}] : (f64, {VECTOR}) -> f64")

    def keep(self):
        kept, taken = self.chance.choices(["%c0", "%c1", "%b"], k=2)
        self.lines.append(f"memref.store {self.value()}, %p[{kept}] : {PRIVATE}")
        return self.op(f"memref.load %p[{taken}] : {PRIVATE}")

    def load_shared(self, tile=None):
        tile = tile or self.chance.choice(["%s0", "%s1"])
        cell = "%t" if self.diverges and tile in self.written else self.cell("%t", "%threads")
        if cell != "%t":
            if tile in self.written:
                self.barrier()
            self.read.add(tile)
        return self.op(f"memref.load {tile}[{cell}] : {SHARED}")

    def store_shared(self, tile=None):
        tile = tile or self.chance.choice(["%s0", "%s1"])
        if tile in self.read:
            if self.diverges:
                return
            self.barrier()
        self.written.add(tile)
        self.lines.append(f"memref.store {self.value()}, {tile}[%t] : {SHARED}")

    def reduce(self):
        kind = self.chance.choice(["add", "add", "mul", "maximumf", "minnumf"])
        name = self.chance.choice(
            [f"gpu.all_reduce {kind} {{}} uniform {{{{}}}}", f"gpu.subgroup_reduce {kind} {{}} cluster(size = 4)"]
        )
        return self.op(f"math.sin {self.op(name.format(self.value()) + ' : (f64) -> f64')} : f64")

    def shuffle(self):
        offset = self.op(f"arith.index_cast {self.cell('%t', '%threads')} : index to i32")
        mode, name = self.chance.choice(["xor", "up", "down", "idx"]), self.name()
        self.lines.append(f"{name}:2 = gpu.shuffle {mode} {self.value()}, {offset}, %width : f64")
        return f"{name}#0"

    @contextmanager
    def inside(self, *, values=(), uniform=(), diverges=False):
        saved = self.values, self.uniform, self.diverges, self.depth
        self.values, self.uniform = [*self.values, *values], [*self.uniform, *uniform]
        self.diverges, self.depth = self.diverges or diverges, self.depth + 1
        yield
        self.values, self.uniform, self.diverges, self.depth = saved

    def branch(self):
        diverges = self.chance.random() < 0.6
        test = self.op(f"arith.cmpi ult, {'%t, %c3' if diverges else '%b, %c1'} : index")
        self.lines.append(f"{(name := self.name())} = scf.if {test} -> f64 {{")
        for end in ("} else {", "}"):
            written, read = {*self.written}, {*self.read}
            with self.inside(diverges=diverges):
                self.statements(2)
                self.lines += [f"scf.yield {self.value()} : f64", end]
            self.written, self.read = self.written | written, self.read | read
        return name

    def loop(self):
        """Its carried value is a sum or a recurrence. It may stage a tile, and may be a while loop."""
        counter, carried, name = self.name(), self.name(), self.name()
        is_sum, kind = self.chance.random() < 0.6, self.chance.choice(["for", "for", "halves", "while"])
        self.barrier()
        if kind == "for":
            self.lines.append(
                f"{name} = scf.for {counter} = %b to %c3 step %c1 iter_args({carried} = {self.value()}) -> f64 {{"
            )
        else:
            n, f = self.name(), self.name()
            self.lines.append(
                f"{name}:2 = scf.while ({n} = %c3, {f} = {self.value()}) : (index, f64) -> (f64, index) {{"
            )
            self.lines.append(f"scf.condition({self.op(f'arith.cmpi ugt, {n}, %c0 : index')}) {f}, {n} : f64, index")
            self.lines.append(f"}} do {{ ^bb0({carried}: f64, {counter}: index):")
        with self.inside(values=[] if is_sum else [carried], uniform=[counter]):
            if self.chance.random() < 0.5:
                self.tiles.append(tile := f"%s{len(self.tiles)}")
                self.values.append(self.load())
                self.store_shared(tile)
                self.values.append(self.load_shared(tile))
            self.statements(2)
            result = self.op(f"arith.addf {carried}, {self.compute()} : f64") if is_sum else self.compute()
            self.barrier()
            if kind == "for":
                self.lines.append(f"scf.yield {result} : f64 }}")
            else:
                halved = (
                    f"arith.shrui {counter}, %c1 : index" if kind == "halves" else f"arith.divui {counter}, %c3 : index"
                )
                self.lines.append(f"scf.yield {self.op(halved)}, {result} : index, f64 }}")
        return self.op(f"math.sin {name}#0 : f64")

    def own_loop(self):
        """Each thread has its own number of iterations."""
        counter, carried, name = self.name(), self.name(), self.name()
        self.lines.append(
            f"{name} = scf.for {counter} = %i to %all step %c3 iter_args({carried} = {self.value()}) -> f64 {{"
        )
        with self.inside(values=[carried]):
            self.values.append(self.op(f"memref.load %x[{counter}] : {VECTOR}"))
            self.lines.append(f"scf.yield {self.compute()} : f64 }}")
        return name

    def statements(self, count):
        for _ in range(count):
            kinds = [
                self.load,
                self.update,
                self.scatter,
                self.keep,
                self.own_loop,
                *[self.load_shared, self.store_shared] * 3,
            ]
            kinds += [self.branch] * (self.depth < 2)
            kinds += [] if self.diverges else [self.reduce, self.shuffle, *[self.loop] * 2 * (self.depth < 2)]
            if made := self.chance.choice(kinds)():
                self.values.append(made)
                self.values.append(self.op(f"math.sin {self.op(f'arith.addf {made}, {self.value()} : f64')} : f64"))
                self.values.append(self.compute())


def program(seed):
    """By its seed, a program promises that its buffers are apart, and launches once or also with x and y swapped."""
    kernel = _Kernel(seed)
    for tile in ("%s0", "%s1"):
        kernel.values.append(kernel.load())
        kernel.store_shared(tile)
    kernel.lines += [f"memref.store {kernel.value()}, %p[{cell}] : {PRIVATE}" for cell in ("%c0", "%c1")]
    kernel.statements(7)
    kernel.scatter()
    apart = " {llvm.noalias}" * (seed % 4 != 0)
    is_repeated = seed % 4 == 1
    buffers = ", ".join(f"%{name}: {VECTOR}{apart}" for name in ("uwz" if is_repeated else "xyz"))
    swapping = f"iter_args(%x = %u, %y = %w) -> ({VECTOR}, {VECTOR})"
    constants = {"c0": 0, "c1": 1, "c2": 2, "c3": 3, "threads": THREADS, "all": 2 * THREADS}
    return "\n".join(
        [
            f"func.func @f({buffers}, %a: f64) -> f64 {{",
            *(f"%{name} = arith.constant {number} : index" for name, number in constants.items()),
            f"%width = arith.constant {THREADS} : i32",
            f"%r:2 = scf.for %step = %c0 to %c2 step %c1 {swapping} {{" * is_repeated,
            "gpu.launch blocks(%b, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)",
            "threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)",
            f"workgroup({', '.join(f'{tile}: {SHARED}' for tile in kernel.tiles)}) private(%p: {PRIVATE}) {{",
            "%i = gpu.global_id x",
            *kernel.lines,
            "gpu.terminator }",
            f"scf.yield %y, %x : {VECTOR}, {VECTOR} }}" * is_repeated,
            "return %a : f64 }",
        ]
    )
