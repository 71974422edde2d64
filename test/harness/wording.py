"""The words that no message for a C or C++ programmer may hold."""

import re

_FOREIGN = re.compile(
    r"(?<![\w/.-])(?:llvm|arith|math|scf|cf|affine|func|vector|linalg|builtin|ub|enzyme)\.[a-z_]{2,}\b(?<!\.cpp)"
    r"|\b(?:memref|tensor|MLIR|LLVM|op|f16|f32|f64|i1|i8|i32|i64)\b(?![\w./-])"
    r"|\b_Z\w+|\.raised|argument (?:#\d+|0)\b"
)


def foreign_words(printed):
    """Names of ops, types and attributes, mangled names, and arguments that are counted from 0."""
    return _FOREIGN.findall(re.sub(r"(?m)^\S+:\d+:\d+: ", "", printed))
