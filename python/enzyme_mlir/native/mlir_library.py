"""What MLIR's shared library exports and its Python bindings do not wrap.

Some of these are C++ symbols, which is why `pyproject.toml` pins the exact build of the bindings.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_size_t, c_ssize_t, c_void_p
from typing import Any

from mlir import ir

from enzyme_mlir.native.cpython import unwrap, wrap
from enzyme_mlir.native.isolation import mlir_library

_library = mlir_library()

# The bindings pass pointers in capsules of these names.
OPERATION, _VALUE, _TYPE, _BLOCK, _LOCATION, _MODULE, CONTEXT = (
    f"mlir.ir.{name}._CAPIPtr".encode()
    for name in ("Operation", "Value", "Type", "Block", "Location", "Module", "Context")
)


def exported(symbol: str, result: Any, *parameters: Any) -> Any:
    """A function of the library. An `MlirStringRef` is passed as two parameters: a pointer and a length."""
    return ctypes.PYFUNCTYPE(result, *parameters)((symbol, _library))


def pointer_of(op: ir.Operation) -> int:
    """The address of an op. Unlike the op's hash, it stays the same when the op is edited."""
    return unwrap(op._CAPIPtr, OPERATION)


# Each takes `pointer_of(op)`.
is_memory_effect_free = exported("_ZN4mlir18isMemoryEffectFreeEPNS_9OperationE", c_bool, c_void_p)
is_pure = exported("_ZN4mlir6isPureEPNS_9OperationE", c_bool, c_void_p)
is_trivially_dead = exported("_ZN4mlir17isOpTriviallyDeadEPNS_9OperationE", c_bool, c_void_p)

_set_operands = exported("mlirOperationSetOperands", None, c_void_p, c_ssize_t, c_void_p)


def set_operands(op: ir.Operation, operands: Sequence[ir.Value]) -> None:
    """Replace the whole operand list, which may change its length. The caller must update any segment sizes."""
    pointers = [unwrap(value._CAPIPtr, _VALUE) for value in operands]
    _set_operands(pointer_of(op), len(pointers), (c_void_p * len(pointers))(*pointers))


_insert_argument = exported("mlirBlockInsertArgument", None, c_void_p, c_ssize_t, c_void_p, c_void_p)


def insert_argument(block: ir.Block, position: int, type_: ir.Type) -> None:
    """Add a block argument at `position`. The bindings can only append one."""
    location = unwrap(block.owner.location._CAPIPtr, _LOCATION)
    _insert_argument(unwrap(block._CAPIPtr, _BLOCK), position, unwrap(type_._CAPIPtr, _TYPE), location)


_count_inputs = exported("mlirLLVMFunctionTypeGetNumInputs", c_ssize_t, c_void_p)
_input_type = exported("mlirLLVMFunctionTypeGetInput", c_void_p, c_void_p, c_ssize_t)
_return_type = exported("mlirLLVMFunctionTypeGetReturnType", c_void_p, c_void_p)


def from_llvm_function_type(type_: ir.Type) -> ir.FunctionType:
    """The builtin function type with the fixed parameters and the result of an `!llvm.func`."""
    pointer = unwrap(type_._CAPIPtr, _TYPE)
    pointers = [*(_input_type(pointer, number) for number in range(_count_inputs(pointer))), _return_type(pointer)]
    *inputs, result = [ir.Type._CAPICreate(wrap(each, _TYPE, None)) for each in pointers]
    return ir.FunctionType.get(inputs, [] if str(result) == "!llvm.void" else [result], type_.context)


_parse_module = exported("mlirModuleCreateParse", c_void_p, c_void_p, c_char_p, c_size_t)


def parse_module(data: bytes, context: ir.Context) -> ir.Module | None:
    """Errors go to the Context's handlers. `ir.Module.parse` aborts when the lexer complains and parsing goes on."""
    pointer = _parse_module(unwrap(context._CAPIPtr, CONTEXT), data, len(data))
    return ir.Module._CAPICreate(wrap(pointer, _MODULE, None)) if pointer else None


def print_registered_passes() -> None:
    """List MLIR's passes and their options on the process's standard output."""
    exported("_ZN4mlir21printRegisteredPassesEv", None)()
    stream = exported("_ZN4llvm4outsEv", c_void_p)()
    exported("_ZN4llvm11raw_ostream14flush_nonemptyEv", None, c_void_p)(stream)
