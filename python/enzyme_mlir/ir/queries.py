"""Queries and edits that MLIR's library exports and its Python bindings do not wrap."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir.traversal import constant_of
from enzyme_mlir.native.mlir_library import exported, pointer_of, unwrap, wrap

# MLIR calls these pure, but they trap on a divisor of zero.
_MISLABELLED_DIVISIONS = (
    "arith.remsi",
    "arith.remui",
    "arith.floordivsi",
    "llvm.sdiv",
    "llvm.udiv",
    "llvm.srem",
    "llvm.urem",
)

_is_memory_effect_free = exported("_ZN4mlir18isMemoryEffectFreeEPNS_9OperationE", ctypes.c_bool, ctypes.c_void_p)
_is_pure = exported("_ZN4mlir6isPureEPNS_9OperationE", ctypes.c_bool, ctypes.c_void_p)
_is_trivially_dead = exported("_ZN4mlir17isOpTriviallyDeadEPNS_9OperationE", ctypes.c_bool, ctypes.c_void_p)
_set_operands = exported("mlirOperationSetOperands", None, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_void_p)


def has_no_effects(op: ir.Operation) -> bool:
    """Neither the op nor anything in it touches memory. It may still trap, as a division does."""
    return _is_memory_effect_free(pointer_of(op))


def is_pure(op: ir.Operation) -> bool:
    """The op has no effects and may run where the program would not have run it."""
    if op.name in _MISLABELLED_DIVISIONS:
        return constant_of(op.operands[1]) not in (None, 0, -1)
    return _is_pure(pointer_of(op))


def is_dead(op: ir.Operation) -> bool:
    """The op has no uses, and nothing would notice its absence."""
    return _is_trivially_dead(pointer_of(op))


def set_operands(op: ir.Operation, operands: Sequence[ir.Value]) -> None:
    """Replace the whole operand list, which may change its length. Segment sizes are the caller's to update."""
    pointers = [unwrap(value._CAPIPtr, b"mlir.ir.Value._CAPIPtr") for value in operands]
    _set_operands(pointer_of(op), len(pointers), (ctypes.c_void_p * len(pointers))(*pointers))


_count_inputs = exported("mlirLLVMFunctionTypeGetNumInputs", ctypes.c_ssize_t, ctypes.c_void_p)
_input_type = exported("mlirLLVMFunctionTypeGetInput", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_ssize_t)
_return_type = exported("mlirLLVMFunctionTypeGetReturnType", ctypes.c_void_p, ctypes.c_void_p)
_TYPE_CAPSULE = b"mlir.ir.Type._CAPIPtr"


def from_llvm_function_type(type_: ir.Type) -> ir.FunctionType:
    """The builtin function type with the fixed parameters and the result of an `!llvm.func`."""
    pointer = unwrap(type_._CAPIPtr, _TYPE_CAPSULE)
    pointers = [*(_input_type(pointer, number) for number in range(_count_inputs(pointer))), _return_type(pointer)]
    *inputs, result = [ir.Type._CAPICreate(wrap(each, _TYPE_CAPSULE, None)) for each in pointers]
    return ir.FunctionType.get(inputs, [] if str(result) == "!llvm.void" else [result], type_.context)


def print_registered_passes() -> None:
    """List MLIR's passes and their options on the process's standard output."""
    exported("_ZN4mlir21printRegisteredPassesEv", None)()
    stream = exported("_ZN4llvm4outsEv", ctypes.c_void_p)()
    exported("_ZN4llvm11raw_ostream14flush_nonemptyEv", None, ctypes.c_void_p)(stream)


# The text is an MlirStringRef: a pointer and a length, which are passed as two arguments would be.
_parse_module = exported("mlirModuleCreateParse", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t)
_MODULE_CAPSULE = b"mlir.ir.Module._CAPIPtr"


def parse_module(data: bytes, context: ir.Context) -> ir.Module | None:
    """Errors go to the Context's handlers. `ir.Module.parse` aborts when the lexer complains and parsing goes on."""
    pointer = _parse_module(unwrap(context._CAPIPtr, b"mlir.ir.Context._CAPIPtr"), data, len(data))
    return ir.Module._CAPICreate(wrap(pointer, _MODULE_CAPSULE, None)) if pointer else None


_insert_argument = exported("mlirBlockInsertArgument", None, ctypes.c_void_p, ctypes.c_ssize_t, *[ctypes.c_void_p] * 2)


def insert_argument(block: ir.Block, position: int, type_: ir.Type) -> None:
    """The bindings can only append one."""
    location = unwrap(block.owner.location._CAPIPtr, b"mlir.ir.Location._CAPIPtr")
    pointer = unwrap(block._CAPIPtr, b"mlir.ir.Block._CAPIPtr")
    _insert_argument(pointer, position, unwrap(type_._CAPIPtr, _TYPE_CAPSULE), location)


def promises(op: ir.Operation, flag: str) -> bool:
    """Whether an integer op of `arith` promises not to wrap: `flag` is "nsw" or "nuw"."""
    return "overflowFlags" in op.attributes and flag in str(op.attributes["overflowFlags"])
