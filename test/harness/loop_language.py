"""A little of Python, translated to MLIR: a loop test is then short, and running it as Python is its oracle.

Parameters are typed by annotation. Integers are `index`, floats are `f64`. A `for` carries the variables that it
assigns and that exist before it. `empty(n)` allocates until the end of its block.
"""

from __future__ import annotations

import ast
import itertools
from typing import NamedTuple

import numpy as np

TYPES = {
    "Vector": "memref<?xf64>",
    "Matrix": "memref<?x?xf64>",
    "Points": "memref<?x3xf64>",
    "Integers": "memref<?xi64>",
    "int": "index",
    "float": "f64",
}
Vector = Matrix = Points = Integers = np.ndarray
exp, log, sqrt, sin, maximum, minimum, maxnum = np.exp, np.log, np.sqrt, np.sin, np.maximum, np.minimum, np.fmax


def empty(*shape: int) -> np.ndarray:
    return np.full(shape, np.nan)


_ARITHMETIC = {
    ast.Add: ("addf", "addi"),
    ast.Sub: ("subf", "subi"),
    ast.Mult: ("mulf", "muli"),
    ast.Div: ("divf", None),
    ast.FloorDiv: (None, "floordivsi"),
    ast.Mod: (None, "remsi"),
}
_PREDICATES = {
    ast.Lt: ("olt", "slt"),
    ast.LtE: ("ole", "sle"),
    ast.Gt: ("ogt", "sgt"),
    ast.GtE: ("oge", "sge"),
    ast.Eq: ("oeq", "eq"),
    ast.NotEq: ("une", "ne"),
}
_FUNCTIONS = {"maximum": "arith.maximumf", "minimum": "arith.minimumf", "maxnum": "arith.maxnumf", "abs": "math.absf"}


class _Value(NamedTuple):
    name: str
    type: str


def _names(values: list[_Value]) -> str:
    return ", ".join(value.name for value in values)


def _types(values: list[_Value]) -> str:
    return ", ".join(value.type for value in values)


def translate(source: str, *, distinct: bool = True) -> str:
    """One Python function as a `func.func`. `distinct` promises that its arrays do not overlap."""
    return _Translator().function(ast.parse(source).body[0], distinct)


class _Translator:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.scope: dict[str, _Value] = {}
        self.numbers = itertools.count()

    def function(self, node: ast.FunctionDef, distinct: bool) -> str:
        self.scope = {each.arg: self.fresh(TYPES[each.annotation.id]) for each in node.args.args}
        parameters = (f"{name}: {t}" + " {llvm.noalias}" * (distinct and "<" in t) for name, t in self.scope.values())
        self.lines.append(f"func.func @{node.name}({', '.join(parameters)}) -> f64 {{")
        if isinstance(node.body[-1], ast.Return):
            *body, result = node.body
        else:
            body, result = node.body, ast.Return(ast.Constant(0.0))
        self.block([*body, ast.Assign([ast.Name("return")], result.value)])
        return "\n".join([*self.lines, f"return {self.scope['return'].name} : f64", "}"])

    def fresh(self, type_: str) -> _Value:
        return _Value(f"%v{next(self.numbers)}", type_)

    def emit(self, text: str, type_: str) -> _Value:
        value = self.fresh(type_)
        self.lines.append(f"{value.name} = {text}")
        return value

    def block(self, statements: list[ast.stmt]) -> None:
        outer = set(self.scope.values())
        for statement in statements:
            self.statement(statement)
        for name, type_ in dict.fromkeys(self.scope.values()):
            if (name, type_) not in outer and type_.startswith("memref"):
                self.lines.append(f"memref.dealloc {name} : {type_}")

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.AugAssign(target, operator, value):
                term = self.value(value)
                self.assign(target, self.arithmetic(operator, self.value(target), term))
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, result in zip(targets, list(map(self.value, values)), strict=True):
                    self.assign(target, result)
            case ast.Assign([target], value):
                self.assign(target, self.value(value))
            case ast.For(ast.Name(counter), ast.Call(_, bounds), body):
                self.loop(node, counter, bounds, body)
            case ast.If(test, body, otherwise):
                self.branch(node, test, body, otherwise)
            case ast.Expr(ast.Constant(str())):
                pass
            case _:
                raise NotImplementedError(ast.dump(node))

    def assign(self, target: ast.expr, value: _Value) -> None:
        if isinstance(target, ast.Name):
            self.scope[target.id] = value
        else:
            if self.value(target.value).type == TYPES["Integers"]:
                value = self.emit(f"arith.index_cast {value.name} : index to i64", "i64")
            self.lines.append(f"memref.store {value.name}, {self.cell(target)}")

    def cell(self, node: ast.Subscript) -> str:
        buffer, indices = self.value(node.value), getattr(node.slice, "elts", [node.slice])
        return f"{buffer.name}[{_names(list(map(self.value, indices)))}] : {buffer.type}"

    def changed_by(self, node: ast.stmt) -> list[str]:
        stored = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        return [name for name in self.scope if name in stored]

    def region(self, body: list[ast.stmt], changed: list[str], bound: dict[str, _Value]) -> None:
        outer, self.scope = self.scope, self.scope | bound
        self.block(body)
        yielded = [self.scope[name] for name in changed]
        self.lines.append(f"scf.yield {_names(yielded)} : {_types(yielded)}" if changed else "")
        self.scope = outer

    def results(self, changed: list[str]) -> tuple[str, dict[str, _Value]]:
        results = {name: self.fresh(self.scope[name].type) for name in changed}
        return f"{_names(list(results.values()))} = " if changed else "", results

    def loop(self, node: ast.For, counter: str, bounds: list[ast.expr], body: list[ast.stmt]) -> None:
        bounds = [ast.Constant(0)] * (len(bounds) == 1) + bounds + [ast.Constant(1)] * (len(bounds) < 3)
        (lower, upper, step), changed = map(self.value, bounds), self.changed_by(node)
        (prefix, results), (_, carried), index = self.results(changed), self.results(changed), self.fresh("index")
        initial = ", ".join(f"{carried[name].name} = {self.scope[name].name}" for name in changed)
        suffix = f"iter_args({initial}) -> ({_types(list(results.values()))})" if changed else ""
        self.lines.append(f"{prefix}scf.for {index.name} = {lower.name} to {upper.name} step {step.name} {suffix} {{")
        self.region(body, changed, carried | {counter: index})
        self.lines.append("}")
        self.scope |= results

    def branch(self, node: ast.If, test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt]) -> None:
        condition, changed = self.value(test), self.changed_by(node)
        prefix, results = self.results(changed)
        self.lines.append(f"{prefix}scf.if {condition.name} -> ({_types(list(results.values()))}) {{")
        self.region(body, changed, {})
        self.lines.append("} else {")
        self.region(otherwise, changed, {})
        self.lines.append("}")
        self.scope |= results

    def arithmetic(self, operator: ast.operator, left: _Value, right: _Value) -> _Value:
        name = _ARITHMETIC[type(operator)][left.type == "index"]
        return self.emit(f"arith.{name} {left.name}, {right.name} : {left.type}", left.type)

    def value(self, node: ast.expr) -> _Value:
        match node:
            case ast.Name(name):
                return self.scope[name]
            case ast.Constant(int(number)):
                return self.emit(f"arith.constant {number} : index", "index")
            case ast.Constant(float(number)):
                return self.emit(f"arith.constant {number:.17e} : f64", "f64")
            case ast.UnaryOp(ast.USub(), ast.Constant(number)):
                return self.value(ast.Constant(-number))
            case ast.UnaryOp(ast.USub(), operand):
                return self.emit(f"arith.negf {self.value(operand).name} : f64", "f64")
            case ast.BinOp(left, operator, right):
                return self.arithmetic(operator, self.value(left), self.value(right))
            case ast.Compare(left, [operator], [right]):
                operands = [self.value(left), self.value(right)]
                is_integer = operands[0].type == "index"
                predicate = _PREDICATES[type(operator)][is_integer]
                return self.emit(
                    f"arith.cmp{'fi'[is_integer]} {predicate}, {_names(operands)} : {operands[0].type}", "i1"
                )
            case ast.IfExp(test, if_true, if_false):
                operands = list(map(self.value, (test, if_true, if_false)))
                return self.emit(f"arith.select {_names(operands)} : {operands[1].type}", operands[1].type)
            case ast.Subscript(ast.Attribute(buffer, "shape"), axis):
                array, along = self.value(buffer), self.value(axis)
                return self.emit(f"memref.dim {array.name}, {along.name} : {array.type}", "index")
            case ast.Subscript(buffer):
                loaded = self.emit(f"memref.load {self.cell(node)}", "f64")
                is_integer = self.value(buffer).type == TYPES["Integers"]
                return self.emit(f"arith.index_cast {loaded.name} : i64 to index", "index") if is_integer else loaded
            case ast.Call(ast.Name("len"), [buffer]):
                return self.value(ast.Subscript(ast.Attribute(buffer, "shape"), ast.Constant(0)))
            case ast.Call(ast.Name("empty"), shape):
                type_ = f"memref<{'?x' * len(shape)}f64>"
                return self.emit(f"memref.alloc({_names(list(map(self.value, shape)))}) : {type_}", type_)
            case ast.Call(ast.Name("float"), [number]):
                integer = self.emit(f"arith.index_cast {self.value(number).name} : index to i64", "i64")
                return self.emit(f"arith.sitofp {integer.name} : i64 to f64", "f64")
            case ast.Call(ast.Name(name), arguments):
                operands = _names(list(map(self.value, arguments)))
                return self.emit(f"{_FUNCTIONS.get(name, f'math.{name}')} {operands} : f64", "f64")
        raise NotImplementedError(ast.dump(node))
