"""Random C functions that check their own derivatives. As a script: `python -m harness.random_c FIRST COUNT`.

Each is `double f(double *a, double *b, double x, int n)`, with every index in bounds and every loop ending.
Expressions have no effects, so their order of evaluation does not matter. A seed gives one file of several functions.
"""

import itertools
import os
import random
import subprocess
import tempfile
from pathlib import Path

from enzyme_mlir.cli import cc
from harness import campaign
from harness.generator import SIZE, Scope

FUNCTIONS = 5
_LEVELS = [["-O0"], ["-O2"], ["-O3", "-march=native"], ["-O2", "-ffp-contract=off"]]
_UNARY = ["sin({})", "cos({})", "tanh({})", "atan({})", "fabs({})", "-({})", "exp(sin({}))", "sqrt(2 + cos({}))"]
_BINARY = ["({} * {})", "({} + {})", "({} - {})", "({} / (2 + sin({})))", "fmax({}, {} + 0.01)", "hypot({}, 3 + {})"]


class _Generator:
    def __init__(self, random):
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
        again = f"if (n > 0) s = sin({name}(b, a, {self.tame(scope)}, n - 1));" * recursive
        head = f"{specifiers} double {name}(double *{restrict} a, double *{restrict} b, double x, int n)"
        self.functions.append(f"{head} {{\ndouble s = 0.25; {again}\n{self.block(scope, most)}\nreturn s;\n}}")
        return name

    def statement(self, scope):
        self.budget -= 1
        kinds = [self.define, self.assign, self.assign]
        if self.budget > 0 and scope.depth < 4:
            kinds += [self.counted] * 3 + [self.until, self.branch, self.switch, self.jumps, self.cursor, self.call]
            kinds += [self.scratch, self.bytes, self.pointer, self.record, self.chain, self.swapping]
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
        arguments = (
            f"({self.pick(*scope.buffers)}, {self.pick(*scope.buffers)}, {self.tame(scope)}, {self.index(scope)})"
        )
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

    def swapping(self, scope):
        old, new, i = self.name(), self.name(), self.name()
        start = f"double *{old} = {self.pick(*scope.buffers)}, *{new} = {self.pick(*scope.buffers)};"
        body = self.block(scope.inner([], [i], [old, new]), 2)
        swap = f"double *spare = {old}; {old} = {new}; {new} = spare;"
        return f"{start} for (int {i} = 0; {i} < {self.index(scope)}; {i}++) {{ {body} {swap} }}"


def program(choices, count=FUNCTIONS):
    generator, checks = _Generator(choices), []
    for _ in range(count):
        generator.budget = choices.randint(3, 10)
        name = generator.function("static", 4, restrict=choices.choice(["", "restrict"]))
        reverse = choices.choice(["COMBINED", "COMBINED", "COMBINED", "SPLIT", "WIDE"])
        checks.append(f"CHECK({name}, {reverse}, {choices.randrange(SIZE)});")
    main = ["int main(void) {", *checks, "return report();", "}", ""]
    return "\n".join([f"#define SIZE {SIZE}", '#include "random_c.h"', *generator.functions, *main])


def trial(seed, count=FUNCTIONS):
    choices = random.Random(seed)
    source, level = program(choices, count), _LEVELS[seed % len(_LEVELS)]
    with tempfile.TemporaryDirectory() as folder:
        path, built = Path(folder, "random.c"), Path(folder, "random")
        path.write_text(source)
        assert cc.run([str(path), *level, "-w", f"-I{Path(__file__).parent}", "-o", str(built), "-lm"]) == 0, source
        # Without its per-thread cache, the C library counts exactly what is held.
        heap = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "MALLOC_PERTURB_": "1"}
        done = subprocess.run([built], env=os.environ | heap, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stdout) == (0, f"{count} functions\n"), f"{source}\n{done}"
    return level


if __name__ == "__main__":
    campaign.main(trial)
