"""Damaged copies of a file that holds every op: each is refused at a place in it, or prints as text that reads back.

ENZYME_MLIR_MUTATIONS sets how many are tried.
"""

import os
import random
import re
from pathlib import Path

from enzyme_mlir import dialect
from enzyme_mlir.dialect.printer import print_module
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.dialect.table import OPS
from enzyme_mlir.support.errors import InputError

ORIGINAL = Path(__file__).with_name("round_trip.mlir").read_text()
COUNT = int(os.environ.get("ENZYME_MLIR_MUTATIONS", 400))
ODDITIES = [*'"\\<>()[]{},:=%@#!^\0\r\né', "//", "->", "-1", "0", "9" * 30, "loc(unknown)", '"\\FF"', "unit", "[]"]


def family(token: str) -> str:
    return "op" if token.strip('"') in OPS else token[:7] if token.startswith("enzyme_") else token[0]


def mutate(tokens: list[str], chance: random.Random) -> str:
    tokens = list(tokens)
    for _ in range(chance.choice((1, 1, 2, 3))):
        at = chance.randrange(len(tokens))
        match chance.randrange(7):
            case 0:
                del tokens[at : at + chance.choice((1, 2, 3, 4, 6))]
            case 1:
                tokens.insert(at, chance.choice(ODDITIES))
            case 2:
                tokens[at] = chance.choice(ODDITIES)
            case 3:
                tokens[at:at] = tokens[at : at + chance.randrange(1, 12)]
            case 4:
                tokens[at] = chance.choice(tokens)
            case _:  # A token of the same family often gets past the parser, to the verifier.
                tokens[at] = chance.choice([token for token in tokens if family(token) == family(tokens[at])])
    return "".join(tokens if chance.random() > 0.03 else tokens[: chance.randrange(len(tokens))])


def test_the_original_holds_every_op() -> None:
    assert set(OPS) <= set(re.findall(r"[\w.]+", ORIGINAL))


def test_mutations() -> None:
    context, chance = dialect.new_context(), random.Random(2)
    module = read(ORIGINAL, "in.mlir", context)
    forms = [print_module(module.operation), print_module(module.operation, generic=True)]
    sources = [re.findall(r"(?:[%@#!^]?[\w.]+|->|\S)\s*", form) for form in forms]
    accepted = 0
    for _ in range(COUNT):
        text = mutate(chance.choice(sources), chance)
        try:
            module = read(text, "in.mlir", context)
        except InputError as error:
            assert error.position is not None and error.position.file == "in.mlir", text
            assert 1 <= error.position.line <= text.count("\n") + 1, text
            continue
        printed = print_module(module.operation)
        module = read(printed, "out.mlir", context)
        assert print_module(module.operation) == printed, text
        accepted += 1
    assert 0 < accepted < COUNT / 2
