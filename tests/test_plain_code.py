"""The rules of plain code that ruff cannot check."""

import ast
import collections
import functools
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@functools.cache
def source_nodes():
    return [
        (path.relative_to(ROOT), node)
        for path in sorted((ROOT / "clviz").rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text()))
    ]


def is_truth_value(node):
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", "") in ("bool", "isinstance", "any", "all")
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    return isinstance(node, ast.Compare)


def is_text(node):
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and bool(node.value.strip())
    return isinstance(node, ast.JoinedStr)


def multiplies_by_a_truth_value(node):
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    if is_truth_value(node.left) or is_truth_value(node.right):
        return True
    words = node.left.elts if isinstance(node.left, ast.List) else [node.left]
    return any(map(is_text, words)) and not isinstance(node.right, ast.Constant)


def nests_conditionals(node):
    if not isinstance(node, ast.IfExp):
        return False
    return any(isinstance(inner, ast.IfExp) for inner in ast.walk(node) if inner is not node)


def packs_assignments(node):
    """A swap is one thing, so it may stand on one line."""
    if not (isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple)):
        return False
    target = node.targets[0]
    if not isinstance(target, ast.Tuple):
        return False
    return sorted(map(ast.unparse, target.elts)) != sorted(map(ast.unparse, node.value.elts))


RULES = {
    multiplies_by_a_truth_value: ("title + ' (partial)' * partial", "[0] * lanes"),
    nests_conditionals: ("a if b else c if d else e", "a if b else c"),
    packs_assignments: ("a, b = 1, 2", "a, b = b, a"),
}


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_tells_a_puzzle_from_plain_code(rule):
    puzzle, plain = RULES[rule]
    assert any(map(rule, ast.walk(ast.parse(puzzle))))
    assert not any(map(rule, ast.walk(ast.parse(plain))))


@pytest.mark.parametrize("rule", RULES)
def test_no_source_line(rule):
    assert [f"{path}:{node.lineno}" for path, node in source_nodes() if rule(node)] == []


def test_no_two_classes_share_a_name():
    homes = collections.defaultdict(list)
    for path, node in source_nodes():
        if isinstance(node, ast.ClassDef):
            homes[node.name.lstrip("_")].append(str(path))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
