"""The tests of this folder run on the mock driver, or with `ENZYME_MLIR_TEST_GPU=1` on a real one."""

import gc
import os

import pytest

from harness.mock_driver import mock_driver

IS_REAL = bool(os.environ.get("ENZYME_MLIR_TEST_GPU"))


@pytest.fixture(scope="session", autouse=True)
def driver():
    return None if IS_REAL else mock_driver()


@pytest.fixture
def mock(driver):
    """For a test that asks the mock what it has seen."""
    if driver is None:
        pytest.skip("only the mock driver can tell")
    gc.collect()
    return driver
