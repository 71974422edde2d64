"""Restating what the compiler's core says of MLIR, for someone who wrote C or C++.

Four tables do it. `_ERRORS` gives a message other words and another hint, and `_PHRASES` restates reasons and remedies.
`_THINGS` says what an op is in the source, and `_TYPES` what a type is. An op that has no line is "this operation", so
a new message cannot let an op's name through.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from enzyme_mlir.frontend.clang.driver.toolchain import ToolError
from enzyme_mlir.frontend.clang.wording.names import source_name, static_local
from enzyme_mlir.frontend.flang.names import is_fortran
from enzyme_mlir.frontend.flang.wording import in_fortran_words
from enzyme_mlir.support.errors import EnzymeError, InputError, Note, SourcePosition

_INACTIVE = "declare it __attribute__((enzyme_inactive))"
_NO_CHECKPOINTS = "remove the call of __enzyme_set_checkpointing"
_NO_WIDTH = "call it once for each direction, without enzyme_width"
_RULES = "(__enzyme_register_gradient, __enzyme_register_derivative)"

_ERRORS = {
    r"'__cxa_\w+' is inactive, but the memory .*|the global 'enzyme\.catch_objects' needs .*": (
        "an exception holds active data",
        "keep that value in a variable that is declared before the try",
    ),
    r"no derivative rule for 'llvm\.(insert|extract)value'": (
        "cannot differentiate this call, which passes active data in a struct",
        f"compile the function's source with this compiler too, or register a rule for it {_RULES}",
    ),
    r"cannot differentiate this call: '(_ZN?K?St|pthread_|thrd_|__kmpc_|GOMP_)\w+' has no body.*": (
        r"\g<0>",
        f"the system's library has no source to differentiate: make the call outside the derivative, or in a function"
        f" of your own that has a rule {_RULES}",
    ),
    r"cannot differentiate a computed goto": (r"\g<0>", "use a switch"),
    r"cannot differentiate '\w+', which returns twice": (
        r"\g<0>",
        "call it outside the derivative, or use try and catch",
    ),
}

_PHRASES = {
    r"register a rule for this op, stop the derivative with enzyme\.ignore_derivatives, or pass that argument as"
    r" enzyme_const": "compute the value in floating point, put this in a function with a rule of its own"
    f" {_RULES}, or make it a constant with"
    " __enzyme_ignore_derivatives",
    r"give ('[^']+') a body or a custom rule, or mark it inactive": r"compile the source of \1 with this compiler too,"
    rf" register a rule for it {_RULES}, or {_INACTIVE}",
    r"define it in this module": "compile its source with this compiler too",
    r"this struct comes from or goes to a function without a body, or a region": "the struct comes from or goes to a"
    " function that has no body",
    r", unless it casts a reference": "",
    r"'enzyme\.jacobian' runs": "a Jacobian or a Hessian runs",
    r"'enzyme\.jacobian' (?=needs|works)": "a Jacobian or a Hessian ",
    r"make the change outside it, or use enzyme\.fwddiff or enzyme\.autodiff with a width": "move the write to the"
    " global or the array out of the function, or use jvp, vjp or hvp, which run it once",
    r"use enzyme\.fwddiff or enzyme\.autodiff with a width": "use jvp or vjp",
    r"'enzyme\.(autodiff|fwddiff|jacobian)' asks": "this call asks",
    r"remove the loop's checkpointing attributes": _NO_CHECKPOINTS,
    r"use a memref\.global": "keep that state in a local array",
    r"use a ranked, strided memref": "give its size with __enzyme_ptr_size_hint(pointer, bytes, 0) before the loop",
    r"use memref\.subview": "index the array itself",
    r"mark an scf\.for, an affine\.for or an scf\.while": "put __enzyme_set_checkpointing in the body of a loop",
    r"use the branches of 'cf', and end .*": "write it with if, switch, loops and plain goto",
    r"lower it to MLIR's stock dialects first.*|lower that type to builtin.*": "move it into a function of its own,"
    f" and {_INACTIVE} or register a rule for it",
    r": there is no lowering from it to LLVM": " in a derivative",
    r"cannot be lowered to stock MLIR here": "cannot be compiled here",
    r"leave the memref\.dealloc to its caller": "leave the call of free to its caller",
    r"is not a memref": "is not a pointer",
    r" in C or llvm\.readnone in MLIR": "",
    r"make one request for each lane|use a number, a ranked tensor.*|return a new contiguous buffer.*": _NO_WIDTH,
    r"'width'": "enzyme_width",
    r"an LLVM struct": "a struct",
    r"\b(this|one|the) op\b": r"\1 operation",
}

_THINGS = {
    r"(llvm|memref|affine)\.load": "read",
    r"(llvm|memref|affine)\.store": "store",
    r"(llvm|func)\.(call|invoke)": "call",
    r"(llvm|func)\.func": "function",
    r"(llvm|func)\.return": "return",
    r"(scf|affine)\.(for|while|parallel)": "loop",
    r"(scf|affine)\.(if|index_switch)|(cf|llvm)\.(\w*br|switch)|arith\.select": "branch",
    r"(llvm|memref)\.alloca": "local variable",
    r"memref\.alloc": "allocation",
    r"llvm\.intr\.mem(cpy|move)|memref\.copy": "copy of memory",
    r"llvm\.intr\.memset": "memset",
    r"(llvm|arith|vector)\.bitcast": "reinterpretation of bits",
    r"llvm\.ptrtoint": "cast of a pointer to an integer",
    r"llvm\.inttoptr": "cast of an integer to a pointer",
    r"llvm\.(insert|extract)value": "use of a struct",
    r"llvm\.(atomicrmw|cmpxchg)": "atomic operation",
    r"llvm\.inline_asm": "inline assembly",
    r"llvm\.(va_arg|intr\.va\w+)": "use of a va_list",
    r"llvm\.(call_intrinsic|intr\.[\w.]+)": "built-in function",
    r"llvm\.\w+(element|vector)|vector\.\w+": "vector operation",
    r"arith\.add[fi]": "addition",
    r"arith\.sub[fi]": "subtraction",
    r"arith\.mul[fi]": "multiplication",
    r"arith\.div\w+": "division",
    r"arith\.rem\w+": "remainder",
    r"arith\.(sh\w+|andi|x?ori)": "operation on bits",
    r"arith\.cmp[fi]": "comparison",
    r"arith\.(\w+to\w+|ext\w+|trunc\w+)": "conversion",
    r"arith\.(max|min)\w+": r"call of f\1",
    r"math\.(abs)f": r"call of f\1",
    r"math\.(?:f?(pow)[fi]|(\w+))": r"call of \1\2",
    r"enzyme\.ignore_derivatives": "call of __enzyme_ignore_derivatives",
    r".*": "operation",
}

_TYPES = {
    r"(memref|tensor)<(?:[?\d]+x)*(\w+)[^<>]*(<[^<>]*>)?>": r"array of \2",
    r"!llvm\.ptr": "pointer",
    r"!llvm\.(struct|array)<\S*(, \S*)*>": r"\1",
    r"vector<(\d+)x(\w+)>": r"vector of \1 \2",
    r"f16": "_Float16",
    r"f32": "float",
    r"f64": "double",
    r"f80": "long double",
    r"f128": "__float128",
    r"i1": "bool",
    r"i(8|16|32|64)": r"int\1_t",
}

_DIALECTS = "llvm|arith|math|scf|cf|affine|memref|func|vector|tensor|linalg|complex|enzyme|builtin|ub"
_OP = re.compile(rf"(?:this )?'((?:{_DIALECTS})\.[\w.]+)'")
_QUOTED = re.compile(r"(?<!\w)('[^'\n]*')")


def in_c_words(text: str, arguments: Sequence[str] = ()) -> str:
    """Restate one message. The Python API counts arguments from 0, so for its messages give their names."""
    for error, (restated, _) in _ERRORS.items():
        text = re.sub(error, restated, text)
    for phrase, restated in _PHRASES.items():
        text = re.sub(phrase, restated, text)
    text = re.sub(r"(the )?global '([^']+)'", _variable, text)
    text = _OP.sub(lambda op: f"this {_thing(op[1])}", text)
    text = re.sub(r"(?<=[\w ])#(\d+)\b", lambda number: str(int(number[1]) + 1), _name_arguments(text, arguments))
    return "".join(_quoted(part) if index % 2 else _types(part) for index, part in enumerate(_QUOTED.split(text)))


def in_words_at(position: SourcePosition | None, text: str, arguments: Sequence[str] = ()) -> str:
    """Restate one message for the language of the source that it is about."""
    text = in_c_words(text, arguments)
    return in_fortran_words(text) if position and is_fortran(position.file) else text


def _thing(op: str) -> str:
    return next(found.expand(thing) for pattern, thing in _THINGS.items() if (found := re.fullmatch(pattern, op)))


def _variable(mention: re.Match[str]) -> str:
    local = static_local(mention[2])
    return f"{mention[1] or ''}static variable '{local[1]}' of '{local[0]}'" if local else mention[0]


def _quoted(name: str) -> str:
    is_symbol = name.startswith(("'_Z", "'_Q")) or re.search(r"\.(raised|in_c|flat\.\d+)'$", name)
    return f"'{source_name(name[1:-1])}'" if is_symbol else name


def _types(text: str) -> str:
    for type_, spelling in _TYPES.items():
        text = re.sub(rf"(?<![\w./-]){type_}(?![\w/])", spelling, text)
    return text


def _name_arguments(text: str, names: Sequence[str]) -> str:
    def name(mention: re.Match[str]) -> str:
        return f"argument '{names[int(mention[1])]}'" if int(mention[1]) < len(names) else mention[0]

    return re.sub(r"argument (\d+)( \([\w.]+\))?", name, text)


@contextmanager
def errors_in_c_words(arguments: Sequence[str] = ()) -> Iterator[None]:
    """Restate the error that the body raises, unless it is clang's or about the command line. See `in_c_words`."""
    try:
        yield
    except EnzymeError as error:
        if not isinstance(error, ToolError) and (error.position or not isinstance(error, InputError)):
            _restate(error, arguments)
        raise


def _restate(error: EnzymeError, arguments: Sequence[str]) -> None:
    if error.innermost not in (None, error.position):
        error.notes.append(Note("the cause is here, in the library", error.innermost))
        error.innermost = None
    error.hint = next(
        (hint for pattern, (_, hint) in _ERRORS.items() if re.fullmatch(pattern, error.message)), error.hint
    )
    restated = functools.partial(in_words_at, error.position, arguments=arguments)
    error.message = restated(error.message)
    error.notes = [Note(restated(note.message), note.position) for note in error.notes]
    error.hint = error.hint and restated(error.hint)
    error.args = (error.message,)
