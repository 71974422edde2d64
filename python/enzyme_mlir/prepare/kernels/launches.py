"""Every kernel becomes a synchronous `gpu.launch` that calls nothing.

    %t = gpu.launch_func async [%s] @kernels::@scale ... args(%x)       ->      gpu.launch ... { the body of @scale }

Tokens only allow ops to overlap, so to run each op where it stands is one of the orders that the program permits.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import attributes_of, move_regions, replace
from enzyme_mlir.ir.queries import is_dead
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import blocks_in, body_of, find, ops_in, terminator_of
from enzyme_mlir.prepare.inlining import has_own_rule
from enzyme_mlir.support.errors import InputError

_TOKEN = "!gpu.async.token"
_EXITS = ("gpu.return", "gpu.terminator", "func.return")
_NAMING = {"func.call": "callee", "memref.get_global": "name", "enzyme.autodiff": "fn", "enzyme.fwddiff": "fn"}


def inline_kernels(function: ir.Operation, symbols: Symbols) -> None:
    """What a kernel names in its `gpu.module` is copied to the module of `symbols`."""
    for op in find(function, "gpu.launch", "gpu.launch_func"):
        if op.attributes["operandSegmentSizes"][7]:
            raise InputError(op.location, "clusters of blocks are not supported", hint="launch a plain grid of blocks")
        if gpu.Launch.around(op):
            raise InputError(op.location, "a kernel cannot launch another", hint="launch both from the host")
    _drop_tokens(function)
    for op in find(function, "gpu.launch_func"):
        with ir.InsertionPoint(op), op.location:
            _launch_inline(op, symbols)
    for op in find(function, gpu.LAUNCH):
        if len(blocks_in(op)) > 1:
            _wrap_blocks(op)
        _inline_calls(op, symbols, ())


def inline_all_kernels(module: ir.Operation) -> None:
    """Those of every function. No `gpu.module` is left."""
    symbols = Symbols(module)
    for function in [op for op in ops_in(body_of(module)) if op.name == "func.func" and find(op, "gpu.")]:
        inline_kernels(function, symbols)
    for op in find(module, "gpu.module"):
        symbols.erase(op)
    if "gpu.container_module" in module.attributes:
        del module.attributes["gpu.container_module"]


def _drop_tokens(function: ir.Operation) -> None:
    for op in find(
        function, "gpu.wait", "gpu.alloc", "gpu.dealloc", "gpu.memcpy", "gpu.memset", "gpu.launch", "gpu.launch_func"
    ):
        operands, results = (
            [each for each in values if str(each.type) != _TOKEN] for values in (op.operands, op.results)
        )
        if op.name != "gpu.wait" and (len(operands), len(results)) == (len(op.operands), len(op.results)):
            continue
        attributes = attributes_of(op)
        if "operandSegmentSizes" in attributes:
            attributes["operandSegmentSizes"] = build.segments(0, *list(attributes["operandSegmentSizes"])[1:])
        with ir.InsertionPoint(op), op.location:
            if op.name != "gpu.wait":
                plain = build.op(op.name, operands, build.types_of(results), len(op.regions), **attributes)
                move_regions(op, plain)
                results = list(plain.results)
            replace(
                op, [*results, *(build.value("ub.poison", [], each.type) for each in list(op.results)[len(results) :])]
            )
    for op in filter(is_dead, find(function, "ub.poison")):
        op.erase()


def _launch_inline(op: ir.Operation, symbols: Symbols) -> None:
    home, name = ir.SymbolRefAttr(op.attributes["kernel"]).value
    module = symbols[home]
    kernel = Symbols(module).find(name) if module.name == "gpu.module" else None
    if kernel is None or kernel.name != "gpu.func":
        message = f"cannot see the source of the kernel '{name}'"
        raise InputError(op.location, message, hint="keep it a gpu.func, and compile it afterwards")
    operands, ends = list(op.operands), list(accumulate(op.attributes["operandSegmentSizes"]))
    sizes = [build.cast_index(size, ir.IndexType.get()) for size in operands[:6]]
    launch = gpu.Launch.build(sizes, operands[ends[9]] if ends[10] > ends[9] else None)
    arguments = operands[ends[10] : ends[11]]
    memory = build.types_of(list(body_of(kernel).arguments)[len(arguments) :])
    shared = kernel.attributes["workgroup_attributions"].value if "workgroup_attributions" in kernel.attributes else 0
    with ir.InsertionPoint(launch.body):
        _write_out(kernel, [*arguments, *launch.attribute(memory[:shared], memory[shared:])], [])
        build.op("gpu.terminator")
    _import_names(launch.op, module, symbols)
    op.erase()


def _import_names(user: ir.Operation, module: ir.Operation, symbols: Symbols) -> None:
    """A declaration keeps its name, by which it is linked."""
    for op in find(user, *_NAMING):
        original = Symbols(module)[op.attributes[_NAMING[op.name]].value]
        is_declaration = original.name == "func.func" and not has_body(original)
        name = name_of(original) if is_declaration else f"{name_of(module)}.{name_of(original)}"
        op.attributes[_NAMING[op.name]] = ir.FlatSymbolRefAttr.get(name)
        if symbols.find(name) is None:
            _import_names(symbols.add_copy(original, name), module, symbols)


def _inline_calls(holder: ir.Operation, symbols: Symbols, callers: tuple[str, ...]) -> None:
    """A callee may wait at a barrier, or ask for its thread's id. Only recursion and rules keep a call."""
    for call in find(holder, "func.call"):
        callee = symbols[call.attributes["callee"].value]
        is_plain = model_of(call) is MODELS.get("func.call", model_of(call)) and not has_own_rule(callee)
        if has_body(callee) and name_of(callee) not in callers and (is_plain or find(callee, "gpu.")):
            with ir.InsertionPoint(call), call.location:
                region = _write_out(callee, list(call.operands), build.types_of(call.results))
            replace(call, list(region.results))
            _inline_calls(region, symbols, (*callers, name_of(callee)))
        elif has_body(callee) and find(callee, "gpu."):
            message = f"'{name_of(callee)}' calls itself, and uses the gpu dialect"
            raise InputError(call.location, message, hint="pass it the ids, and keep the barriers in the kernel")


def _write_out(function: ir.Operation, arguments: Sequence[ir.Value], results: Sequence[ir.Type]) -> ir.Operation:
    """Build an `scf.execute_region` that does what the function does."""
    copy, region = function.clone().operation, build.op("scf.execute_region", [], results, 1)
    entry = body_of(copy)
    for argument in reversed(arguments):
        entry.arguments[-1].replace_all_uses_with(argument)
        entry.erase_argument(len(entry.arguments) - 1)
    move_regions(copy, region)
    copy.erase()
    _yield_at_exits(region)
    return region


def _wrap_blocks(launch: ir.Operation) -> None:
    """Leave the kernel one block."""
    entry, *others = blocks_in(launch)
    steps = ops_in(entry)
    with ir.InsertionPoint.at_block_begin(entry), launch.location:
        region = build.op("scf.execute_region", [], [], 1)
        first = build.add_block(region)
    for op in steps:
        first.append(op)
    for block in others:
        block.append_to(region.regions[0])
    with ir.InsertionPoint(entry), launch.location:
        build.op("gpu.terminator")
    _yield_at_exits(region)


def _yield_at_exits(region: ir.Operation) -> None:
    for end in [end for end in map(terminator_of, blocks_in(region)) if end.name in _EXITS]:
        with ir.InsertionPoint(end), end.location:
            build.op("scf.yield", list(end.operands))
        end.erase()
