"""Rules about the source as a whole. `lint-imports` checks the order of its layers."""

import ast
import graphlib
from pathlib import Path

import pytest

import enzyme_mlir
from enzyme_mlir.ir.marks import FORMS

PACKAGE = Path(enzyme_mlir.__file__).parent

# Symbols and LLVM attributes that happen to be spelled as a mark is.
NAMESAKES = {
    ("enzyme_mlir.backend.abi", "enzyme.entry"),
    ("enzyme_mlir.backend.lowering.tensors", "enzyme.hidden"),
    ("enzyme_mlir.frontend.clang.extraction.notes", "enzyme.pointee"),
}


def nodes_that_run(tree):
    """All but those under `if TYPE_CHECKING`."""
    nodes = [tree]
    for node in nodes:
        if not (isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)
    return nodes


@pytest.fixture(scope="module")
def modules():
    found = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        found[name] = nodes_that_run(ast.parse(path.read_text()))
    return found


def imported_by(importer, modules):
    nodes = modules[importer]
    names = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    names += [f"{node.module}.{each.name}" for node in nodes if isinstance(node, ast.ImportFrom) for each in node.names]
    named = {name if name in modules else name.rpartition(".")[0] for name in names}
    # Importing a module runs the packages around it too. Those around the importer are running already.
    packages = {name.rsplit(".", up)[0] for name in named for up in range(1, name.count(".") + 1)}
    return (named | {each for each in packages if not f"{importer}.".startswith(f"{each}.")}) & modules.keys()


def test_no_modules_import_each_other_in_a_circle(modules):
    """An import inside a function counts too."""
    graph = {module: imported_by(module, modules) for module in modules}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_only_the_table_spells_a_mark(modules):
    spelled = {
        (module, node.value)
        for module, nodes in modules.items()
        for node in nodes
        if isinstance(node, ast.Constant) and node.value in FORMS and module != "enzyme_mlir.ir.marks"
    }
    assert spelled <= NAMESAKES
