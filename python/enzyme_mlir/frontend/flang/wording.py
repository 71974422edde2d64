"""Messages in the words of Fortran. They have been put in those of C first, and this changes what differs."""

from __future__ import annotations

import re

_RULES = r"register a rule for it \([^)]*\)"

_PHRASES = {
    r"cannot differentiate this call: '_FortranAio(\w+)' has no body, and may touch active data": "cannot"
    " differentiate this input or output of a namelist or a derived type, which may touch active data",
    r"cannot differentiate this call: '_FortranA(Transfer|Reduce|Bessel)\w*' has no body, and may touch active data": (
        lambda found: f"cannot differentiate this use of {found[1].upper()} on active data"
    ),
    r"cannot differentiate this call: '_FortranA\w+' has no body, and may touch active data": "cannot differentiate"
    " this statement: it may touch active data of class(*), of assumed rank, of a kind other than 4 and 8, or of a"
    " type that has a final procedure for arrays or was not compiled by enzyme-fc",
    r"compile the source of '_FortranA\w+' with this compiler too.*": "write it as a loop over the numbers, or move it"
    " out of the procedure that is differentiated",
    rf", {_RULES}, or declare it __attribute__\(\(enzyme_inactive\)\)": ", or call it outside the derivative",
    r", put this in a function with a rule of its own \([^)]*\)": "",
    r"use its own type, or .*__enzyme_double.*": "give the data its own type, without TRANSFER or EQUIVALENCE",
    r"'(\w+[^_])_'": r"'\1'",
    r"(the )?global '__BLNK__'": "the blank common block",
    r"(the )?(global|static variable) '": r"\1variable '",
    r"through a global\b": "through a module variable or a common block",
    r"enzyme-cc": "enzyme-fc",
    r"\b__enzyme_": "enzyme_",
    r"call of f(abs|max|min)": r"call of \1",
    r"call of pow": "power",
    r"\b(the|this|a|differentiated) function\b": r"\1 procedure",
    r"\blong double\b": "real(10)",
    r"\b__float128\b": "real(16)",
    r"\bdouble\b": "real(8)",
    r"\bfloat(s?)\b": r"real\1",
    r"\bint(8|16|32|64)_t\b": lambda found: f"integer({int(found[1]) // 8})",
    r"\bstruct\b": "derived type",
    r"\bmemset\b": "assignment",
}


def in_fortran_words(text: str) -> str:
    """Restate one message that is in the words of C."""
    for phrase, restated in _PHRASES.items():
        text = re.sub(phrase, restated, text)  # type: ignore[call-overload]
    return text
