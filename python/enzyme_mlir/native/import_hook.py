"""Has Python load the extension modules of the package `mlir` through `isolation.py`.

That must be in place before `mlir` is imported. In case the user does that first, the installed file
`enzyme_mlir.pth` imports this package just before.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("mlir._mlir_libs."):
            return None
        from enzyme_mlir.native import isolation

        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, ExtensionFileLoader) and isolation.can_isolate():
            spec.loader = isolation.Loader(name, spec.loader.path)
        return spec


def install() -> None:
    """Put our finder ahead of Python's own."""
    sys.meta_path.insert(0, _Finder)


@contextmanager
def hidden(package: str) -> Iterator[None]:
    """Meanwhile the package seems not to be installed, unless it has been loaded already."""
    if package in sys.modules:
        yield
        return
    sys.modules[package] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[package]
