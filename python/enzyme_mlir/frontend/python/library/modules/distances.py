"""`scipy.spatial.distance`."""

from __future__ import annotations

from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import check_option, pick
from enzyme_mlir.frontend.python.values.arrays import Array, as_array
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.integers import ensure
from enzyme_mlir.frontend.python.values.scalars import FLOAT, require


def _length(gaps: Array) -> Array:
    """That of a point from itself has a derivative of zero."""
    squares = np.sum(gaps**2, -1)
    return pick(squares == 0, 0, np.sqrt(pick(squares == 0, 1, squares)))


_METRICS = {
    "euclidean": _length,
    "sqeuclidean": lambda gaps: np.sum(gaps**2, -1),
    "cityblock": lambda gaps: np.sum(abs(gaps), -1),
}


def _points(given: Any) -> Array:
    require((points := as_array(given, FLOAT)).ndim == 2, ValueError, "the points must be the rows of a matrix")
    return points


@defines("scipy.spatial.distance.cdist")
def cdist(XA: Any, XB: Any, metric: str = "euclidean") -> Array:
    check_option("metric", metric, *_METRICS)
    XA, XB = _points(XA), _points(XB)
    ensure(XA.shape[1] == XB.shape[1], ValueError, "XA and XB must have the same number of columns")
    return _METRICS[metric](XA[:, None] - XB)


@defines("scipy.spatial.distance.pdist")
def pdist(X: Any, metric: str = "euclidean") -> Array:
    check_option("metric", metric, *_METRICS)
    first, second = DEFINITIONS[np.triu_indices]((X := _points(X)).shape[0], 1)
    return _METRICS[metric](X[first] - X[second])
