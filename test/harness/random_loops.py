"""Random loop nests in the language of `loop_language`, dense in near misses of what may be reordered."""

from __future__ import annotations

import itertools
import random

import numpy as np

LONGEST = 40  # The greatest `n`.
_STATEMENTS = {"define": 1, "total": 2, "write": 3, "loop": 2, "branch": 1, "tape": 1, "other": 1, "sweeps": 1}


def arguments(n: int, seed: int) -> list:
    """Large enough for every index that a nest can form. Few distinct values, so that ties are common."""
    rng, cells = np.random.default_rng(seed), 8 * LONGEST
    x, a, b, matrix = (rng.integers(-8, 9, shape) / 8 for shape in (cells, cells, cells, (LONGEST + 8, LONGEST + 8)))
    return [x, a, b, matrix, rng.integers(0, 5, cells), n, int(rng.integers(1, 6))]


def nest(name: str, seed: int) -> str:
    writer = _Writer(random.Random(seed))
    lines = ["s, t, u = 0.5, -0.25, 1.0"]
    for _ in range(writer.rng.choice([1, 1, 2])):
        lines += writer.loop([], [], [], ["s", "t", "u"])
    lines.append(f"return {writer.rng.choice(['s', 's + 2.0 * t', 's + 2.0 * t + 4.0 * u'])}")
    head = f"def {name}(x: Vector, a: Vector, b: Vector, w: Matrix, k: Integers, n: int, m: int):"
    return "\n".join([head, *_indent(lines)])


def _indent(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


class _Writer:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.numbers = rng, itertools.count()
        self.habits: dict[str, int] = {}

    def pick(self, *choices):
        return self.rng.choice(choices)

    def habit(self, topic: str, *choices):
        """Mostly the same choice throughout a nest, or hardly any nest would be independent."""
        usual = self.habits.setdefault(topic, self.rng.randrange(1000))
        return choices[usual % len(choices)] if self.rng.random() < 0.9 else self.pick(*choices)

    def cell(self, array: str, counters: list[str], topic: str) -> str:
        i, j = counters[0], counters[-1]
        if array == "w":
            return f"w[{self.habit(topic, f'{i}, {j}', f'{j}, {i}', f'{i}, 2', f'1, {j}', f'{i} + 1, {j} + 1')}]"
        near = self.pick("", "", " + 1", " + 2", " + 4")
        forms = (i, i, j, f"{j}{near}", f"{i}{near}", f"n - {j} + {LONGEST}{near}", f"2 * {i} + 1", f"{i} * m + {j}")
        return f"{array}[{self.habit(topic, *forms, f'{i} + {j}', f'k[{i}]', f'{i} + n', 'm')}]"

    def value(self, counters: list[str], floats: list[str], tapes: list[str], depth: int = 2) -> str:
        if depth and self.rng.random() < 0.7:
            one, two = (self.value(counters, floats, tapes, depth - 1) for _ in range(2))
            forms = (f"({one} + {two})", f"({one} * {two})", f"({one} - {two})", f"maximum({one}, {two})")
            return self.pick(*forms, f"sin({one})", f"({one} if {self.condition(counters)} else {two})")
        array = self.pick("x", "x", "x", "x", self.habit("read", "x", "w", "w", "a"))
        leaves = [self.cell(array, counters, array if array != "x" else f"x{self.rng.randrange(2)}")] * 3
        leaves += [f"{tape}[{self.tape_index(counters)}]" for tape in tapes] * 2
        return self.pick(*leaves, *floats, "0.5", f"(0.125 * float({counters[-1]}))")

    def tape_index(self, counters: list[str]) -> str:
        return self.pick(f"{counters[-1]} % m", f"{counters[-1]} % m", "0", f"k[{counters[0]}] % m")

    def condition(self, counters: list[str]) -> str:
        i = self.pick(*counters)
        return self.pick(f"x[{i}] > 0.0", f"x[{i} + 1] <= x[{counters[0]}]", f"{i} % 3 == 1", "m > 2", f"{i} < 5")

    def loop(self, counters: list[str], floats: list[str], tapes: list[str], totals: list[str]) -> list[str]:
        counter = f"i{next(self.numbers)}"
        inner = ("m", "m", "m", "3", "1, m", "n", f"{counters[-1]}", f"k[{counters[0]}]") if counters else ()
        bounds = self.pick(*inner) if counters else self.pick("n", "n", "n", "2, n", "1, n, 2", "19")
        return [f"for {counter} in range({bounds}):", *self.block([*counters, counter], floats, tapes, totals)]

    def sweep(self) -> list[str]:
        """A light loop along `a` and `b`, at nearby offsets."""

        def cell(array: str) -> str:
            return f"{array}[j{self.pick('', ' + 1', ' + 1', ' + 2')}]"

        one, other = self.pick("ab", "ba")
        lines = [f"{cell(one)} {self.pick('=', '+=')} 0.25 * {cell(self.pick(other, other, one))}"]
        lines += [f"{cell(other)} {self.pick('=', '+=')} x[j]"] * self.pick(0, 1)
        return ["for j in range(n):", *_indent(lines)]

    def block(self, counters: list[str], floats: list[str], tapes: list[str], totals: list[str], depth: int = 0):
        floats, tapes, totals, lines = list(floats), list(tapes), list(totals), []
        for _ in range(self.rng.randint(1, 5 - len(counters))):
            value, total = self.value(counters, floats, tapes), self.pick(*totals)
            array, fresh = self.pick("a", "b", "b", self.habit("write", "a", "w")), f"v{next(self.numbers)}"
            match self.rng.choices(list(_STATEMENTS), _STATEMENTS.values())[0]:
                case "define":
                    lines.append(f"{fresh} = {value}")
                    floats.append(fresh)
                    totals.append(fresh)
                case "total":
                    update = self.habit(total, "{0} + {1}", "{0} - {1}", "{0} + {1}", "maximum({0}, {1})", "{1}")
                    update = "0.5 * {0} + {1}" if total in floats else update
                    lines.append(f"{total} = {update.format(total, value)}")
                case "write" if tapes and self.rng.random() < 0.5:
                    lines.append(f"{self.pick(*tapes)}[{self.tape_index(counters)}] {self.pick('=', '+=')} {value}")
                case "loop" if len(counters) < 3:
                    lines += self.loop(counters, floats, tapes, totals)
                case "sweeps" if len(counters) == 1:
                    lines += [line for _ in range(2) for line in self.sweep()]
                case "branch" if depth < 2:
                    taken, other = (self.block(counters, floats, tapes, totals, depth + 1) for _ in range(2))
                    lines += [f"if {self.condition(counters)}:", *taken, *self.pick([], ["else:", *other])]
                case "tape":
                    lines += [f"{fresh} = empty(m)", "for j in range(m):", f"    {fresh}[j] = {value} + float(j)"]
                    tapes.append(fresh)
                case "other" if self.rng.random() < 0.3:
                    lines.append(f"{self.cell(array, counters, array)} += sin({total})")
                case _:
                    operator = self.habit(f"{array}=", "+=", "+=", "-=", "=")
                    lines.append(f"{self.cell(array, counters, array)} {operator} {value}")
        return _indent(lines)
