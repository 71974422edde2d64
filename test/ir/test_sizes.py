"""Sizes and alignments, against what LLVM's data layout for x86-64 gives."""

import pytest
from mlir import ir

from enzyme_mlir.dialect import new_context
from enzyme_mlir.ir.sizes import access_size_of, alignment_of, cell_size_of, members_of, size_of


@pytest.mark.parametrize(
    ("spelling", "size", "alignment", "fits_in_memref"),
    [
        ("i1", 1, 1, True),
        ("i24", 4, 4, True),
        ("f80", 16, 16, True),
        ("index", 8, 8, True),
        ("complex<f32>", 8, 4, True),
        ("vector<f64>", 8, 8, True),
        ("vector<3xf32>", 16, 16, True),
        ("vector<5x3xf32>", 80, 16, True),
        ("memref<?x?xf32>", 56, 8, True),
        ("!llvm.ptr", 8, 8, False),
        ("!llvm.array<3 x i16>", 6, 2, False),
        ("!llvm.struct<(i8, f64, i16)>", 24, 8, False),
        ("!llvm.struct<packed (i8, f64, i16)>", 11, 1, False),
    ],
)
def test_layout(spelling, size, alignment, fits_in_memref):
    with new_context():
        type_ = ir.Type.parse(spelling)
        assert (size_of(type_), alignment_of(type_)) == (size, alignment)
        assert cell_size_of(type_) == (size if fits_in_memref else None)


def test_padding_is_neither_moved_nor_shared():
    with new_context():
        members = members_of(ir.Type.parse("!llvm.struct<(i24, f80, i8)>"))
        assert [(offset, access_size_of(member)) for offset, member in members] == [(0, 3), (16, 10), (32, 1)]
