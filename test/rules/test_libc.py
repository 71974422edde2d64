"""The table of library functions agrees with the registry, with our C sources and with the libraries themselves."""

import ctypes

import pytest

import enzyme_mlir as em
from enzyme_mlir import libc, rules  # noqa: F401
from enzyme_mlir.frontend.clang.driver.toolchain import RUNTIME_DIRECTORY
from enzyme_mlir.interfaces.registry import MODELS
from enzyme_mlir.libc.callees import _LINES


def given(field):
    return {fields[field] for _, fields in _LINES if field in fields}


def test_every_model_is_registered_and_every_libc_model_is_used():
    assert given("model") <= set(MODELS)
    assert {name for name in MODELS if name.startswith("libc:")} - given("model") == {"libc:unknown"}


def test_every_definition_has_its_file():
    assert all((RUNTIME_DIRECTORY / file).is_file() for file in given("defined_in") | given("amended_in"))


def test_every_deallocator_frees_the_block():
    for allocator in given("allocator"):
        assert libc.lookup(allocator.deallocator).frees == allocator.passed_back.index(-1)


def test_every_math_function_exists_in_three_precisions():
    library = ctypes.CDLL("libm.so.6")
    for name, function in libc.MATH.items():
        for symbol in (name, f"{name}f", f"{name}l"):
            assert hasattr(library, symbol) or name == "rsqrt"  # CUDA has it, and so has C23, but glibc only lately.
            assert libc.lookup(symbol).math is function


@pytest.mark.parametrize(("variant", "plain"), [("__isoc99_sscanf", "sscanf"), ("fread_unlocked", "fread")])
def test_a_variant_is_like_its_function(variant, plain):
    assert libc.lookup(variant) == libc.lookup(plain) != libc.Callee()


def test_lines_add_up_and_the_first_wins():
    rank, send = libc.lookup("MPI_Comm_rank"), libc.lookup("send")
    assert (rank.model, libc.lookup("MPI_Comm_dup").model) == ("libc:inactive", "libc:mpi_other")
    assert send.text.raw == 1
    assert not send.is_known
    assert libc.lookup("sending") == libc.Callee()


@pytest.mark.parametrize(
    ("name", "operands"), [("send", "%x"), ("write", "%x, %x"), ("remove", "%x"), ("time", "%x"), ("read", "%x, %x")]
)
def test_a_namesake_that_takes_floats_is_not_taken_for_inactive(name, operands):
    types = operands.replace("%x", "f64")
    program = em.parse(f"""
      llvm.func @{name}({types}) -> f64
      func.func @f(%x: f64) -> f64 {{
        %y = llvm.call @{name}({operands}) : ({types}) -> f64
        return %y : f64
      }}""")
    with pytest.raises(em.DifferentiationError, match=f"'{name}' has no body"):
        program.grad("f")(3.0)


def test_a_func_call_has_the_model_of_the_library_function():
    """Were `drand48` unknown, it might read the global and hand its value back."""
    program = em.parse("""
      memref.global @kept : memref<f64> = dense<0.0>
      func.func private @drand48() -> f64
      func.func private @jn(i32, f64) -> f64
      func.func @f(%x: f64, %n: i32) -> f64 {
        %kept = memref.get_global @kept : memref<f64>
        %y = call @jn(%n, %x) : (i32, f64) -> f64
        memref.store %y, %kept[] : memref<f64>
        %noise = call @drand48() : () -> f64
        %again = memref.load %kept[] : memref<f64>
        %sum = arith.addf %again, %noise : f64
        return %sum : f64
      }""")
    assert program.grad("f")(0.0, 1) == 0.5


@pytest.mark.parametrize(("name", "file"), [("__fgets_chk", 3), ("__fread_chk", 4), ("__fread_unlocked_chk", 4)])
def test_a_fortified_function_takes_the_size_of_its_buffer_before_the_file(name, file):
    assert libc.lookup(name).text.medium == file
