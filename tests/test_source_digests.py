"""No edit to the package may leave a compiled kernel or a stored result stale."""

import ast
import importlib
from pathlib import Path

import grimp
import pytest

import parasim
from parasim.engines.jit import cache
from parasim.study import digests

PACKAGE = Path(parasim.__file__).parent
COMPILING = {"kernel", "compact_kernel", "inlined", "compiled"}


def file_of(module):
    return Path(importlib.util.find_spec(module).origin)


def names_in_compiled_functions(tree):
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef) and COMPILING & set(
            map(ast.unparse, function.decorator_list)
        ):
            yield from (
                node.id for line in function.body for node in ast.walk(line) if isinstance(node, ast.Name)
            )


def test_kernels_take_code_and_constants_only_from_the_files_in_their_digest():
    checked = 0
    for source in PACKAGE.glob("engines/**/*.py"):
        tree = ast.parse(source.read_text())
        used = set(names_in_compiled_functions(tree))
        for line in tree.body:
            if isinstance(line, ast.ImportFrom) and line.module.startswith("parasim"):
                for name in (each.name for each in line.names if (each.asname or each.name) in used):
                    origin = file_of(line.module)
                    origin = origin.with_name(f"{name}.py") if origin.name == "__init__.py" else origin
                    assert origin in cache.sources_of(source.parent), f"{source} compiles in {name}"
                    checked += 1
    assert checked > 100


@pytest.mark.parametrize("patterns", [digests.GRAPH_SOURCES, digests.RESULT_SOURCES, digests.FIGURE_SOURCES])
def test_a_stages_digest_covers_all_that_its_sources_import(patterns):
    graph = grimp.build_graph("parasim", cache_dir=None)
    covered = digests.sources_of(patterns)
    for module in graph.modules:
        if file_of(module) in covered:
            assert {file_of(each) for each in graph.find_modules_directly_imported_by(module)} <= covered
