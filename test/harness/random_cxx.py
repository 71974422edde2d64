"""Random C++ with mixed structs, containers and casts. As a script: `python -m harness.random_cxx FIRST COUNT`.

They have the signature and the checks of those in `random_c.py`. Each holds one or two `CONSTRUCTS`, among plain
statements that use the cells which these have made. A seed gives one file of many short functions, since the headers
and the link take longer than a function does.

In a construct, `$n` is its name, `$v` a value, `$i` an index, `$c` a condition, `$w` an array that may be written and
`$r` any array, the constant one too. After `=>` come the cells that it leaves, and the arrays, which end in `[]`.
"""

import random
import re

from harness import campaign
from harness.generator import SIZE, Scope
from harness.random_c import LEVELS, Generator, try_program

FUNCTIONS = 25
_EACH = "for (int k = 0; k < SIZE; k++)"
_STRUCTS = [
    "Context $n{$r, $i, $r, $w}; s += misfit(&$n); => $n.out[]",
    "blend({$r, $i, $r, $w});",
    "Context $n[] = {{$w, $i, c, $w}, {$w, $i, c, $w}}; s += misfit($n + $i % 2);",
    "Context $n{$r, $i, $r, $w}, $n_ = $n; $n_.second = $r; s += misfit(&$n) * misfit(&$n_);",
    "Grid $n{{$v, $v}, $r, {$w, $w}}; s += relax($n, $i); => $n.own[] $n.rows[1][]",
    "Context $n_{$r, $i, $r, $w}; Outer $n{0.5f, {$r, $i, $r, $w}, &$n_}; s += nested($n);",
    "Model $n; $n.state.assign(SIZE, $v); $n.observed.assign(c, c + SIZE); $n.order = {$i, $i}; $n.outside = $r; "
    "s += $n.misfit(); => $n.state.data()[]",
    "Scaled $n($v, $r); Product $n_($r, $r); s += ($c ? (Term &)$n : $n_).at($i);",
    f"{_EACH} s += sin(std::max($r[k], $r[SIZE - 1 - k] + 0.013) * std::min($w[k], c[k]));",
    "s += $v * ($c ? $r : $r)[$i];",
    "s += $v * either($c, $r, $r)[$i];",
    "const double *$n[] = {$r, $r, $r}; s += of_rows($n, $i);",
    f"const double *$n = $r; {_EACH} {{ s += sin($n[k] * $v); $n = $r; }}",
]
_CONTAINERS = [
    "std::vector<double> $n(SIZE, $v); $n[$i] = $v; => $n.data()[] $n.back()",
    f"std::vector<double> $n; {_EACH} $n.push_back($v * $r[k]); => $n.data()[]",
    "std::vector<double> $n_(c, c + SIZE), $n = $n_; $n[$i] *= $v; s += std::accumulate($n.begin(), $n.end(), 0.0);",
    "std::vector<const double *> $n{$r, $r}; for (auto p : $n) s += sin(p[$i] * $v);",
    "std::vector<Context> $n(2, Context{$r, $i, $r, $w}); $n[1].at = $i; for (auto &each : $n) s += misfit(&each);",
    "std::array<double, SIZE> $n_{$v, $v}, $n = $n_; std::reverse($n.begin(), $n.end()); => $n.data()[]",
    "std::map<int, double> $n; $n[$i] = $v; $n[$i] += $v; for (auto &[k, v] : $n) s += sin(v * $r[k]);",
    "std::list<double> $n{$v, $v}; $n.push_front($v); $n.pop_back(); for (double v : $n) s += sin(v); => $n.front()",
    "double $n_ = $v; std::function<double(int)> $n = [$n_, p = $r](int k) { return $n_ * p[k]; }; s += $n($i);",
    "auto $n = [&, p = $r, q = $r](int k) __attribute__((noinline)) { return x * p[k] * q[0]; }; s += $n($i);",
    "std::variant<int, double> $n = $i; if ($c) $n = $v; s += std::visit([](auto v) { return sin(v); }, $n);",
    "std::pair<double, const double *> $n{$v, $r}, $n_{$v, $r}; if ($c) std::swap($n, $n_); "
    "s += $n.first * $n.second[$i]; => $n_.first",
    "std::vector<std::pair<double, int>> $n{{$v, 2}, {$v, $i}, {$v, 0}}; std::stable_sort($n.begin(), $n.end(), "
    "[](auto &p, auto &q) { return p.second < q.second; }); => $n[0].first",
    "auto $n = std::make_unique<double[]>(SIZE); $n[$i] = $v; => $n.get()[]",
    "std::unique_ptr<Term> $n; if ($c) $n = std::make_unique<Scaled>($v, $r); else $n.reset(new Product($r, $r)); "
    "s += $n->at($i);",
]
_CASTS = [
    "uint64_t $n = boxed($v); if ($c) $n = boxed($v); s += sin(unboxed($n));",
    f"uint64_t $n[SIZE]; {_EACH} $n[k] = boxed($v * $r[k]); s += sin(unboxed($n[$i]));",
    "uint64_t $n; memcpy(&$n, $r + $i, 8); memcpy($w + $i, &$n, 8);",
    "Bits $n{$v}, $n_; $n_.word = $n.word; $n = doubled($n_); => $n.real",
    "Tally $n = tallied({0.25f, $i}, $i); s += $v * $n.sum * $n.count;",
    f"char $n_[8 * SIZE + 64]; double *$n = aligned($n_, 64); {_EACH} $n[k] = $v * $r[k]; => $n[]",
    "std::vector<double> $n_(SIZE + 4); double *$n = aligned($n_.data(), 32 * one); $n[$i] = $v; => $n[]",
    "s += $v * *(const double *)((uintptr_t)$r + sizeof(double) * ($i));",
]
CONSTRUCTS = [*_STRUCTS, *_CONTAINERS, *_CASTS]
_SLOW = re.compile("std::(map|list|stable_sort)|Model|push_back")
"""These take several times as long to compile, so they are drawn less often."""


class _Generator(Generator):
    def __init__(self, random, constructs):
        super().__init__(random)
        self.constructs = constructs

    def statement(self, scope):
        return self.pick(self.define, self.assign)(scope)

    def construct(self, scope):
        name = self.name()
        holes = {
            "n": lambda: name,
            "v": lambda: f"sin({self.value(scope, 1)})",
            "i": lambda: f"int({self.index(scope)})",
            "c": lambda: f"({self.condition(scope)})",
            "w": lambda: self.pick(*scope.buffers),
            "r": lambda: f"((const double *){self.pick(*scope.buffers, 'a', 'b', 'c', 'c')})",
        }
        code, _, left = re.sub(r"\$(\w)", lambda hole: holes[hole[1]](), next(self.constructs)).partition(" => ")
        for each in left.split():
            (scope.buffers if each.endswith("[]") else scope.floats).append(each.removesuffix("[]"))
        return code

    def part(self, scope):
        """One construct, which may be in a loop or a branch."""
        k = self.name()
        head, inner = self.pick(
            *[("", scope)] * 3,
            (f"for (int {k} = 0; {k} <= {self.index(scope)}; {k}++)", scope.inner([], [k])),
            (f"if ({self.condition(scope)})", scope.inner()),
        )
        code = f"{self.construct(inner)}\n{self.block(inner.inner(), 2)}"
        return f"{head} {{\n{code}\n}}" if head else code

    def whole(self):
        """Half of the functions only read their arguments."""
        name = self.name().replace("v", "f")
        scope = Scope(["x", "s"], ["n"], self.pick(["a", "b"], ["own"]))
        parts = [self.part(scope) for _ in range(self.pick(1, 1, 1, 2))]
        head = f"static double {name}(double *a, double *b, double x, int n, const double *c) {{"
        start = f"double s = 0.25, own[SIZE]; {_EACH} own[k] = a[k] * b[k];"
        self.functions.append("\n".join([head, start, *parts, "return s + own[n];", "}"]))
        return name


def program(choices, count=FUNCTIONS, constructs=CONSTRUCTS):
    weighted = [each for each in constructs for _ in range(1 if _SLOW.search(each) else 3)]
    generator, checks = _Generator(choices, iter(lambda: choices.choice(weighted), None)), []
    for _ in range(count):
        reverse = choices.choice(["COMBINED"] * 3 + ["SPLIT", "WIDE", "RECORDED"])
        checks.append(f"CHECK({generator.whole()}, {reverse}, {choices.randrange(SIZE)}, APART);")
    main = ["int main() {", *checks, "return report();", "}", ""]
    return "\n".join([f"#define SIZE {SIZE}", '#include "random_cxx.h"', *generator.functions, *main])


def trial(seed, count=FUNCTIONS, constructs=CONSTRUCTS):
    choices, level = random.Random(seed), LEVELS[seed % len(LEVELS)]
    recorded = try_program(program(choices, count, constructs), [*level, "-std=c++17"], count, name="random.cpp")
    return [*level, f"{recorded} derivatives recorded"]


if __name__ == "__main__":
    campaign.main(trial)
