"""The optional packages: how to install them, and which versions serve."""

from __future__ import annotations

import re
from types import ModuleType

from enzyme_mlir.support.errors import MissingPackageError

# As in `pyproject.toml`. pip enforces those bounds only for someone who asks for the extra.
OLDEST = {"jax": "0.10.2", "jaxlib": "0.10.2", "torch": "2.13"}


def how_to_install(extra: str) -> str:
    """A hint. pip knows our name only once we are installed, from a wheel, a URL or a checkout alike."""
    from importlib import metadata  # Slow to import, and only errors need it.

    if any(metadata.distributions(name="enzyme-mlir")):
        return f"install the '{extra}' extra: pip install \"enzyme-mlir[{extra}]\""
    return f"install the '{extra}' extra: pip install \".[{extra}]\" in the source tree"


def check_version(package: ModuleType) -> None:
    """Refuse a package that is too old, before something that it lacks ends in a traceback."""
    name, found = package.__name__, str(getattr(package, "__version__", ""))
    if name in OLDEST and found and _release(found) < _release(OLDEST[name]):
        hint = f'upgrade it with: pip install "{name.removesuffix("lib")}>={OLDEST[name]}"'
        raise MissingPackageError(None, f"this needs {name} {OLDEST[name]} or later, and found {found}", hint=hint)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
