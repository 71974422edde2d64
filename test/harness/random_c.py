"""Random C functions that check their own derivatives. As a script: `python -m harness.random_c FIRST COUNT`.

Each is `double f(double *a, double *b, double x, int n, const double *c)`, with every index in bounds and every loop
ending. Expressions have no effects, so their order of evaluation does not matter. A seed gives one file of several
functions, which must all be right. One seed in three gives a second file, whose function takes active data out of our
sight: that must be right too, or be refused at one of its lines.
"""

import contextlib
import io
import itertools
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

from enzyme_mlir.cli import cc
from harness import campaign
from harness.generator import SIZE, Scope

FUNCTIONS = 5
LEVELS = [["-O0"], ["-O2"], ["-O3", "-march=native"], ["-O2", "-ffp-contract=off"]]
_UNARY = ["sin({})", "cos({})", "tanh({})", "atan({})", "fabs({})", "-({})", "exp(sin({}))", "sqrt(2 + cos({}))"]
_BINARY = ["({} * {})", "({} + {})", "({} - {})", "({} / (2 + sin({})))", "fmax({}, {} + 0.01)", "hypot({}, 3 + {})"]


class Generator:
    def __init__(self, random, hides=False):
        self.hides = hides
        self.random, self.functions, self.numbers, self.budget = random, [], itertools.count(), 0

    def name(self):
        return f"v{next(self.numbers)}"

    def pick(self, *options):
        return self.random.choice(options)

    def index(self, scope):
        index, number = self.pick(*scope.indices, scope.indices[-1]), self.random.randrange(SIZE)
        return self.pick(index, index, number, f"({index} + {number}) % SIZE", f"SIZE - 1 - {index}")

    def cell(self, scope):
        return f"{self.pick(*scope.buffers)}[{self.index(scope)}]"

    def condition(self, scope):
        by_value = f"{self.value(scope, 0)} < {self.random.randint(-9, 9) / 11 + 0.013:.3f}"
        by_index = f"{self.index(scope)} {self.pick('<', '==', '!=')} {self.random.randrange(SIZE)}"
        return self.pick(by_value, by_index, f"{by_index} && {by_value}", f"{by_value} || {by_index}")

    def value(self, scope, depth=2):
        match self.random.randrange(9 if depth else 3):
            case 0:
                return self.pick(*scope.floats, scope.floats[-1])
            case 1 | 2:
                return self.cell(scope)
            case 3:
                return self.pick(*_UNARY).format(self.value(scope, depth - 1))
            case 4:
                return f"({self.condition(scope)} ? {self.value(scope, depth - 1)} : 0.37)"
            case _:
                return self.pick(*_BINARY).format(self.value(scope, depth - 1), self.value(scope, depth - 1))

    def tame(self, scope):
        return f"sin({self.value(scope)})"

    def block(self, scope, most=3):
        statements = [self.statement(scope) for _ in range(self.random.randint(1, most))]
        total = f"s += 0.3 * sin({scope.floats[-1]} + {self.cell(scope)});"
        return "\n".join(["{", *statements, total, *scope.cleanup, "}"])

    def function(self, specifiers, most, restrict="", recursive=False):
        name, scope = self.name().replace("v", "f"), Scope(["x", "s"], ["n"], ["a", "b"], depth=most < 4)
        again = f"if (n > 0) s = sin({name}(b, a, {self.tame(scope)}, n - 1, c));" * recursive
        head = (
            f"{specifiers} double {name}(double *{restrict} a, double *{restrict} b, double x, int n, const double *c)"
        )
        body = f"double s = 0.25, t = 0; {again}\n{self.block(scope, most)}"
        self.functions.append(f"{head} {{\n{body}\nreturn s + t;\n}}")
        return name

    def statement(self, scope):
        self.budget -= 1
        kinds = [self.define, self.assign, self.assign]
        if self.budget > 0 and scope.depth < 4:
            kinds += [self.counted] * 3 + [self.until, self.branch, self.switch, self.jumps, self.cursor, self.call]
            kinds += [self.scratch, self.bytes, self.pointer, self.record, self.chain, self.swapping]
            kinds += [self.strided, self.narrow, self.cleared, self.kept, self.external]
        kinds += [self.hidden] * (len(kinds) // 3 * self.hides) + [self.constant]
        return self.pick(*kinds)(scope)

    def define(self, scope):
        value = self.tame(scope)
        scope.floats.append(self.name())
        return f"double {scope.floats[-1]} = {value};"

    def assign(self, scope):
        target = self.pick(self.cell(scope), self.cell(scope), self.pick(*scope.floats))
        return f"{target} {self.pick('=', '+=', '-=', '*=')} {self.pick(*[self.tame(scope)] * 5, 0.61)};"

    def counted(self, scope):
        i, limit = self.name(), self.pick("SIZE", "SIZE - 1", self.index(scope))
        head = self.pick(
            f"int {i} = 0; {i} < {limit}; {i}++",
            f"long {i} = {self.index(scope)}; {i} < {limit}; {i} += 2",
            f"unsigned {i} = 0; {i} != {limit}; ++{i}",
            f"int {i} = {self.index(scope)}; {i} >= 0; {i}--",
            f"size_t {i} = 1; {i} <= {self.index(scope)}; {i}++",
        )
        inner = scope.inner([], [i])
        leaving = f"if ({self.condition(inner)}) {self.pick('break', 'continue')};"
        return f"for ({head}) {{ {self.pick(leaving, '', '')} {self.block(inner)} }}"

    def until(self, scope):
        i = self.name()
        inner = scope.inner([], [i])
        test, body = f"++{i} < SIZE && ({self.condition(inner)})", self.block(inner)
        return f"int {i} = 0; " + self.pick(f"while ({test}) {body}", f"do {body} while ({test});")

    def branch(self, scope):
        other = f" else {self.block(scope.inner(), 2)}" if self.pick(True, False) else ""
        return f"if ({self.condition(scope)}) {self.block(scope.inner(), 2)}{other}"

    def switch(self, scope):
        labels = [f"case {number}" for number in self.random.sample(range(SIZE), 2)] + ["default"]
        arms = [f"{label}: {self.block(scope.inner(), 1)} {self.pick('break;', '')}" for label in labels]
        return f"switch ({self.index(scope)}) {{ {' '.join(arms)} }}"

    def jumps(self, scope):
        """A loop with two ways in."""
        fuel, top, middle = self.name(), self.name(), self.name()
        return (
            f"int {fuel} = 3; if ({self.condition(scope)}) goto {middle};\n{top}: {self.block(scope.inner(), 1)}\n"
            f"{middle}: {self.block(scope.inner(), 1)} if (--{fuel} && ({self.condition(scope)})) goto {top};"
        )

    def cursor(self, scope):
        p, array = self.name(), self.pick(*scope.buffers)
        head = self.pick(
            f"double *{p} = {array}; {p} != {array} + SIZE; {p}++",
            f"double *{p} = {array}; {p} < {array} + ({self.index(scope)}); ++{p}",
            f"double *{p} = {array} + SIZE - 1; {p} > {array}; {p}--",
        )
        return f"for ({head}) {self.block(scope.inner([f'(*{p})']), 2)}"

    def call(self, scope):
        arrays = f"{self.pick(*scope.buffers)}, {self.pick(*scope.buffers)}"
        arguments = f"({arrays}, {self.tame(scope)}, {self.index(scope)}, c)"
        specifiers = self.pick("static", "static __attribute__((noinline))")
        callee = self.function(specifiers, 2, recursive=self.pick(True, False, False))
        if self.random.randrange(4) == 0:
            callee = f"({self.condition(scope)} ? {callee} : {self.function(specifiers, 1)})"
        return f"s += sin({callee}{arguments});"

    def scratch(self, scope):
        p, i = self.name(), self.name()
        made = self.pick(
            f"{p}[SIZE]", f"{p}[SIZE + n]", f"*{p} = malloc(SIZE * sizeof *{p})", f"*{p} = calloc(SIZE, sizeof *{p})"
        )
        filled = f"{p}[{i}] {'+=' if 'calloc' in made else '='} {self.tame(scope.inner([], [i]))};"
        grown = f"{p} = realloc({p}, 40 * sizeof *{p});" * ("alloc" in made and self.pick(True, False, False))
        scope.buffers.append(p)
        scope.cleanup += [f"free({p});"] * ("alloc" in made)
        return f"double {made}; for (int {i} = 0; {i} < SIZE; {i}++) {filled} {grown}"

    def bytes(self, scope):
        target, source = (f"{self.pick(*scope.buffers)} + {self.pick(0, 1)}" for _ in range(2))
        size, spare = f"({self.index(scope)}) * sizeof(double)", self.name()
        return self.pick(
            f"memmove({target}, {source}, {size});",
            f"memset({target}, 0, {size});",
            f"double {spare}[SIZE]; memcpy({spare}, {source}, {size}); memcpy({target}, {spare}, {size});",
        )

    def pointer(self, scope):
        chosen = f"{self.condition(scope)} ? {self.pick(*scope.buffers)} : {self.pick(*scope.buffers)}"
        scope.buffers.append(self.name())
        return f"double *{scope.buffers[-1]} = {chosen};"

    def record(self, scope):
        r = self.name()
        made = f"(Record){{{self.tame(scope)}, {self.index(scope)}, {self.pick(*scope.buffers)}}}"
        scope.floats.append(f"{r}.value")
        scope.indices.append(f"{r}.at")
        scope.buffers.append(f"{r}.cells")
        return f"Record {r} = {self.pick('{}', 'exchanged({})').format(made)};"

    def chain(self, scope):
        head, i = self.name(), self.name()
        return (
            f"Node *{head} = 0; for (int {i} = 0; {i} < {self.index(scope)}; {i}++) "
            f"{head} = linked({self.tame(scope.inner([], [i]))}, {head});\n"
            f"for (; {head}; {head} = unlinked({head})) {self.block(scope.inner([f'{head}->value']), 2)}"
        )

    def strided(self, scope):
        p, i, (start, stride) = self.name(), self.name(), self.pick(("SIZE - 1", -1), ("SIZE - 1", -2), (1, 0), (0, 2))
        step = self.pick(stride, f"({stride} * one)")
        body = self.block(scope.inner([f"{p}[{i} * {step}]"], [i]), 2)
        count = f"{self.pick('', 'one * ')}(SIZE + 1) / 2"
        return f"double *{p} = {self.pick(*scope.buffers)} + {start}; for (long {i} = 0; {i} < {count}; {i}++) {body}"

    def narrow(self, scope):
        """Counters at the ends of their types, some of which wrap."""
        i, k = self.name(), self.name()
        head, number = self.pick(
            (f"unsigned char {i} = 254 * one; {i} != 2; {i}++", f"(unsigned char)({i} + 2)"),
            (f"signed char {i} = 124; {i} < 127 * one; {i}++", f"{i} - 124"),
            (f"unsigned short {i} = 3 * one; {i} < 60000; {i}--", i),
            (f"unsigned {i} = 0; {i} < 4000000000u * one; {i} += 1400000000", f"{i} / 1400000000"),
            (f"size_t {i} = 0; {i} < (3ul << 62) * one; {i} += 1ul << 62", f"{i} >> 62"),
            (f"unsigned {i} = SIZE * one; {i}-- > 0;", i),
        )
        return f"for ({head}) {{ int {k} = ({number}) % SIZE; {self.block(scope.inner([], [k]), 2)} }}"

    def cleared(self, scope):
        word, i = self.pick("char", "unsigned char", "Word"), self.name()
        count = f"({self.index(scope)}) * (sizeof(double) / sizeof({word}))"
        by_index = f"for (size_t {i} = 0; {i} < {count}; {i}++) (({word} *){self.pick(*scope.buffers)})[{i}] = 0;"
        return self.pick(by_index, f"clear({self.pick(*scope.buffers)}, ({self.index(scope)}) * sizeof(double));")

    def kept(self, scope):
        """A global is set before it is read, so that one call does not see another's."""
        g, i = self.name(), self.name()
        self.functions.append(f"static double {g}[SIZE];")
        filled = f"for (int {i} = 0; {i} < SIZE; {i}++) {g}[{i}] = {self.tame(scope.inner([], [i]))};"
        scope.buffers.append(g)
        return filled

    def external(self, scope):
        line = self.name()
        return self.pick(
            f"s += {self.tame(scope)} * weight({self.index(scope)});",
            f"s += {self.tame(scope)} * table[{self.index(scope)}];",
            f'char {line}[40]; snprintf({line}, 40, "%g", {self.value(scope)}); printed += *{line};',
            f'sscanf("0.75", "%lf", &{self.cell(scope)});',
        )

    def constant(self, scope):
        """What is read through `c` goes straight to the result, so it always matters."""
        return f"t += c[{self.index(scope)}] * {self.tame(scope)};"

    def hidden(self, scope):
        target, source, spare = self.pick(*scope.buffers), self.pick(*scope.buffers), self.name()
        return self.pick(
            f"copy({target}, {source}, ({self.index(scope)}) * sizeof(double));",
            f"((Word *){target})[{self.index(scope)}] = ((Word *){source})[{self.index(scope)}];",
            f"Word {spare}[SIZE]; memcpy({spare}, {source}, one * sizeof {spare}); memcpy({target}, {spare}, 16);",
            f"Record {spare} = {{0, 1, {source}}}; s += sin(total(&{spare}));",
            f"published = {self.tame(scope)}; advance(); s += published;",
            f'char {spare}[40]; sprintf({spare}, "%.17g", {self.cell(scope)}); s += sin(atof({spare}));',
            f"((double *)((size_t){target} + 8 * one))[0] = {self.tame(scope)};",
        )

    def swapping(self, scope):
        old, new, i = self.name(), self.name(), self.name()
        start = f"double *{old} = {self.pick(*scope.buffers)}, *{new} = {self.pick(*scope.buffers)};"
        body = self.block(scope.inner([], [i], [old, new]), 2)
        swap = f"double *spare = {old}; {old} = {new}; {new} = spare;"
        return f"{start} for (int {i} = 0; {i} < {self.index(scope)}; {i}++) {{ {body} {swap} }}"


def program(choices, count=FUNCTIONS, hides=False):
    generator, checks = Generator(choices, hides), []
    for _ in range(count):
        generator.budget = choices.randint(3, 10)
        restrict = choices.choice(["", "restrict"])
        name = generator.function("static", 4, restrict=restrict)
        reverse = choices.choice(["COMBINED", "COMBINED", "COMBINED", "SPLIT", "WIDE"] + ["RECORDED"] * (not hides))
        constant = "APART" if restrict else choices.choice(["APART", "ALIASED"])
        checks.append(f"CHECK({name}, {reverse}, {choices.randrange(SIZE)}, {constant});")
    main = ["int main(void) {", *checks, "return report();", "}", ""]
    return "\n".join([f"#define SIZE {SIZE}", '#include "random_c.h"', *generator.functions, *main])


def try_program(source, level, count, may_refuse=False, name="random.c"):
    """Compile and run `count` functions that check themselves. Returns how many derivatives were recorded."""
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()) as messages:
        path, built, library = (str(Path(folder, each)) for each in (name, "random", "library.o"))
        Path(path).write_text(source)
        subprocess.run(["cc", "-c", here / "random_library.c", "-o", library], check=True)
        if (
            cc.run(
                [path, library, *level, "-Wno-everything", f"-I{here}", "-o", built, "-lm"], cxx=name.endswith(".cpp")
            )
            != 0
        ):
            is_located = re.match(r"\S*random(\.c|_c\.h):\d+:\d+: error: ", messages.getvalue())
            assert may_refuse and is_located, f"{source}\n{messages.getvalue()}"
            return 0
        # Without its per-thread cache, the C library counts exactly what is held.
        heap = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "MALLOC_PERTURB_": "1"}
        done = subprocess.run([built], env=os.environ | heap, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stdout) == (0, f"{count} functions\n"), f"{source}\n{done}"
    assert all("through a constant argument" in line for line in done.stderr.splitlines()), f"{source}\n{done}"
    return messages.getvalue().count("is recorded")


def trial(seed, count=FUNCTIONS):
    choices, level = random.Random(seed), LEVELS[seed % len(LEVELS)]
    try_program(program(choices, count), level, count)
    if seed % 3 == 0:
        try_program(program(choices, 1, hides=True), level, 1, may_refuse=True)
    return level


if __name__ == "__main__":
    campaign.main(trial)
