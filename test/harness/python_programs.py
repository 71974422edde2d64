"""Writes random Python functions of `(a, b, c, x, single, indices, k)`.

`a`, `b`, `single` (float32) and `indices` have `n` cells, and `c` has `m` rows of `n`. Every vector keeps `n` cells, so
any two can meet, but it may be a view of another. `squash` keeps the numbers small.
"""

import collections
import textwrap

_PRELUDE = """\
import collections, dataclasses, math
import numpy as np

Pair = collections.namedtuple("Pair", "u s")
WEIGHTS = np.cos(np.arange(64.0))

@dataclasses.dataclass
class Box:
    u: np.ndarray
    s: float
    def __add__(self, other):
        return Box(self.u + other.u, self.s * other.s)

def squash(v):
    return v / (1 + v * v)

def weigh(v):
    return np.sum(v * WEIGHTS[: len(v)])

def damp(v, by=0.5):
    v *= by
    return v

def pick(v, w, s):
    if s > 0.1:
        return v
    for i in range(len(w)):
        if w[i] > 0.8:
            return w[::-1]
    return v + w

def power(v, times):
    return v if times <= 0 else squash(power(v, times - 1)) * 1.1

"""

# In a template, each name between braces draws from the table of that name. A capital stands for a variable.
_TABLES = {
    "v": [  # Vectors that are new.
        "np.tanh({any})",
        "squash({any} * {any})",
        "({any} - {any} * {s})",
        "({any} + {s})",
        "{any}.copy()",
        "np.where({mask}, {any}, {s})",
        "np.maximum({any}, {any} * 0.9 + 0.03)",
        "{any}[indices]",
        "(single * {any})",
        "(indices * 0.1 + {V})",
        "np.full(n, {s} + 0.0)",
        "np.zeros(n)",
        "(c * {any}).sum(axis=0)",
        "squash((c @ {any}) @ c)",
        "power({any} + 0, 2)",
        "np.array([{s} * e for e in {any}])",
    ],
    "view": [
        "{V}",
        "{V}",
        "{V}[::-1]",
        "{V}[:]",
        "c[{row}]",
        "c.T[:, 0]",
        "({V} if {test} else {V})",
        "pick({V}, {V}, {s})",
    ],
    "any": ["{V}", "{V}", "{V}", "{V}", "{view}", "{v}"],
    "mask": ["({any} > {s} + 0.013)", "(indices < 0)", "({V} < 0.2)"],
    "s": [
        "{S}",
        "{S}",
        "0.7",
        "{V}[{at}]",
        "{V}[{at}]",
        "c[{row}, {at}]",
        "squash({s} * {s})",
        "({s} - {s})",
        "({i} * 0.25)",
        "squash({any}.sum())",
        "squash({V}[{part}].sum())",
        "squash({V}[{mask}].sum())",
        "squash({any} @ {any})",
        "max({s}, 0.31)",
        "({s} if {test} else {s})",
        "squash(sum(e * {S} for e in {any} if e > 0.05))",
        "min((e + 0.01 * j for j, e in enumerate({V})), default=0.3)",
        "float(single[{at}])",
        "(1 / math.sqrt(2 + {S} ** 2))",
    ],
    "i": [
        "{I}",
        "{I}",
        "k",
        "2",
        "({i} + 1)",
        "({i} - {i})",
        "({i} // 2)",
        "({i} % 3)",
        "int(indices[{at}])",
        "len({V}[{part}])",
    ],
    "at": ["0", "-1", "1", "n // 2", "{I} % n", "{I} % n", "{i} % n - n", "indices[{I} % n]"],
    "row": ["0", "-1", "{I} % m"],
    "part": ["1:", ":-1", "::2", "1:-1", "::-2", "{i}:", ":{i}", "{i}:{i}", "-2::-1", "{i}::-1"],
    "test": [
        "{s} > 0.017",
        "{s} < {s} + 0.019",
        "{I} % 2 == 0",
        "{i} < {i}",
        "({test} and {test})",
        "({test} or not {test})",
        "-0.4 < {s} < 0.45",
        "any(e > 0.9 for e in {V})",
    ],
    "simple": [
        "{V} = {v}",
        "{V} = {v}",
        "{V} = {view}",
        "{V} = {view}",
        "{V}, {V} = {V}, {V}",
        "{P}, {Q} = {Q}, {P}",
        "{P}, {Q} = {Q}, {v}",
        "{V}[{at}] = {s}",
        "{V}[{at}] += {s}",
        "{V}[:] = {any}",
        "{V} += {any}",
        "{V} *= 0.5",
        "{V}[1:] = {any}[:-1]",
        "{V}[:-1] -= {any}[1:] * 0.5",
        "{V}[1:-1] = {V}[2:] * 0.5 - {V}[:-2]",
        "{V}[{part}] = {s}",
        "{V}[{mask}] = {s}",
        "{V}[{mask}] *= 0.7",
        "{V}[indices] = {any}",
        "{V}[indices] += {s}",
        "c[{row}] = {any}",
        "c += 0.5 * {any}",
        "c[:, {at}] = c[::-1, {at}]",
        "damp({view})",
        "{V} = damp({V}, by=0.9)",
        "{S} = {s}",
        "{S} += {s}",
        "{S}, {S} = {s}, {S}",
        "{C} = {i} % 7",
        "{C} += 1",
    ],
    "rare": [
        "{S} += {V}[{i}]",
        "{V}[{i} + 3] = {s}",
        "assert {test} or {test}, 'both fail'",
        "{S} = 1 / {i}",
        "{V}[{part}] = {V}[{part}]",
    ],
}

# Each has a line that makes it, statements that use it, and a number that sums it up.
_HOLDERS = [
    (
        "d = {{'u': {any}, 's': {s}}}",
        ["d['u'] = {any}", "d['s'] += {s}", "d['u'][{at}] = {s}", "{V} = d['u']"],
        "weigh(d['u']) + d['s']",
    ),
    (
        "p = Pair({any}, {s})",
        ["p = Pair({any}, p.s * 0.5)", "p = p._replace(s={s})", "{V}, {S} = p"],
        "weigh(p.u) + p.s",
    ),
    ("o = Box({any}, {s})", ["o = o + Box({any}, 0.9)", "o.s = {s}", "o.u *= 0.8", "o.u = {any}"], "weigh(o.u) + o.s"),
    (
        "ys = [{s}]",
        [
            "ys.append({s})",
            "ys.append(0.5 * ys[-1])",
            "ys[0] += {s}",
            "{S} = ys[{I} % len(ys)]",
            "if len(ys) > 1: {S} = ys.pop()",
        ],
        "sum(y / (j + 1) for j, y in enumerate(ys))",
    ),
    (
        "zs = [{s}] * n",
        ["zs[{at}] = {s}", "zs = [0.5 * z + {S} for z in zs]", "{V} = {V} + np.array(zs)"],
        "weigh(np.array(zs))",
    ),
    (
        "us = [{any} + 0]",
        ["us.append({any} + 0)", "us.append(squash(us[-1]))", "{V} = us[-1] * {s}"],
        "weigh(np.array(us).sum(axis=0)) + weigh(us[-1])",
    ),
    ("ts = []", ["ts.append(({i}, {s}, {any} * 2))"], "sum(j * e + weigh(row) for j, e, row in ts)"),
    (
        "best = None",
        ["best = {s}", "best = {s} if best is None else best * 0.5", "if best is not None: {S} += best"],
        "(0.3 if best is None else best)",
    ),
    ("total = 0", ["total = total + {any}", "total += {any}", "{V} = {V} - total"], "np.sum(total)"),
    ("g = lambda t: {V} * t + {S}", ["{V} = squash(g({s}))"], "weigh(g(0.5))"),
    ("def bump(t):\n    nonlocal y\n    y = 0.5 * y + t\n    {V}[{at}] = y", ["bump({s})"], "y"),
]

_LOOPS = [
    "for {j} in range(k):",
    "for {j} in range(k):",
    "for {j} in range(3):",
    "for {j} in range({i} % 4):",
    "for {j} in range(min(n, 5) - 1, 0, -2):",
    "for {j}, {e} in enumerate({view}[:4]):",
    "for {j}, ({e}, _) in enumerate(zip({V}[:3], c[:, 0])):",
    "for {j} in (0, 2):",
    "{j} = 0\nwhile {j} < k and ({j} < 1 or {test}):\n    {j} += 1",
    "{j} = 0\nwhile True:\n    {j} += 1\n    if {j} > 2: break",
]
_DEEPEST_EXPRESSION, _DEEPEST_BLOCK = 2, 3


class _Writer:
    def __init__(self, rng, longest):
        self._rng, self._longest, self._depth, self._loops = rng, longest, 0, 0
        self._names = {"V": ["a", "b", "u"], "S": ["x", "y"], "I": ["count"], "C": ["count"]}
        self._holders = rng.sample(_HOLDERS, rng.choice([0, 1, 1, 2]))

    def __getitem__(self, name):
        if name in self._names:
            return self._rng.choice(self._names[name])
        table = _TABLES[name]
        if self._depth >= _DEEPEST_EXPRESSION:
            table = [each for each in table if not any(f"{{{other}}}" in each for other in _TABLES)] or table
        self._depth += 1
        text = self._rng.choice(table).format_map(self)
        self._depth -= 1
        return text

    def _fill(self, template, **given):
        first, second = self._rng.sample(self._names["V"], 2)
        return template.format_map(collections.ChainMap({"P": first, "Q": second, **given}, self))

    def function(self):
        lines = ["n, m, count, y, u = len(a), len(c), 1, 0.4, a * b"]
        lines += [self._fill(start) for start, _, _ in self._holders]
        lines += self._block(self._rng.randint(2, self._longest), 0, in_loop=False)
        vectors = [f"{0.5 + 0.3 * number:.1f} * {name}" for number, name in enumerate([*self._names["V"], "c[-1]"])]
        terms = [f"weigh({' + '.join(self._rng.sample(vectors, self._rng.randint(2, 4)))})", "x", "0.6 * y"]
        terms += ["0.01 * count", *(end for _, _, end in self._holders)]
        lines.append(f"return {' + '.join(terms)}")
        return f"{_PRELUDE}def f(a, b, c, x, single, indices, k):\n{_indented(lines)}\n"

    def _block(self, size, depth, *, in_loop):
        lines = []
        while size > 0:
            inner = (
                self._rng.randint(1, size) if depth < _DEEPEST_BLOCK and self._rng.random() < 0.55 - 0.1 * depth else 0
            )
            lines += self._compound(inner, depth + 1, in_loop) if inner else [self._simple()]
            size -= inner or 1
        return lines

    def _simple(self):
        chance = self._rng.random()
        if self._holders and chance < 0.35:
            return self._fill(self._rng.choice(self._rng.choice(self._holders)[1]))
        return self._fill(self._rng.choice(_TABLES["rare" if chance > 0.97 else "simple"]))

    def _compound(self, size, depth, in_loop):
        if self._rng.random() < 0.5:
            return self._loop(size, depth, in_loop)
        first = self._rng.randint(1, size)
        arms = [self._block(each, depth, in_loop=in_loop) for each in (first, size - first)]
        if self._rng.random() < (0.4 if in_loop else 0.1):
            jumps = ["break", "continue"] * 2 * in_loop + [self._fill("return weigh({any}) + {S}")]
            self._rng.choice(arms).append(self._rng.choice(jumps))
        return [self._fill("if {test}:"), _indented(arms[0]), *(["else:", _indented(arms[1])] if arms[1] else [])]

    def _loop(self, size, depth, in_loop):
        self._loops += 1
        counter, item, template = f"i{self._loops}", f"e{self._loops}", self._rng.choice(_LOOPS)
        head, outer = self._fill(template, j=counter, e=item), self._names
        self._names = outer | {"I": [*outer["I"], counter, counter], "S": outer["S"] + [item] * ("{e}" in template)}
        body, self._names = self._block(size, depth, in_loop=True), outer
        has_else = self._rng.random() < 0.1
        return [
            head,
            _indented(body),
            *(["else:", _indented(self._block(1, depth, in_loop=in_loop))] if has_else else []),
        ]


def _indented(lines):
    return textwrap.indent("\n".join(lines), "    ")


def write(rng, longest):
    """The text of a module that defines `f`, with at most so many simple statements in its body."""
    return _Writer(rng, longest).function()
