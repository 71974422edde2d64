"""Random C structs, passed to and returned from each entry point while few or many registers are left.

Every function is linear in its floats with whole weights, so the program knows each derivative exactly.
"""

import random
from dataclasses import dataclass

FLOATS = ["float", "float", "float", "double", "double", "long double"]
INTEGERS = ["char", "short", "int", "long"]
LAYOUTS = [""] * 8 + [f"__attribute__(({layout}))" for layout in ("packed", "aligned(16)", "aligned(64)")]


@dataclass
class Type:
    name: str
    floats: list[str]
    """Its members, with `@` for the variable: `@.m0[1].m2`."""
    integers: list[str]

    def members(self, variable):
        return [each.replace("@", variable) for each in (*self.floats, *self.integers)]

    def filled(self, variable, first):
        stores = (f"{member} = {number};" for number, member in enumerate(self.members(variable), start=first))
        return f"{self.name} {variable} = {{0}}; {' '.join(stores)}"

    def checked(self, variable, expected):
        """The floats, and as many integers as there are values left."""
        pairs = zip(self.members(variable), expected, strict=False)
        return " ".join(f"EQUAL({member}, {value});" for member, value in pairs)


class Generator:
    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []

    def member(self, kinds, depth):
        name, shape = self.random.choice(kinds), self.random.random()
        if shape < 0.15 and not depth:
            return self.struct(depth + 1)
        if shape < 0.22 and name in FLOATS:
            return Type(f"_Complex {name}", ["__real__ @", "__imag__ @"], [])
        return Type(name, ["@"] * (name in FLOATS), ["@"] * (name in INTEGERS))

    def struct(self, depth=0):
        choose, members, floats, integers = self.random.choice, [], [], []
        kinds = choose([FLOATS[:3], FLOATS[:5], FLOATS + INTEGERS, FLOATS[:3] + INTEGERS[:3], FLOATS[2:4] + INTEGERS])
        for number in range(choose([1, 2, 2, 3, 3, 4][: 6 - 3 * depth])):
            inner = self.member(kinds if floats else [each for each in kinds if each in FLOATS], depth)
            length = choose([0, 0, 0, 0, 0, 1, 2, 3])
            members.append(f"{inner.name} m{number}{f'[{length}]' * bool(length)};")
            for cell in [f"[{index}]" for index in range(length)] or [""]:
                floats += [each.replace("@", f"@.m{number}{cell}") for each in inner.floats]
                integers += [each.replace("@", f"@.m{number}{cell}") for each in inner.integers]
        self.random.shuffle(members)
        name = f"S{len(self.lines)}"
        self.lines.append(f"typedef struct {choose(LAYOUTS)} {{ {' '.join(members)} }} {name};")
        return Type(name, floats, integers)

    def case(self):
        """Defines a function that checks it, and gives its name."""
        choose = self.random.choice
        type_ = self.struct() if self.random.random() < 0.9 else self.member(FLOATS, 1)
        type_ = type_ if type_.floats != ["@"] else self.struct()
        s, f, count = type_.name, f"f{len(self.lines)}", len(type_.floats)
        fillers = ["long"] * choose([0, 0, 3, 5, 6]) + ["double"] * choose([0, 0, 4, 7, 8])
        before = "".join(f"{filler} a{number}, " for number, filler in enumerate(fillers))
        plain = "".join(f"({filler})1, " for filler in fillers)
        constant, shared = (plain.replace("(", f"{marker}, (") for marker in ("enzyme_const", "enzyme_scalar"))
        inlining = choose(["", "__attribute__((noinline))"])

        weights, values = range(2, 2 + count), range(1, 1 + len(type_.members("")))
        terms = [f"{weight} * {member}" for weight, member in enumerate(type_.members("s"), start=2)]
        total = sum(weight * value for weight, value in enumerate(values, start=2))
        tangent = sum(weight * (weight + 3) for weight in weights)
        scale = " ".join(f"{member} *= t;" for member in type_.members("s")[:count])
        scaled = [3 * value for value in values[:count]] + list(values[count:])
        self.lines.append(f"""
static {inlining} double {f}_sum({before}{s} s, double t) {{ return t * ({" + ".join(terms)}); }}
static {inlining} {s} {f}_scale({before}{s} s, double t) {{ {scale} return s; }}
static double {f}_both(double t) {{ {type_.filled("s", 1)} return {f}_sum({plain}{f}_scale({plain}s, t), 1); }}
typedef struct {{ {s} s; double t; }} {f}_gradient;
typedef struct {{ {s} first, second; }} {f}_two;
{f}_gradient __enzyme_autodiff_{f}(void *, ...);
{f}_two __enzyme_fwddiff_{f}(void *, ...), __enzyme_batch_{f}(void *, ...);
{s} __enzyme_autodiff_only_{f}(void *, ...), __enzyme_call_inactive_{f}(void *, ...);
static void {f}(void) {{
  {type_.filled("s", 1)} {type_.filled("ds", 5)}
  {f}_gradient g = __enzyme_autodiff_{f}({f}_sum, {constant}enzyme_out, s, 1.0);
  {type_.checked("g.s", weights)} EQUAL(g.t, {total});
  {s} one = __enzyme_autodiff_only_{f}({f}_sum, {constant}enzyme_out, s, enzyme_const, 1.0);
  {type_.checked("one", weights)}
  EQUAL(__enzyme_autodiff({f}_sum, {constant}enzyme_const, s, 1.0), {total});
  EQUAL(__enzyme_fwddiff({f}_sum, {constant}s, ds, enzyme_const, 1.0), {tangent});
  EQUAL(__enzyme_autodiff({f}_both, 2.0), {sum(weight * (weight - 1) for weight in weights)});
  {f}_two two = __enzyme_fwddiff_{f}({f}_scale, enzyme_primal_return, {constant}enzyme_const, s, 3.0, 1.0);
  {type_.checked("two.first", scaled)} {type_.checked("two.second", values[:count])}
  two = __enzyme_batch_{f}({f}_scale, enzyme_width, 2, {shared}enzyme_vector, ds, s, enzyme_scalar, 3.0);
  {type_.checked("two.second", scaled)}
  one = __enzyme_call_inactive_{f}({f}_scale, {plain}s, 3.0);
  {type_.checked("one", scaled)}
}}""")
        return f


def program(seed, cases):
    generator = Generator(seed)
    calls = [f"{generator.case()}();" for _ in range(cases)]
    main = f"int main(void) {{ {' '.join(calls)} return report(); }}"
    return "\n".join(["#include <enzyme.h>", '#include "check.h"', *generator.lines, main])
