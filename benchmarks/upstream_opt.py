"""Upstream Enzyme-MLIR as a filter, run by the peers' Python: enzyme ops on stdin, stock MLIR on stdout.

Its wheel has no command of its own, and leaves three of its ops in the output, which are rewritten here.
"""

import itertools
import re
import sys

from enzyme_ad.jax import enzyme_call

# `markReadonly` is its best setting: it reloads instead of taping. Its affine adjoint needs loops that start at 0.
PIPELINE = (
    "inline,lower-affine,canonicalize,cse,enzyme{markReadonly},"
    "canonicalize,remove-unnecessary-enzyme-ops,enzyme-simplify-math,canonicalize,cse"
)


def run(text: str, pipeline: str) -> str:
    return enzyme_call.run_pass_pipeline([], text, pipeline)[1]


def without_enzyme_ops(text: str) -> str:
    names = (f"%fill_zero{number}" for number in itertools.count())

    def fill(match: re.Match[str]) -> str:
        zero, element = next(names), re.search(r"[<x](f\d+|i\d+|index)[>,]", match[2])[1]
        constant = f"{zero} = arith.constant {'0.0' if element.startswith('f') else '0'} : {element}"
        return f"{constant}\nlinalg.fill ins({zero} : {element}) outs({match[1]} : {match[2]})"

    text = re.sub(r"enzyme\.(load|store) ([^\[\n]*\[[^\]]*\]) *\(\[[^\]]*\]\)", r"memref.\1 \2", text)
    text = re.sub(r"enzyme\.fill_zero (%[\w#]+) : (memref<[^ \n]*>)", fill, text)
    return run(text, "convert-enzyme-to-memref,canonicalize") if "enzyme.init" in text else text


if __name__ == "__main__":
    print(without_enzyme_ops(run(sys.stdin.read(), PIPELINE)))
