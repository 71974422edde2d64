"""The `enzyme` and `impulse` dialects. They are defined through IRDL, so their syntax and their verifier are ours.

Definition:

    table          every op: its operands, results, attributes and syntax
    algebra        the shapes that the ops of linear algebra take and give
    types          slots, stacks, and the types of derivatives
    activity       what a request says of each argument and result
    requests       a request as plain data, and its calling convention
    registration   loading the dialects into a Context
    segments       operand lists of mixed types
    ops            builders
    plain          our memory ops as plainer ones

Checking:

    verifier       the checks of each op
    signatures     those that compare an op with the function that it names
    attributes     the check of our marks on other ops

Text:

    reader         any of Enzyme's syntaxes to a verified module
    printer        a module to the newest syntax
    scanner        tokens, brackets, and rewriting that keeps source positions
    op_text        an op as pieces of text, and its generic form
    syntax         the words of the custom forms
    limits         refusing text that is too large or too deep for MLIR
    crashes        refusing input on which MLIR would crash
"""

from enzyme_mlir.dialect.registration import add_dialect, new_context, register

__all__ = ["add_dialect", "new_context", "register"]
