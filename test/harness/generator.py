"""Random well-formed programs over all that we differentiate.

Each is `@f(%a: memref, %b: memref, %x: f64, %n: index) -> f64`. Every index is in bounds, every buffer is filled before
it is read, every loop ends, and values are squashed often enough to stay tame. The same choices give the same program,
and smaller choices a simpler one, so Hypothesis can shrink a failure. One that says `MAY_REFUSE` moves floats as bytes.
"""

from dataclasses import dataclass, field, replace

from harness.derivatives import activities

SIZE = 5
FLAT = "memref<?xf64>"
VIEW = "memref<?xf64, strided<[?], offset: ?>>"
TENSOR = f"tensor<{SIZE}xf64>"
GLOBAL = f"memref<{SIZE}xf64>"
BYTES = f"memref<{8 * SIZE + 8}xi8>"
MAY_REFUSE = "// may be refused"
SIGNATURE = f"({FLAT}, {FLAT}, f64, index) -> f64"

_UNARY = ["math.sin", "math.cos", "math.tanh", "math.atan", "arith.negf", "math.absf"]
_BINARY = ["arith.mulf", "arith.addf", "arith.subf", "arith.maximumf", "arith.minnumf"]
_CHECKPOINTS = [
    "{enzyme.enable_checkpointing = true}",
    "{enzyme.enable_checkpointing = true, enzyme.checkpoint_period = 2 : i64}",
    "{enzyme.enable_checkpointing = true, enzyme.binomial_checkpointing, enzyme.checkpoint_period = 2 : i64}",
    "{enzyme.disable_mincut = true}",
]
_WIDTHS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}
_SLICES = [(1, 4, 1), (0, 3, 2), (1, 2, 3), (2, 3, 1), (4, 5, -1), (3, 3, -1), (4, 3, -2), (2, 5, 0), (0, 2, 0)]
_EXTERNALS = {
    "hypot": "(f64, f64) -> f64",
    "fdim": "(f64, f64) -> f64",
    "erf": "(f64) -> f64",
    "logb": "(f64) -> f64 attributes {enzyme.inactive}",
}
_ONLINE = (
    "attributes {enzyme.enable_checkpointing = true, enzyme.online_checkpointing, enzyme.checkpoint_period = 3 : i64}"
)


@dataclass(frozen=True)
class Buffer:
    name: str
    type: str = FLAT
    size: int = SIZE


@dataclass
class Scope:
    """What a block can see. Every index is in `range(SIZE)`."""

    floats: list
    indices: list
    buffers: list
    depth: int = 0
    may_write: bool = True
    globals: tuple = ()
    """Those that are filled by now."""
    cleanup: list = field(default_factory=list)

    def inner(self, floats=(), indices=(), buffers=(), **changes):
        more = {"floats": [*self.floats, *floats], "indices": [*self.indices, *indices]}
        return replace(self, **more, buffers=[*self.buffers, *buffers], depth=self.depth + 1, cleanup=[], **changes)


def program(random):
    generator = _Generator(random)
    if generator.chance(4):  # Its two buffers may then be one, and its sweeps run apart.
        generator.function("whole", "attributes {no_inline}", 6)
        second = random.choice(["%b", "%a", "%a"])
        generator.functions.append(
            f"func.func @f(%a: {FLAT}, %b: {FLAT}, %x: f64, %n: index) -> f64 {{\n"
            f"%y = func.call @whole(%a, {second}, %x, %n) : {SIGNATURE}\nreturn %y : f64\n}}"
        )
    else:
        generator.function("f", "", 6)
    return "\n".join(dict.fromkeys(generator.functions))


class _Generator:
    def __init__(self, random):
        self.random, self.functions, self.lines, self.count = random, [], [], 0
        self.budget = random.randint(3, 14)

    # Small pieces.

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def op(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def pick(self, options):
        """Later ones are likelier, so that values get used."""
        return options[-1 - min(self.random.randrange(len(options)) for _ in range(2))]

    def chance(self, one_in):
        return self.random.randrange(one_in) == one_in - 1

    def index(self, number):
        return self.op(f"arith.constant {number} : index")

    def number(self):
        return self.op(f"arith.constant {self.random.randint(-9, 9) / 7 + 0.03} : f64")

    def binary(self, name, left, right):
        return self.op(f"{name} {left}, {right} : f64")

    def tame(self, value):
        return self.op(f"math.sin {value} : f64")

    def cell(self, scope, buffer):
        index = self.pick(scope.indices) if not self.chance(4) else self.index(self.random.randrange(SIZE))
        if buffer.size != SIZE or self.chance(4):
            shifted = self.op(f"arith.addi {index}, {self.index(self.random.randrange(3))} : index")
            index = self.op(f"arith.remui {shifted}, {self.index(buffer.size)} : index")
        return f"{buffer.name}[{index}] : {buffer.type}"

    def condition(self, scope):
        if self.chance(2):
            return self.op(f"arith.cmpf olt, {self.pick(scope.floats)}, {self.number()} : f64")
        return self.op(f"arith.cmpi ult, {self.pick(scope.indices)}, {self.index(self.random.randrange(SIZE))} : index")

    def bounds(self, scope):
        lower = self.pick(scope.indices) if self.chance(5) else self.index(self.random.randrange(2))
        upper = self.pick(scope.indices) if self.chance(2) else self.index(SIZE - self.random.randrange(3))
        return lower, upper, self.index(1 + self.chance(4) + self.chance(8))

    def odd_bounds(self, scope):
        """Of any type, signed or not, and anywhere in its range, so that the last step often wraps."""
        type_, is_unsigned = self.random.choice(list(_WIDTHS)), self.chance(2)
        whole = 2 ** _WIDTHS[type_]
        least = 0 if is_unsigned else -whole // 2
        step = self.random.choice([1, 3, whole // 5, whole // 3])
        span = min(step * self.random.randint(0, 4) + self.random.randrange(min(step, 50)), whole - 1)
        lower = least + self.random.choice([whole - 1 - span, 0, (whole - span) // 2])
        bounds = [
            self.op(f"arith.constant {n - whole * (n >= whole // 2)} : {type_}") for n in (lower, lower + span, step)
        ]
        if self.chance(2):  # Hidden from the folder.
            is_small = self.op(f"arith.cmpi ult, {self.pick(scope.indices)}, {self.index(SIZE - 1)} : index")
            bounds[1] = self.op(f"arith.select {is_small}, {bounds[1]}, {bounds[0]} : {type_}")
        return "unsigned" * is_unsigned, type_, bounds

    def flat(self, scope):
        return self.pick([buffer for buffer in scope.buffers if buffer.type == FLAT]).name

    # Blocks.

    def block(self, scope, most=3):
        """Returns a value that depends on the last few that the block made."""
        before = len(scope.floats)
        for _ in range(self.random.randint(1, most)):
            self.statement(scope)
        result = self.pick(scope.floats)
        for value in scope.floats[before:][-3:]:
            result = self.op(f"math.fma {value}, {self.number()}, {result} : f64")
        return self.tame(result)

    def end(self, scope, terminator):
        self.lines += [*reversed(scope.cleanup), terminator]

    def function(self, name, attributes, most, recursive=False, may_write=True, globals_=()):
        outer, self.lines = self.lines, []
        scope = Scope(["%x"], ["%n"], [Buffer("%a"), Buffer("%b")], may_write=may_write, globals=globals_)
        scope.buffers += [Buffer(self.named(each)) for each in globals_]
        scope.depth = int(name != "f")
        if recursive:
            more = self.op(f"arith.cmpi sgt, %n, {self.index(0)} : index")
            self.lines.append(f"{(again := self.name())} = scf.if {more} -> f64 {{")
            inner = scope.inner()
            argument, less = self.block(inner, 2), self.op(f"arith.subi %n, {self.index(1)} : index")
            called = self.op(f"func.call @{name}(%b, %a, {argument}, {less}) : {SIGNATURE}")
            self.end(inner, f"scf.yield {called} : f64 }} else {{ scf.yield %x : f64 }}")
            scope.floats.append(again)
        self.end(scope, f"return {self.block(scope, most)} : f64")
        head = f"func.func @{name}(%a: {FLAT}, %b: {FLAT}, %x: f64, %n: index) -> f64 {attributes} {{"
        self.functions.append("\n".join([head, *self.lines, "}"]))
        self.lines = outer

    def statement(self, scope):
        self.budget -= 1
        kinds = [self.arithmetic, self.load, self.load] + [self.store, self.update] * scope.may_write
        if self.budget > 0 and scope.depth < 4:
            kinds += [self.counted] * 4 + [self.reduction] * 2 + [self.branch, self.switch, self.until, self.graph]
            kinds += [self.view, self.choose_buffer, self.tensors, self.parallel_sum, self.parallel_tensor]
            kinds += [self.view, self.walk, self.product, self.table, self.external, self.partial_derivative]
            kinds += [
                self.global_,
                self.bytes,
                self.scratch,
                self.copy,
                self.call,
                self.swapping,
                self.stencil,
                self.parallel_map,
                self.parallel_update,
            ] * scope.may_write
        value = self.random.choice(kinds)(scope)
        if value is not None:
            scope.floats.append(value)

    # Statements. Each returns the float that it makes, if any.

    def arithmetic(self, scope):
        value = self.binary(self.random.choice(_BINARY), self.pick(scope.floats), self.tame(self.pick(scope.floats)))
        return self.op(f"{self.random.choice(_UNARY)} {value} : f64")

    def load(self, scope):
        return self.op(f"memref.load {self.cell(scope, self.pick(scope.buffers))}")

    def store(self, scope):
        value = self.number() if self.chance(5) else self.tame(self.pick(scope.floats))
        self.lines.append(f"memref.store {value}, {self.cell(scope, self.pick(scope.buffers))}")

    def update(self, scope):
        cell = self.cell(scope, self.pick(scope.buffers))
        name = self.random.choice(_BINARY[:3])
        value = self.binary(name, self.op(f"memref.load {cell}"), self.tame(self.pick(scope.floats)))
        self.lines.append(f"memref.store {value}, {cell}")

    def counted(self, scope, may_write=True, kinds=("arith.addf", "arith.maximumf", None, None)):
        """It carries sums, extremes and recurrences."""
        is_odd = self.chance(3)
        sign, type_, (lower, upper, step) = self.odd_bounds(scope) if is_odd else ("", "index", self.bounds(scope))
        counter, result = self.name(), self.name()
        carried = {self.name(): self.random.choice(kinds) for _ in range(self.random.randint(1, 2))}
        initial = ", ".join(f"{name} = {self.pick(scope.floats)}" for name in carried)
        types = ", ".join(["f64"] * len(carried))
        self.lines.append(
            f"{result}:{len(carried)} = scf.for {sign} {counter} = {lower} to {upper} step {step} "
            f"iter_args({initial}) -> ({types}) : {type_} {{"
        )
        if is_odd:
            cast = self.random.choice(["index_cast", "index_castui"])
            counter = counter if type_ == "index" else self.op(f"arith.{cast} {counter} : {type_} to index")
            counter = self.op(f"arith.remui {counter}, {self.index(SIZE)} : index")
        visible = [name for name, kind in carried.items() if kind is None]
        inner = scope.inner(visible, [counter], may_write=scope.may_write and may_write)
        terms = [self.block(inner), *(self.pick(inner.floats) for _ in range(len(carried) - 1))]
        yielded = [
            term if kind is None else self.binary(kind, name, term)
            for (name, kind), term in zip(carried.items(), terms, strict=True)
        ]
        marks = self.random.choice(_CHECKPOINTS) if self.chance(6) else ""
        self.end(inner, f"scf.yield {', '.join(yielded)} : {types} }} {marks}")
        scope.floats += [f"{result}#{n}" for n in range(len(carried))]

    def reduction(self, scope):
        self.counted(scope, may_write=False, kinds=("arith.addf", "arith.subf", "arith.addf", "arith.minimumf"))

    def stencil(self, scope):
        source, target, counter = self.flat(scope), self.flat(scope), self.name()
        self.lines.append(f"affine.for {counter} = 1 to {SIZE - 1} step {1 + self.chance(4)} {{")
        offsets = [self.random.randint(-1, 1) for _ in range(3)]
        loaded = [self.op(f"affine.load {source}[{counter} + {offset}] : {FLAT}") for offset in offsets[:2]]
        value = self.tame(self.op(f"math.fma {loaded[0]}, {self.pick(scope.floats)}, {loaded[1]} : f64"))
        self.lines.append(f"affine.store {value}, {target}[{counter} + {offsets[2]}] : {FLAT} }}")

    def swapping(self, scope):
        lower, upper, step = self.bounds(scope)
        counter, old, new, result = (self.name() for _ in range(4))
        self.lines.append(
            f"{result}:2 = scf.for {counter} = {lower} to {upper} step {step} "
            f"iter_args({old} = {self.flat(scope)}, {new} = {self.flat(scope)}) -> ({FLAT}, {FLAT}) {{"
        )
        inner = scope.inner([], [counter], [Buffer(old)])
        self.lines.append(f"memref.store {self.block(inner)}, {self.cell(inner, Buffer(new))}")
        self.end(inner, f"scf.yield {new}, {old} : {FLAT}, {FLAT} }}")
        scope.buffers.append(Buffer(f"{result}#0"))

    def until(self, scope):
        """The trip count depends on the data, up to a limit."""
        start, limit, one = self.index(0), self.index(SIZE - 1), self.index(1)
        result, tested, counter, passed, count = (self.name() for _ in range(5))
        self.lines.append(
            f"{result}:2 = scf.while ({tested} = {self.pick(scope.floats)}, {counter} = {start}) "
            ": (f64, index) -> (f64, index) {"
        )
        before = scope.inner([tested], [counter])
        value = self.block(before, 1) if self.chance(2) else tested
        more = self.op(f"arith.cmpi ult, {counter}, {limit} : index")
        more = self.op(f"arith.andi {more}, {self.op(f'arith.cmpf olt, {value}, {self.number()} : f64')} : i1")
        self.end(before, f"scf.condition({more}) {value}, {counter} : f64, index }} do {{")
        self.lines.append(f"^bb0({passed}: f64, {count}: index):")
        after = scope.inner([passed], [count])
        value, count = self.block(after), self.op(f"arith.addi {count}, {one} : index")
        self.end(after, f"scf.yield {value}, {count} : f64, index }} {_ONLINE * self.chance(6)}")
        scope.indices.append(f"{result}#1")
        return f"{result}#0"

    def arm(self, scope, closing):
        inner = scope.inner()
        self.end(inner, f"scf.yield {self.block(inner, 2)} : f64 {closing}")

    def branch(self, scope):
        result = self.op(f"scf.if {self.condition(scope)} -> f64 {{")
        self.arm(scope, "} else {")
        self.arm(scope, "}")
        return result

    def switch(self, scope):
        result = self.op(f"scf.index_switch {self.pick(scope.indices)} -> f64 case {self.random.randrange(SIZE)} {{")
        self.arm(scope, "} default {")
        self.arm(scope, "}")
        return result

    def graph(self, scope):
        """Any edges between a few blocks, so often irreducible. Each visit burns fuel."""
        labels = [self.name().replace("%", "^") for _ in range(self.random.randint(2, 3))]
        done = self.name().replace("%", "^")
        zero, one, fuel, first = self.index(0), self.index(1), self.index(SIZE - 1), self.pick(scope.floats)

        def edges(scope, value, fuel):
            targets = [f"{self.random.choice(labels)}({value}, {fuel} : f64, index)" for _ in range(2)]
            return f"cf.cond_br {self.condition(scope)}, {targets[0]}, {targets[1]}"

        result = self.op("scf.execute_region -> f64 {")
        self.lines.append(edges(scope, first, fuel))
        for label in labels:
            value, left, onward = self.name(), self.name(), self.name().replace("%", "^")
            self.lines.append(f"{label}({value}: f64, {left}: index):")
            inner = scope.inner([value], [left])
            value, more = self.block(inner, 2), self.op(f"arith.cmpi ne, {left}, {zero} : index")
            self.end(inner, f"cf.cond_br {more}, {onward}, {done}({value} : f64)")
            self.lines.append(f"{onward}:")
            self.lines.append(edges(scope.inner([value], [left]), value, self.op(f"arith.subi {left}, {one} : index")))
        self.lines.append(f"{done}({(value := self.name())}: f64): scf.yield {value} : f64 }}")
        return result

    def view(self, scope):
        """It may run backwards, or name one cell many times."""
        offset, size, stride = self.random.choice(_SLICES)
        whole = self.pick([buffer for buffer in scope.buffers if buffer.size == SIZE])
        offset, extent, stride = map(self.index, (offset, size, stride))
        if self.chance(3):  # Hidden from the folder.
            is_small = self.op(f"arith.cmpi ult, {self.pick(scope.indices)}, {self.index(SIZE - 1)} : index")
            stride = self.op(f"arith.select {is_small}, {stride}, {self.index(0)} : index")
        if whole.type == FLAT and self.chance(3):
            text = f"memref.reinterpret_cast {whole.name} to offset: [{offset}], sizes: [{extent}], strides: [{stride}]"
        else:
            text = f"memref.subview {whole.name}[{offset}] [{extent}] [{stride}]"
        scope.buffers.append(Buffer(self.op(f"{text} : {whole.type} to {VIEW}"), VIEW, size))

    def walk(self, scope):
        """A loop straight along a view and another buffer, which the back end would like to vectorise."""
        self.view(scope)
        buffers = [scope.buffers[-1], self.pick(scope.buffers)]
        source, target = reversed(buffers) if self.chance(2) else buffers
        counter, total = self.name(), self.name()
        bounds = f"{self.index(0)} to {self.index(min(source.size, target.size))} step {self.index(1)}"
        result = self.op(f"scf.for {counter} = {bounds} iter_args({total} = {self.pick(scope.floats)}) -> f64 {{")
        read, old = (self.op(f"memref.load {each.name}[{counter}] : {each.type}") for each in (source, target))
        new = self.binary(self.random.choice(_BINARY[:3]), old, self.tame(read))
        if scope.may_write and not self.chance(3):
            self.lines.append(f"memref.store {new}, {target.name}[{counter}] : {target.type}")
        self.lines.append(f"scf.yield {self.binary('arith.addf', total, new)} : f64 }}")
        return self.tame(result)

    def product(self, scope):
        """Of a matrix whose rows overlap, repeat or run backwards, and a vector."""
        matrix, vector = "memref<3x3xf64, strided<[?, ?], offset: ?>>", "memref<3xf64, strided<[?], offset: ?>>"
        offset, *strides = map(
            self.index, self.random.choice([(0, 1, 1), (2, 1, -1), (4, -1, -1), (1, 0, 1), (4, -2, 0)])
        )
        layout = f"offset: [{offset}], sizes: [3, 3], strides: [{', '.join(strides)}]"
        left = self.op(f"memref.reinterpret_cast {self.flat(scope)} to {layout} : {FLAT} to {matrix}")
        at = f"[{self.index(2)}] [3] [{self.index(self.random.randint(-1, 1))}]"
        right = self.op(f"memref.subview {self.flat(scope)}{at} : {FLAT} to {vector}")
        result = self.op("memref.alloc() : memref<3xf64>")
        self.lines.append(f"linalg.fill ins({self.pick(scope.floats)} : f64) outs({result} : memref<3xf64>)")
        self.lines.append(f"linalg.matvec ins({left}, {right} : {matrix}, {vector}) outs({result} : memref<3xf64>)")
        scope.cleanup.append(f"memref.dealloc {result} : memref<3xf64>")
        return self.tame(self.op(f"memref.load {self.cell(scope, Buffer(result, 'memref<3xf64>', 3))}"))

    def named(self, name):
        return self.op(f"memref.cast {self.op(f'memref.get_global @{name} : {GLOBAL}')} : {GLOBAL} to {FLAT}")

    def table(self, scope):
        """A constant, under the same name as active memory."""
        self.functions.append(
            f'memref.global "private" constant @table : {GLOBAL} = dense<[0.1, -0.4, 0.9, 0.3, -0.7]>'
        )
        chosen = self.op(f"arith.select {self.condition(scope)}, {self.named('table')}, {self.flat(scope)} : {FLAT}")
        return self.op(f"memref.load {self.cell(scope, Buffer(chosen))}")

    def global_(self, scope):
        """It is filled first, so that a run does not depend on the last. Callees use it too."""
        name = self.name().replace("%", "state")
        self.functions.append(f'memref.global "private" @{name} : {GLOBAL} = dense<0.5>')
        scope.buffers.append(Buffer(self.fill(scope, self.named(name))))
        scope.globals += (name,)

    def bytes(self, scope):
        """Floats that live in bytes, which may then be cleared or copied as such."""

        def floats_in(storage):
            return self.op(f"memref.view {storage}[{self.index(8)}][{self.index(SIZE)}] : {BYTES} to {FLAT}")

        storage, other = (self.op(f"memref.alloc() : {BYTES}") for _ in range(2))
        scope.cleanup += [f"memref.dealloc {each} : {BYTES}" for each in (storage, other)]
        self.fill(scope, floats_in(storage))
        action, counter = self.random.choice(["keep"] * 3 + ["clear"] * 3 + ["copy", "move"]), self.name()
        if action == "clear":
            zero = self.op("arith.constant 0 : i8")
            self.lines.append(
                f"affine.for {counter} = 16 to 32 {{ affine.store {zero}, {storage}[{counter}] : {BYTES} }}"
            )
        elif action == "copy":
            self.lines.append(f"memref.copy {storage}, {other} : {BYTES} to {BYTES} {MAY_REFUSE}")
        elif action == "move":
            self.lines.append(f"affine.for {counter} = 8 to {8 * SIZE + 8} {{ {MAY_REFUSE}")
            byte = self.op(f"affine.load {storage}[{counter}] : {BYTES}")
            self.lines.append(f"affine.store {byte}, {other}[{counter}] : {BYTES} }}")
        scope.buffers.append(Buffer(floats_in(other if action in ("copy", "move") else storage)))

    def choose_buffer(self, scope):
        chosen = self.op(f"arith.select {self.condition(scope)}, {self.flat(scope)}, {self.flat(scope)} : {FLAT}")
        scope.buffers.append(Buffer(chosen))

    def filled(self, scope, allocator):
        return self.fill(scope, self.op(f"{allocator}({self.index(SIZE)}) : {FLAT}"))

    def fill(self, scope, buffer):
        source, counter = self.flat(scope), self.name()
        self.lines.append(f"affine.for {counter} = 0 to {SIZE} {{")
        value = self.binary("arith.mulf", self.op(f"affine.load {source}[{counter}] : {FLAT}"), self.pick(scope.floats))
        self.lines.append(f"affine.store {self.tame(value)}, {buffer}[{counter}] : {FLAT} }}")
        return buffer

    def scratch(self, scope):
        on_heap = not self.chance(3)
        scope.buffers.append(Buffer(buffer := self.filled(scope, "memref.alloc" if on_heap else "memref.alloca")))
        scope.cleanup += [f"memref.dealloc {buffer} : {FLAT}"] * on_heap

    def copy(self, scope):
        """From a new buffer, as the two sides of a copy must not overlap."""
        source = self.filled(scope, "memref.alloc")
        self.lines += [
            f"memref.copy {source}, {self.flat(scope)} : {FLAT} to {FLAT}",
            f"memref.dealloc {source} : {FLAT}",
        ]

    def call(self, scope):
        name = self.name().replace("%", "g")
        attributes = "attributes {no_inline}" * (not self.chance(3))
        self.function(name, attributes, 3, recursive=self.chance(3), globals_=scope.globals)
        operands = f"{self.flat(scope)}, {self.flat(scope)}, {self.pick(scope.floats)}, {self.pick(scope.indices)}"
        return self.op(f"func.call @{name}({operands}) : {SIGNATURE}")

    def external(self, scope):
        name, declaration = self.random.choice(list(_EXTERNALS.items()))
        self.functions.append(f"func.func private @{name}{declaration}")
        type_ = declaration.partition(" attributes")[0]
        first = self.binary("arith.addf", self.tame(self.pick(scope.floats)), self.op("arith.constant 1.3 : f64"))
        operands = [first, self.pick(scope.floats)][: type_.count(",") + 1]
        return self.op(f"func.call @{name}({', '.join(operands)}) : {type_}")

    def partial_derivative(self, scope):
        """A buffer that is also passed as a constant, and only read, counts as a copy would. If not, this is NaN."""
        name, buffer = self.name().replace("%", "g"), self.flat(scope)
        self.function(name, "", 2, may_write=False)
        tangent, copy = self.filled(scope, "memref.alloc"), self.op(f"memref.alloc({self.index(SIZE)}) : {FLAT}")
        self.lines.append(f"memref.copy {buffer}, {copy} : {FLAT} to {FLAT}")
        rest, kinds = f"{self.pick(scope.floats)}, {self.pick(scope.indices)}", ["dup", "const", "const", "const"]
        request = f"{activities(kinds, ['dupnoneed'])} : ({FLAT}, {SIGNATURE[1:]}"
        aliased, apart = (
            self.op(f"enzyme.fwddiff @{name}({buffer}, {tangent}, {second}, {rest}) {request}")
            for second in (buffer, copy)
        )
        self.lines += [f"memref.dealloc {each} : {FLAT}" for each in (tangent, copy)]
        error = self.op(f"math.absf {self.binary('arith.subf', aliased, apart)} : f64")
        agree = self.op(f"arith.cmpf olt, {error}, {self.op('arith.constant 1.0e-9 : f64')} : f64")
        nan = self.op("arith.constant 0x7FF8000000000000 : f64")
        return self.tame(self.op(f"arith.select {agree}, {aliased}, {nan} : f64"))

    def tensors(self, scope):
        value = self.op(f"tensor.from_elements {', '.join(self.pick(scope.floats) for _ in range(SIZE))} : {TENSOR}")
        lower, upper, step = self.bounds(scope)
        counter, carried = self.name(), self.name()
        result = self.op(
            f"scf.for {counter} = {lower} to {upper} step {step} iter_args({carried} = {value}) -> {TENSOR} {{"
        )
        inner = scope.inner([self.op(f"tensor.extract {carried}[{counter}] : {TENSOR}")], [counter])
        updated = self.op(f"tensor.insert {self.block(inner, 1)} into {carried}[{self.pick(inner.indices)}] : {TENSOR}")
        if self.chance(2):
            updated = self.op(f"math.sin {self.op(f'arith.mulf {updated}, {value} : {TENSOR}')} : {TENSOR}")
        self.end(inner, f"scf.yield {updated} : {TENSOR} }}")
        start = self.op(f"tensor.from_elements {self.pick(scope.floats)} : tensor<f64>")
        dot = self.op(
            f"linalg.dot ins({result}, {value} : {TENSOR}, {TENSOR}) outs({start} : tensor<f64>) -> tensor<f64>"
        )
        return self.tame(self.op(f"tensor.extract {dot}[] : tensor<f64>"))

    def parallel_sum(self, scope):
        lower, upper, step = self.bounds(scope)
        counter, left, right = self.name(), self.name(), self.name()
        initial = self.pick(scope.floats)
        result = self.op(f"scf.parallel ({counter}) = ({lower}) to ({upper}) step ({step}) init ({initial}) -> f64 {{")
        inner = scope.inner([], [counter], may_write=False)
        self.end(inner, f"scf.reduce({self.block(inner)} : f64) {{ ^bb0({left}: f64, {right}: f64):")
        combined = self.binary(self.random.choice(["arith.addf", "arith.mulf", "arith.maximumf"]), left, right)
        self.lines.append(f"scf.reduce.return {combined} : f64 }} }}")
        return result

    def parallel_map(self, scope):
        buffer, counter = self.op(f"memref.alloc({self.index(SIZE)}) : {FLAT}"), self.name()
        self.lines.append(f"scf.forall ({counter}) in ({SIZE}) {{")
        inner = scope.inner([], [counter], may_write=False)
        self.end(inner, f"memref.store {self.block(inner)}, {buffer}[{counter}] : {FLAT} }}")
        scope.buffers.append(Buffer(buffer))
        scope.cleanup.append(f"memref.dealloc {buffer} : {FLAT}")

    def parallel_update(self, scope):
        """Each iteration changes its own cell, and may read a cell of the same buffer that none changes."""
        buffer, counter = self.filled(scope, "memref.alloc"), self.name()
        self.lines.append(f"affine.parallel ({counter}) = (1) to ({SIZE}) {{")
        cells = [self.op(f"affine.load {buffer}[{at}] : {FLAT}") for at in [0] * self.chance(2) + [counter]]
        inner = scope.inner(cells, [counter], may_write=False)
        self.end(inner, f"affine.store {self.block(inner, 2)}, {buffer}[{counter}] : {FLAT} }}")
        scope.buffers.append(Buffer(buffer))
        scope.cleanup.append(f"memref.dealloc {buffer} : {FLAT}")

    def parallel_tensor(self, scope):
        """It reads a tensor from outside, and fills most of another."""
        value = self.op(f"tensor.from_elements {', '.join(self.pick(scope.floats) for _ in range(SIZE))} : {TENSOR}")
        counter, shared = self.name(), self.name()
        result = self.op(f"scf.forall ({counter}) in ({SIZE - 1}) shared_outs({shared} = {value}) -> {TENSOR} {{")
        cell = self.op(f"tensor.extract {value}[{self.pick([*scope.indices, counter])}] : {TENSOR}")
        inner = scope.inner([cell], [counter], may_write=False)
        part = self.op(f"tensor.from_elements {self.block(inner, 2)} : tensor<1xf64>")
        insertion = f"tensor.parallel_insert_slice {part} into {shared}[{counter}] [1] [1]"
        self.end(inner, f"scf.forall.in_parallel {{ {insertion} : tensor<1xf64> into {TENSOR} }} }}")
        return self.op(f"tensor.extract {result}[{self.pick(scope.indices)}] : {TENSOR}")
