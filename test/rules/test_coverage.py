"""Every op of every supported dialect is accounted for, and the manual says how."""

import runpy
from pathlib import Path

import pytest

from enzyme_mlir.interfaces.registry import MODELS, Model

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "list-ops"))


@pytest.mark.parametrize("dialect", TOOL["DIALECTS"].split())
def test_every_op_has_a_rule_or_a_stated_reason(dialect):
    names = TOOL["ops_of"](dialect)
    assert names
    for reverse in (False, True):
        assert not [name for name in names if not TOOL["support"](MODELS.get(name, Model()), reverse=reverse)]
    assert {name for name in MODELS if name.startswith(f"{dialect}.")} <= set(names), "a rule for no op"


def test_the_table_of_ops_is_current():
    assert TOOL["PAGE"].read_text() == TOOL["page"](), "run tools/list-ops"
