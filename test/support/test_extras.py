"""An optional package that is missing or too old is an error that says what to install."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path
from types import ModuleType

import pytest

import enzyme_mlir as em
from enzyme_mlir.support import extras

STABLEHLO = "func.func @main(%x: tensor<f64>) -> tensor<f64> { stablehlo.return %x : tensor<f64> }"


def package(name, version):
    module = ModuleType(name)
    module.__version__ = version
    return module


def test_the_oldest_versions_are_those_of_the_extras():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for name, version in extras.OLDEST.items():
        extra = name.removesuffix("lib")
        assert project["optional-dependencies"][extra] == [f"{extra}>={version}"]


@pytest.mark.parametrize(
    ("name", "version", "use", "upgrade"),
    [
        ("torch", "2.3.1+cpu", lambda: em.from_torch(abs), "torch>="),
        ("torch", "2.9.0", lambda: em.to_torch(lambda x: x), "torch>="),
        ("jax", "0.4.35", lambda: em.from_jax(abs), "jax>="),
        ("jaxlib", "0.10.1", lambda: em.parse(STABLEHLO), "jax>="),
    ],
)
def test_an_old_package_is_refused(name, version, use, upgrade, monkeypatch):
    monkeypatch.setitem(sys.modules, name, package(name, version))
    with pytest.raises(em.MissingPackageError, match=f"needs {name} .* or later") as caught:
        use()
    assert version in caught.value.message and upgrade in caught.value.hint


@pytest.mark.parametrize("version", ["2.13.0+cpu", "2.13.0a0+git12ab", "2.100.0", "3.0.0.dev20270101"])
def test_a_later_package_serves(version):
    assert extras.check_version(package("torch", version)) is None


def test_the_hint_names_this_package_only_if_pip_knows_it(monkeypatch):
    assert 'pip install "enzyme-mlir[c]"' in extras.how_to_install("c")
    monkeypatch.setattr(metadata, "distributions", lambda name: [])
    assert 'pip install ".[c]"' in extras.how_to_install("c")
