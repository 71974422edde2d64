"""Whatever a test of this folder has `enzyme-cc` refuse is also read for words that a C programmer would not know."""

import pytest

from enzyme_mlir.cli import cc
from enzyme_mlir.support.errors import EnzymeError
from harness.wording import foreign_words


@pytest.fixture(autouse=True)
def refusals_are_in_the_words_of_c(monkeypatch):
    refusals, compile_ = [], cc._compile

    def noting(*arguments, **options):
        try:
            return compile_(*arguments, **options)
        except EnzymeError as error:
            refusals.extend([str(error)] if error.position else [])
            raise

    monkeypatch.setattr(cc, "_compile", noting)
    yield
    assert not {text: found for text in refusals if (found := foreign_words(text))}
