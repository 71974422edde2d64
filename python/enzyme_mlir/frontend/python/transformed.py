"""What `em.jit`, `em.grad` and the others return, as far as a translation needs to know."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class Transformed:
    """A record of a function, which may be such a record too, and of what was asked for. The API makes it callable."""

    function: Any
    transformation: str
    """The name in the API: `jit`, `grad`, `value_and_grad`, `jvp`, `vjp`, `jacobian`, `hessian`, `hvp` or `batch`."""
    options: Mapping[str, Any]
    """Only those that were given. `wrt` and `out` are positions or names: one, or a tuple."""
