"""Settings for the whole suite."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache. A test that patches the compiler must set this variable to ""."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENZYME_MLIR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def own_rules():
    """What a test registers, rules and dialects, is forgotten after it. Gives `enzyme_mlir.extend`."""
    from enzyme_mlir.api.customisation import load_rules, snapshot

    load_rules()
    from enzyme_mlir import extend
    from enzyme_mlir.dialect.registration import _added_dialects
    from enzyme_mlir.interfaces.registry import MODELS
    from enzyme_mlir.rules.families import ELEMENTWISE

    tables, dialects = [(MODELS, snapshot()), (ELEMENTWISE, dict(ELEMENTWISE))], list(_added_dialects)
    yield extend
    _added_dialects[:] = dialects
    for table, entries in tables:
        table.clear()
        table.update(entries)
