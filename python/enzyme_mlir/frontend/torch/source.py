"""Where in the user's Python an op comes from, and how it is refused there."""

from __future__ import annotations

import functools
import itertools
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any

import torch
from mlir import ir

from enzyme_mlir.support.errors import InputError, SourcePosition

_NOT_THE_USERS = tuple(
    os.path.join(folder, "") for folder in (os.path.dirname(torch.__file__), __file__.rsplit(os.sep, 3)[0])
)


@functools.lru_cache(4096)
def _position(code: CodeType, offset: int) -> SourcePosition:
    line, _, column, _ = next(itertools.islice(code.co_positions(), offset // 2, None))
    return SourcePosition(code.co_filename, line or code.co_firstlineno, (column or 0) + 1)


def is_users(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith(_NOT_THE_USERS)


def _innermost(frames: Iterable[FrameType]) -> SourcePosition | None:
    return next((_position(frame.f_code, frame.f_lasti) for frame in filter(is_users, frames)), None)


def users_position() -> SourcePosition | None:
    """The user's expression that is running now."""
    return _innermost(frame for frame, _ in traceback.walk_stack(sys._getframe()))


def is_running(function: Callable[..., Any]) -> bool:
    """Whether a call of this Python function is under way."""
    return any(frame.f_code is function.__code__ for frame, _ in traceback.walk_stack(sys._getframe()))


def users_location() -> ir.Location:
    at = users_position()
    return ir.Location.file(at.file, at.line, at.column) if at else ir.Location.unknown()


def position_of_exception(error: BaseException) -> SourcePosition | None:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return _innermost(reversed(frames)) or users_position()


def refusal(message: str, hint: str | None = None) -> InputError:
    """An error at the user's expression that is running now."""
    return InputError(users_position(), message, hint=hint)
