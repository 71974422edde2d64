"""Which options of `enzyme-fc` are for whom. Flang is the front end, and clang generates the code and links."""

from __future__ import annotations

import re

_OF_BOTH = "PI[CE]|pi[ce]|openmp$|syntax-only|omit-frame|unroll|(slp-)?vectorize|fast-math|fp-contract|use-ld|veclib"

ONLY_FOR_FLANG = re.compile(
    rf"-(J.*|module-.*|mmlir|Xflang|(no)?cpp|std=f.*|W(?![lap],).*|pedantic|\w+-libflangrt|f(?!(no-)?({_OF_BOTH})).*)"
)
ONLY_FOR_CLANG = re.compile(r"-(f(no-)?lto.*|fuse-ld.*|emit-llvm|[lL].*|Wl,.*|Xlinker|shared|static|rdynamic|v)")
TAKE_VALUES = ("-J", "-module-dir", "-module-suffix", "-fintrinsic-modules-path", "-Xflang", "-mmlir")
