"""Another copy of LLVM or MLIR in the process changes nothing, in it or in us, whichever is loaded first."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import enzyme_mlir

START_UP = f"import site; site.addpackage({str(Path(enzyme_mlir.__file__).parents[1])!r}, 'enzyme_mlir.pth', set())"

OURS = '''
import enzyme_mlir as em
program = em.parse("""func.func @f(%x: f64) -> f64 {
  %k = arith.constant 1.5 : f64
  %y = math.log2 %x : f64
  %z = arith.mulf %y, %k : f64
  return %z : f64
}""")
assert program.function("f")(8.0) == 4.5
'''

# It has what packages such as torch-mlir and IREE have: two of LLVM's unique symbols, with other contents; the name
# of a library of ours; and functions of the same names as ours.
IMPOSTOR = """
inline char semantics[64] asm("_ZN4llvm11APFloatBase13semIEEEdoubleE") = "theirs";
inline char names[1 << 16] asm("_ZN4llvm5RTLIB19RuntimeLibcallsInfo34RuntimeLibcallImplNameTableStorageE") = "theirs";
extern "C" {
int intact() { return semantics[0] == 't' && names[0] == 't'; }
void mlirContextCreateWithThreading() { __builtin_trap(); }
void opens_buffer() asm("_ZN4llvm12MemoryBuffer12getMemBufferENS_9StringRefES1_b");
void opens_buffer() { __builtin_trap(); }
}
"""
USER = 'extern "C" int intact(); extern "C" int works() { return intact(); }'


def run(*steps: str, options: tuple[str, ...] = ()) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "ENZYME_MLIR_CACHE": ""}
    command = [sys.executable, *options, "-c", "\n".join(steps)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def check(*steps: str) -> None:
    done = run(*steps)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture(scope="module")
def theirs(tmp_path_factory: pytest.TempPathFactory) -> str:
    folder = tmp_path_factory.mktemp("theirs")
    for text, name, libraries in (
        (IMPOSTOR, "libnanobind-mlir.so", []),
        (USER, "user.so", ["-L.", "-lnanobind-mlir"]),
    ):
        command = ["c++", "-std=c++17", "-shared", "-fPIC", "-xc++", "-", "-o", name, "-Wl,-rpath,$ORIGIN", *libraries]
        subprocess.run([*command, f"-Wl,-soname,{name}"], input=text, text=True, cwd=folder, check=True)
    return f"import ctypes; assert ctypes.CDLL({str(folder / 'user.so')!r}, ctypes.RTLD_GLOBAL).works()"


def test_theirs_first(theirs: str) -> None:
    check(theirs, OURS)


def test_ours_first(theirs: str) -> None:
    check("import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)", OURS, theirs, OURS)


def test_the_bindings_imported_before_us(theirs: str) -> None:
    check(START_UP, theirs, "from mlir import ir", OURS)


def test_a_second_copy_of_the_same_bindings() -> None:
    """Only here is the version of nanobind the same, which makes it share its table of types."""
    second = """
import importlib.machinery, importlib.util, mlir._mlir_libs as ours
folder = ours.__path__[0]
spec = importlib.machinery.PathFinder.find_spec("_mlir", [folder])
theirs = importlib.util.module_from_spec(spec)
spec.loader.exec_module(theirs)
assert theirs.ir.Module is not ours._mlir.ir.Module
"""
    check(OURS, second, OURS)


def test_bindings_that_were_mixed_up_before_we_came_compile_nothing(tmp_path: Path) -> None:
    """Without the file that Python reads as it starts, we come too late."""
    text = 'inline char id asm("_ZN4llvm13AllAnalysesOnINS_6ModuleEE6SetKeyE"); char *use() { return &id; }'
    command = ["c++", "-std=c++17", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "theirs.so"]
    subprocess.run(command, input=text, text=True, check=True)
    path, theirs = f"import sys; sys.path[:] = {sys.path!r}", f"import ctypes; ctypes.CDLL('{tmp_path}/theirs.so')"
    assert run(path, "import mlir.ir", OURS, options=("-S",)).returncode == 0
    assert "mixed up with another copy of LLVM" in run(path, theirs, "import mlir.ir", OURS, options=("-S",)).stderr


def test_a_python_without_memfd_create():
    """conda's is built for a C library that lacks it."""
    check("import os; vars(os).pop('memfd_create', None)", OURS)
