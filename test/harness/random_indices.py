"""Random loops whose indices may be anything, in the loop language, and a Python run that is strict about them."""

import ast
import itertools
import operator

import numpy as np

from harness import loop_language

HEAD = "def f(x: Vector, y: Vector, a: Matrix, p: Integers, q: Integers, n: int, m: int):"


def program(random):
    return _Generator(random).text()


def arguments(random):
    """Mostly such as will fit, so that a single flaw decides."""

    def number(usual):
        return random.choice([-1, 9, 40, 2**31, 2**62, -(2**63)]) if random.random() < 0.03 else usual

    def size():
        return random.choice([0, 1, 3, 6]) if random.random() < 0.15 else 40

    def floats(*shape):
        return np.random.default_rng(random.randrange(99)).normal(size=shape)

    p, q = (np.array([number(random.randrange(6)) for _ in range(size())], np.int64) for _ in range(2))
    if random.random() < 0.5:
        p.sort()
    n, m = (number(random.choice([0, 1, 2, 3, 4, 5, 19])) for _ in range(2))
    return [floats(size()), floats(size()), floats(size(), size()), p, q, n, m]


class _Generator:
    def __init__(self, random):
        self.random, self.names = random, (f"i{number}" for number in itertools.count())
        self.writes_indices = random.random() < 0.25

    def text(self):
        body = ["s = 0.0", "c = 0", *self.loop([]), *(self.loop([]) if self.random.random() < 0.3 else []), "return s"]
        return "\n".join([HEAD, *(f"    {line}" for line in body)])

    def index(self, counters, depth=2):
        pick = self.random.choice
        if not depth or self.random.random() < 0.3:
            return pick([*counters, *counters[-1:] * 3, pick(["n", "m", "c", "0", "2"])])
        one, other = self.index(counters, depth - 1), self.index(counters, depth - 1)
        forms = [f"({one} + {other})", f"({one} - {other})", f"({one} + 1)", f"({one} - 1)", f"({one} * {pick('2nm')})"]
        forms += [f"({one} * {other})", f"({one} % 3)", f"({one} // 2)", f"p[{one}]", f"q[{one}]", f"q[{one}]"]
        return pick([*forms, f"({one} if {self.condition(counters, 0)} else {other})", f"(len(x) - 1 - {one})"])

    def condition(self, counters, depth=1):
        if self.random.random() < 0.2:
            return f"y[{self.index(counters, 0)}] > 0.0"
        relation = self.random.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"{self.index(counters, depth)} {relation} {self.random.choice(['0', '1', 'n', 'len(x)', *counters])}"

    def loop(self, counters):
        counter, bounds = next(self.names), ["n", "n", "m", "1, n", "len(y)", "m, n", "0, n, 2", "0, n, m * m + 1"]
        for outer in counters[-1:]:
            bounds += [outer, f"{outer}, n", f"p[{outer}], p[{outer} + 1]", f"p[{outer}], p[{outer} + 1]"]
        return [f"for {counter} in range({self.random.choice(bounds)}):", *self.block([*counters, counter])]

    def block(self, counters):
        return [f"    {line}" for _ in range(self.random.randint(1, 2)) for line in self.statement(counters)]

    def statement(self, counters):
        kind, at = self.random.randrange(10), self.index(counters)
        if kind < 2 and len(counters) < 3:
            return self.loop(counters)
        if kind == 2:
            return [f"if {self.condition(counters)}:", f"    s += x[{at}]", "else:", f"    s += y[{counters[-1]}]"]
        if kind == 3:
            return [f"if {self.condition(counters)}:", f"    s += sin(x[{at}])"]
        if kind == 4:
            return [f"q[{counters[-1]}] = {at}" if self.writes_indices else "c = c + 1"]
        if kind == 5:
            return [f"y[{at}] += x[{counters[-1]}]"]
        return [f"s += sin(a[{self.index(counters, 1)}, {at}])" if kind == 6 else f"s += sin(x[{at}])"]


class TooLong(Exception):
    pass


class _Index(int):
    """It wraps at 64 bits, and its remainder has the sign of the dividend."""

    def __new__(cls, number):
        return super().__new__(cls, (int(number) + 2**63) % 2**64 - 2**63)

    def __mod__(self, other):
        return _Index(abs(int(self)) % other * (1 if self >= 0 else -1))


for _name in ("add", "sub", "mul", "floordiv"):
    _apply = getattr(operator, _name)
    setattr(_Index, f"__{_name}__", lambda a, b, apply=_apply: _Index(apply(int(a), int(b))))
    setattr(_Index, f"__r{_name}__", lambda a, b, apply=_apply: _Index(apply(int(b), int(a))))


class _Strict:
    """An array whose indices do not count from the end."""

    def __init__(self, array):
        self.array = array.copy()

    def _checked(self, at):
        if min(at if isinstance(at, tuple) else [at]) < 0:
            raise IndexError(at)
        return at

    def __getitem__(self, at):
        cell = self.array[self._checked(at)]
        return _Index(cell) if self.array.dtype == np.int64 else cell

    def __setitem__(self, at, value):
        self.array[self._checked(at)] = value


class _AsCompiled(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.Call(ast.Name("Index", ast.Load()), [node], []) if type(node.value) is int else node

    def visit_IfExp(self, node):
        """A selection computes both of its choices."""
        self.generic_visit(node)
        test = ast.Call(ast.Name("bool", ast.Load()), [node.test], [])
        return ast.Subscript(ast.Tuple([node.orelse, node.body], ast.Load()), test, ast.Load())


def run_strictly(text, given):
    """Raises IndexError where the compiled function must raise too."""
    fuel = itertools.count()

    def counting(*bounds):
        if len(bounds) == 3 and bounds[2] <= 0:
            raise IndexError(bounds)
        for number in range(*bounds):
            if next(fuel) > 5000:
                raise TooLong
            yield _Index(number)

    scope = vars(loop_language) | {"range": counting, "len": lambda each: _Index(len(each.array)), "Index": _Index}
    exec(compile(ast.fix_missing_locations(_AsCompiled().visit(ast.parse(text))), "<random>", "exec"), scope)
    return scope["f"](*(_Strict(each) if isinstance(each, np.ndarray) else _Index(each) for each in given))
