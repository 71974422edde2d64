"""Files of programs to check. Each starts with `// CASE: name`, and defines `@f`:

// ARGS: [1.5, [1, 2], 4]    one JSON value per argument
// CONST: [1]                float arguments to pass as enzyme_const
// GRAD: [3.0, [0, 1]]       the exact gradient, where differences cannot tell
// OPTIONS: strong_zero
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from harness.derivatives import check

CASES = Path(__file__).parents[1] / "cases"


@dataclass
class Case:
    name: str
    source: str
    arguments: list
    const: list
    exact: list | None
    strong_zero: bool

    def check(self, **options):
        attributes = "strong_zero = true" * self.strong_zero
        return check(self.source, *self.arguments, const=self.const, exact=self.exact, options=attributes, **options)


def cases_in(name):
    cases = []
    for source in re.split(r"^(?=// CASE: )", (CASES / f"{name}.mlir").read_text(), flags=re.M)[1:]:
        header = dict(re.findall(r"^// ([A-Z]+): (.*)$", source, re.M))
        arguments, const, exact = (json.loads(header.get(key, "null")) for key in ("ARGS", "CONST", "GRAD"))
        cases.append(Case(header["CASE"], source, arguments, const or [], exact, "OPTIONS" in header))
    return cases
