"""Trees from bytecode alone. This needs neither MLIR nor NumPy, so any version of Python can run it."""

import ast
import contextlib
import itertools
import random

import pytest

from enzyme_mlir.frontend.python.language.sources.bytecode import Unreadable
from enzyme_mlir.frontend.python.language.sources.comparing import compiles_to
from enzyme_mlir.frontend.python.language.sources.rebuilding import rebuild


def definition(body):
    return "def f(a, b, c):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


def function_of(source):
    exec(compile(source, "<string>", "exec"), names := {})
    return names["f"]


def code_of(body):
    return function_of(definition(body)).__code__


@pytest.mark.parametrize(
    "body",
    [
        "return -a @ b ** 2 // ~c[0].T",
        "a[b, c] += 1\na.x *= 2\nb -= 1\nreturn a",
        "a, b = (b, a + b)\na[0], a[1], c = (c, b, a)\nreturn a",
        "a = b[0] = c\n(a, b), *c, d = c\n_, _, _, c = d\nreturn (y := a) + y",
        "return a(1, *b, k=2, **c)(*b).g(k=[1, 2, 3], m={'x': a, **b})",
        "return (a and b or c, (a or b) and c, a if b else c, 0 < a <= b < c)",
        "return [x * y for x in a if x > b for y in x] + sum((x for x, _ in c))",
        "return ({k: v for k, v in a}, lambda x, /, *y, z=b, **w: x and c)",
        "@a\ndef g(x: float, y=1, *, z=b) -> int:\n    nonlocal c\n    c += x\n    return c\nreturn g",
        "import math\nimport numpy.linalg as la\nfrom math import pi, e as base\ndel a\nreturn pi",
        "assert a > 0 and b, f'{a!r} is {b:.{c}f}'\nraise a from b",
        "with a(over='ignore'):\n    with b as (c, d):\n        c += d\nreturn c",
        "while a > 0 and b:\n    a -= 1\n    if a == c:\n        break\nreturn a",
        "for x in a:\n    if x < b:\n        break\nelse:\n    raise c\nreturn x",
        "for x in a:\n    for y in x:\n        if y:\n            return y\nreturn 0",
    ],
)
def test_gives_back_the_text(body):
    assert ast.unparse(rebuild(code_of(body))) == ast.unparse(ast.parse(definition(body)))


def test_keeps_lines_and_columns():
    tree = rebuild(code_of("for x in a:\n    b += c[x] * g(x)\nreturn b"))
    places = {type(node): (node.lineno, node.col_offset) for node in ast.walk(tree) if hasattr(node, "lineno")}
    assert [places[kind] for kind in (ast.AugAssign, ast.Subscript, ast.Call)] == [(3, 8), (3, 13), (3, 20)]


@pytest.mark.parametrize(
    ("body", "construct"), [("try:\n    a()\nfinally:\n    b()", "`try`"), ("class A: pass", "a class")]
)
def test_names_what_it_cannot_read(body, construct):
    with pytest.raises(Unreadable) as caught:
        rebuild(code_of(body))
    assert caught.value.construct == construct


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("return 1", "return 1.0"),
        ("return (1, 0.0)", "return (1, -0.0)"),
        ("return a < b", "return a <= b"),
        ("return a is b", "return a is not b"),
        ("return a(b, k=c)", "return a(b, m=c)"),
        ("a += b", "a = a + b"),
        ("if a is None: return b", "if a is not None: return b"),
        ("if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
        ("while a: b()", "if a: b()"),
        ("return lambda: a + 1", "return lambda: a + 2"),
        ("return lambda x, y: x", "return lambda y, x: x"),
        ("return d", "return d\nd = 1"),
        ("a()", "try: a()\nexcept b: pass"),
        ("try: a()\nexcept c: pass", "try: a()\nexcept b: pass"),
    ],
)
def test_tells_near_misses_apart(one, other):
    for text, compiled in itertools.product((one, other), repeat=2):
        tree = ast.parse(definition(text)).body[0]
        assert compiles_to(tree, code_of(compiled), is_source=True) == (text == compiled)


def random_test(rng, depth=2):
    if depth == 0 or rng.random() < 0.5:
        return rng.choice(["a()", "a()", "b > a()", "0 < a() < c", "a() is not None", "(c := a())"])
    return rng.choice(["({} and {})", "({} or {})", "(not {})"]).format(*(random_test(rng, depth - 1) for _ in "12"))


def random_block(rng, depth, in_loop=False):
    def inner(in_loop=in_loop):
        return [f"    {line}" for line in random_block(rng, depth - 1, in_loop)]

    lines = []
    for _ in range(rng.randint(1, 2)):
        test = random_test(rng)
        if depth == 0 or rng.random() < 0.3:
            lines.append(rng.choice(["b, c = c, b + 1", "b += {}", "c = b if {} else 3", "assert {}"]).format(test))
        elif rng.random() < 0.6:
            lines += [f"if {test}:", *inner(), *(["else:", *inner()] if rng.random() < 0.4 else [])]
        else:
            lines += [rng.choice([f"while {test}:", "for c in range(a()):"]), *inner(True)]
            lines += ["else:", *inner()] if rng.random() < 0.1 else []
    jumps = ["return b", "return 7", "return", "raise ValueError", *["break", "continue"] * 3 * in_loop]
    return [*lines, rng.choice(jumps)] if rng.random() < 0.25 else lines


def outcome(function, seed):
    """The result, and how many numbers were drawn. Running out of them ends any loop."""
    numbers, result = random.Random(seed).choices([0, 0, 1, 2], k=60), None
    with contextlib.suppress(AssertionError, IndexError, ValueError):
        result = [function(numbers.pop, 1, 2)]
    return result, len(numbers)


def test_random_control_flow_runs_alike():
    for seed in range(60):
        source = definition("\n".join([*random_block(random.Random(seed), 3), "return b, c"]))
        original = function_of(source)
        rebuilt = function_of(ast.unparse(rebuild(original.__code__)))
        assert all(outcome(original, each) == outcome(rebuilt, each) for each in range(5)), source
