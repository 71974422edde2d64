"""Settings for the whole suite."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache. A test that patches the compiler must set this variable to ""."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENZYME_MLIR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
