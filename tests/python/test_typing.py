"""What type checkers are told is true."""

import ast
import re
from pathlib import Path

import pytest

import femto
from femto import _core


def assert_declares(body, compiled):
    """The same names, with the same numbers of arguments."""
    declared = {
        node.target.id if isinstance(node, ast.AnnAssign) else node.name: node
        for node in body
        if isinstance(node, ast.AnnAssign | ast.FunctionDef | ast.ClassDef)
    }
    assert {name for name in declared if name[0] != "_"} == {
        name for name in vars(compiled) if name[0] != "_"
    }
    for name, node in declared.items():
        if isinstance(node, ast.ClassDef):
            assert_declares(node.body, getattr(compiled, name))
        elif isinstance(node, ast.FunctionDef):
            bound = getattr(compiled, name)
            assert isinstance(bound, property) == ("@property" in ast.unparse(node)), name
            if not isinstance(bound, property):
                found = re.findall(r"[(,] ?(self|arg\d*)\b", bound.__doc__.splitlines()[0])
                assert len(found) == len(node.args.posonlyargs + node.args.args), name


def test_the_stub_matches_the_compiled_module():
    assert_declares(ast.parse(Path(femto.__file__).with_name("_core.pyi").read_text()).body, _core)


USES = """
import numpy as np
import femto

table = femto.Table(x=[1.0, 2.0])
table.y = 2 * table.x
table.update(z=[3, 4])
best: femto.Table = table[np.argmax(table.x)]
some: femto.Table = table[table.x > 1][:1][["x"]]
table.y = table[0].no_column.no_method()  # type: ignore[attr-defined]
"""


def test_mypy_accepts_the_uses_of_a_table(root, tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(root / "python"))
    flags = ["--strict", "--ignore-missing-imports", "--follow-imports=silent"]
    report, errors, status = mypy.run([*flags, "-c", USES])
    assert status == 0, report + errors
