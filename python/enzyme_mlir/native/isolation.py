"""Loads MLIR and LLVM so that they share nothing with another copy in the process, such as torch-mlir's or IREE's.

Left to itself, the dynamic linker mixes two copies, whichever comes first, in four ways:

    What is shared                              What we load has
    the static variables of C++ templates       ordinary symbols for these GNU-unique ones, unified among ours alone
    a library's name, `libnanobind-mlir.so`     other names
    whatever was loaded with RTLD_GLOBAL        its references to itself and to our other libraries already bound
    nanobind's table of types                   another key for it

So we hand the linker an edited image of each library, in a file that lives in memory. Code and constants are most of
a library and need no edit. They are left out of the image, and mapped from the real file once the linker is done.
Only then can the constructors run, so the image has none, and we call them.
"""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import mmap
import os
import sys
import threading
from copy import copy
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType

from enzyme_mlir.native import elf, memory_files
from enzyme_mlir.support.errors import EnzymeError

_WORTH_BORROWING = 1 << 20
_NANOBIND_KEY = b"__nb_internals_"
_MARK = b"em."  # Takes the place of "lib" in a library's name.

_libc = ctypes.PyDLL(None)
_dlsym = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)(("dlsym", _libc))
_Constructor = ctypes.PYFUNCTYPE(None)

_loading = threading.RLock()
_loaded: dict[Path, _Library] = {}
_unique_variables: dict[bytes, int] = {}


@functools.cache
def _folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec and spec.submodule_search_locations, f"'{package}' is a dependency"
    return Path(next(iter(spec.submodule_search_locations)))


def llvm_path() -> Path:
    """The file of LLVM's shared library."""
    return _folder("llvm") / "lib" / "libLLVM.so"


def mlir_path() -> Path:
    """The file of the shared library behind MLIR's bindings."""
    return _folder("mlir") / "_mlir_libs" / "libMLIRPythonCAPI.so"


def llvm_library() -> ctypes.PyDLL:
    """Our own copy of libLLVM, loaded on first use."""
    return _load(llvm_path()).handle


def mlir_library() -> ctypes.PyDLL:
    """The copy that the bindings use."""
    if can_isolate():
        return _load(mlir_path()).handle
    if _are_the_wheels():
        _check_unmixed()
    return ctypes.PyDLL(str(mlir_path()))


def can_isolate() -> bool:
    """False if the bindings were loaded in the ordinary way before this package was, or are not the wheels."""
    return _are_the_wheels() and (mlir_path() in _loaded or "mlir._mlir_libs._mlir" not in sys.modules)


def _are_the_wheels() -> bool:
    """Someone's own build of the bindings is left as it is."""
    return _folder("mlir").parent == _folder("llvm").parent


class Loader(ExtensionFileLoader):
    """For an extension module of the bindings."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        of_image, flags = copy(spec), sys.getdlopenflags()
        of_image.origin = _load(Path(self.path)).handle._name
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_LOCAL)
        try:
            return super().create_module(of_image)
        finally:
            sys.setdlopenflags(flags)


class _Library:
    def __init__(self, handle: ctypes.PyDLL, extent: int) -> None:
        link_map, ask_for_link_map = ctypes.POINTER(ctypes.c_size_t)(), 2
        _libc.dlinfo(ctypes.c_void_p(handle._handle), ask_for_link_map, ctypes.byref(link_map))
        self.handle, self.base = handle, link_map[0]
        self.addresses = range(self.base, self.base + extent)

    def find(self, name: bytes) -> int | None:
        """The address of a symbol that this library defines itself, rather than one of those that it needs."""
        address = _dlsym(self.handle._handle, name)
        return address if address and address in self.addresses else None


def _load(path: Path) -> _Library:
    with _loading:
        if path not in _loaded:
            with path.open("rb") as file:
                _loaded[path] = _load_image_of(_read(path), file.fileno(), path.name)
        return _loaded[path]


def _read(path: Path) -> elf.SharedObject:
    with path.open("rb") as file:
        return elf.SharedObject(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _load_image_of(original: elf.SharedObject, file: int, name: str) -> _Library:
    """Copy the library into memory, edit the copy, load it, map the parts left out, and run its constructors."""
    borrowed = [each for each in original.sections if each.is_constant and each.size >= _WORTH_BORROWING]
    image_file = _copy(file, original, borrowed, name)
    image = elf.SharedObject(mmap.mmap(image_file, 0))

    needed = _rename(image)
    if name.startswith("libnanobind"):
        at = image.data.find(_NANOBIND_KEY)
        image.data[at : at + len(_MARK)] = _MARK
    first_definitions = _bind(image, needed)
    image.replace_entry(elf.INIT, elf.SYMBOLIC, 0)
    image.replace_entry(elf.INIT_ARRAY_SIZE, elf.INIT_ARRAY_SIZE, 0)

    # The linker knows a library by its path. The dots keep that new even if somebody closes and reuses the descriptor.
    path = f"{os.path.realpath('/proc/self/fd')}/{'./' * (1 + len(_loaded))}{image_file}"
    loaded = _Library(ctypes.PyDLL(path, os.RTLD_LOCAL), original.extent)
    _unique_variables.update({name: loaded.base + address for name, address in first_definitions.items()})
    for section in borrowed:
        _map_over(loaded.base, file, section)
    _construct(loaded.base, original)
    return loaded


def _whole_pages(span: range) -> range:
    return range(span.start + -span.start % mmap.PAGESIZE, span.stop - span.stop % mmap.PAGESIZE)


def _copy(file: int, original: elf.SharedObject, borrowed: list[elf.Section], name: str) -> int:
    """A file in memory, with holes for what is borrowed or never mapped."""
    spans = [*original.headers, *(each.span for each in original.sections if each not in borrowed)]
    for section in borrowed:
        pages = _whole_pages(section.span)
        spans += [range(section.span.start, pages.start), range(pages.stop, section.span.stop)]
    image = memory_files.create(name)
    os.ftruncate(image, len(original.data))
    for span in spans:
        os.lseek(image, span.start, os.SEEK_SET)
        while span:
            span = span[os.sendfile(image, file, span.start, len(span)) :]
    return image


def _rename(image: elf.SharedObject) -> list[_Library]:
    """Change the library's own name and those of ours that it needs. Returns these, loaded."""
    names = {at: os.fsdecode(image.string(at)) for at in image.values(elf.NEEDED)}
    paths = [(at, each.with_name(name)) for at, name in names.items() for each in (mlir_path(), llvm_path())]
    ours = {at: _load(path) for at, path in paths if path.exists()}
    for at in (*ours, *image.values(elf.SONAME)):
        image.overwrite_string(at, _MARK)
    return list(ours.values())


def _bind(image: elf.SharedObject, needed: list[_Library]) -> dict[bytes, int]:
    """Bind what our other libraries define. Returns the unique variables that this one is the first to define."""
    for number in image.undefined_symbols():
        name, _ = image.symbol(number)
        if address := next(filter(None, (each.find(name) for each in needed)), None):
            image.bind(number, address)
    first_definitions = {}
    for number in image.unique_variables():
        name, address = image.symbol(number)
        if name in _unique_variables:
            image.bind(number, _unique_variables[name])
        else:
            first_definitions[name] = address
    image.make_unique_symbols_ordinary()
    return first_definitions


def _map_over(base: int, file: int, section: elf.Section) -> None:
    pages, fixed = _whole_pages(section.span), 0x10
    address = base + section.address + pages.start - section.offset
    word, integer = ctypes.c_size_t, ctypes.c_int
    map_ = ctypes.PYFUNCTYPE(word, word, word, integer, integer, integer, word)(("mmap", _libc))
    if map_(address, len(pages), section.protection, mmap.MAP_PRIVATE | fixed, file, pages.start) != address:
        raise ImportError("cannot map the code of MLIR's libraries")


def _construct(base: int, original: elf.SharedObject) -> None:
    addresses = [base + address for address in original.values(elf.INIT)]
    for array, size in zip(original.values(elf.INIT_ARRAY), original.values(elf.INIT_ARRAY_SIZE), strict=True):
        addresses += (ctypes.c_size_t * (size // ctypes.sizeof(ctypes.c_size_t))).from_address(base + array)
    for address in addresses:
        _Constructor(address)()


def _check_unmixed() -> None:
    """Bindings that were loaded in the ordinary way are sound unless another LLVM was there first."""
    originals = {path: _read(path) for path in (llvm_path(), mlir_path())}
    llvm, mlir = (_Library(ctypes.PyDLL(str(path)), each.extent) for path, each in originals.items())
    names = (name for name, _ in map(originals[llvm_path()].symbol, originals[llvm_path()].unique_variables()))
    if not all(llvm.find(name) or mlir.find(name) for name in names if name.startswith(b"_ZN4llvm")):
        raise EnzymeError(
            None,
            "the package 'mlir' has been mixed up with another copy of LLVM, which was loaded before it",
            hint="import enzyme_mlir before mlir, or install enzyme_mlir with pip, which arranges that",
        )
