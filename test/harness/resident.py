"""How much memory the C library has handed out."""

import ctypes

_FIELDS = ("arena", "ordblks", "smblks", "hblks", "hblkhd", "usmblks", "fsmblks", "uordblks", "fordblks", "keepcost")


class _Statistics(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in _FIELDS)


def bytes_in_use() -> int:
    statistics = ctypes.CFUNCTYPE(_Statistics)(("mallinfo2", ctypes.CDLL(None)))()
    return statistics.uordblks + statistics.hblkhd
