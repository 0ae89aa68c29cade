"""The public surface is pinned in data/formats/public.txt. A release may add to that file, and never takes away."""

import ast
import contextlib
import inspect
import json
import re
from pathlib import Path

import pytest
import typer

import clviz
from clviz.api.wording import for_python
from clviz.cli.commands import COMMANDS, _app, run_command

ROOT = Path(__file__).parents[2]
PINNED = dict(
    line.split(": ", 1)
    for line in (ROOT / "tests/data/formats/public.txt").read_text().splitlines()
)
STUDY = ROOT / "docs/figures/studies/work-groups.clviz"
FLAG = re.compile(r"(?<![\w-])(--[a-z]|-[DI]\b)")


def pinned(kind):
    return {
        name.removeprefix(f"{kind} "): words.split()
        for name, words in PINNED.items()
        if name.startswith(kind)
    }


def python_surface():
    found = {"clviz": sorted(clviz.__all__), "Finding": list(clviz.Finding.model_fields)}
    for name in clviz.__all__:
        if inspect.isfunction(thing := getattr(clviz, name)):
            found[name] = [
                str(each.replace(annotation=each.empty))
                for each in inspect.signature(thing).parameters.values()
            ]
        elif name.endswith("Result"):
            found[name] = sorted(
                attribute for attribute in vars(thing) if not attribute.startswith("_")
            )
    return found


def command_surface():
    commands = typer.main.get_command(_app(list(COMMANDS))).commands
    return {name: [each.opts[0] for each in command.params] for name, command in commands.items()}


def json_surface(capsys, folder):
    def output(words, *paths):
        with contextlib.suppress(SystemExit):
            run_command([*words.split(), *map(str, paths), "--json"])
        return json.loads(capsys.readouterr().out)

    run = output(
        "run square --device cpu --items 8 --repeats 1 --locking none --force-race --out",
        folder / "r.clviz",
    )
    sweep = output("sweep square --device cpu --items 8,9 --repeats 1 --out", folder / "s.clviz")
    check = output(
        "check overrun-bad --device cpu --skip repeat,poison,launch,fast-math,devices,oclgrind"
    )
    compared = [output("compare", folder / name, folder / name) for name in ("r.clviz", "s.clviz")]
    study = output("study", STUDY)
    parts = {
        "run": run,
        **{f"run.{key}": run[key] for key in ("spec", "device", "phases_ms", "host_ms")},
        "run.findings": run["findings"][0],
        "run.outputs": run["outputs"]["y"],
        "check": check,
        **{f"check.{key}": check[key][0] for key in ("findings", "probes")},
        "sweep": sweep,
        "sweep.points": sweep["points"][0],
        "compare": compared[0],
        "compare of sweeps": compared[1],
        "study": study,
        **{f"study.{key}": study[key][0] for key in ("parts", "points")},
        **{name: output(name)[name][0] for name in ("devices", "kernels", "studies")},
    }
    return {name: list(part) for name, part in parts.items()}


def test_python_names_arguments_and_attributes():
    assert python_surface() == pinned("python")


def test_commands_and_flags():
    assert command_surface() == pinned("command")


def test_json_keys(capsys, tmp_path):
    assert json_surface(capsys, tmp_path) == pinned("json")


def test_the_manual_names_all_that_is_pinned():
    pages = {"python": ["python.md"], "json": ["command-line.md"], "command": ["*.md"]}
    missing = []
    for kind, patterns in pages.items():
        text = "".join(
            page.read_text() for pattern in patterns for page in (ROOT / "docs").glob(pattern)
        )
        words = {word.split("=")[0].strip("*") for words in pinned(kind).values() for word in words}
        words = {word for word in words if kind != "command" or word.startswith("-")}
        missing += [
            word for word in words if not re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)
        ]
    assert sorted(missing) == []


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: clviz.run("hh-loop", steps=10**9), r"try record_mib=\d+\."),
        (lambda: clviz.run("square", params={"items": 5}), "Use items=5 for"),
        (lambda: clviz.run("hh-step", defines={"dt": 0.02}), r"Use params=\{'dt': 0.02\}\."),
        (lambda: clviz.run("square", items=8, expected={"y": [1]}), "with reference='off'"),
        (
            lambda: clviz.check(ROOT / "tests/data/kernels/pipeline.toml", params={"steps": 2}),
            "Use steps=2 for",
        ),
        (
            lambda: clviz.sweep(ROOT / "tests/data/kernels/pipeline.toml"),
            r"agree with allow_python=True\.",
        ),
        (lambda: clviz.sweep("square", timeout_s=1), "Did you mean 'timeout'"),
        (lambda: clviz.sweep("square", params=[1]), "must be a dict"),
        (lambda: clviz.load(ROOT / "README.md"), r"or from save\(\)"),
    ],
)
def test_python_errors_name_keywords(call, words):
    with pytest.raises(clviz.InputError, match=words):
        call()


def messages(path):
    """Every piece of text in a module but its docstrings, with 1 in place of whatever is formatted in."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    inner = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    inner |= {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in (node for node in nodes if id(node) not in inner):
        if isinstance(node, ast.JoinedStr):
            yield "".join(
                part.value if isinstance(part, ast.Constant) else "1" for part in node.values
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_no_message_that_a_script_can_meet_keeps_a_flag():
    paths = [
        path
        for name in ("model", "planning", "reader", "engine", "runs", "checks", "sweeps")
        for path in (ROOT / "clviz" / name).rglob("*.py")
    ]
    paths += [
        path
        for path in (ROOT / "clviz").glob("[as]*/*.py")
        if path.parent.name in ("analysis", "store")
    ]
    of_commands = ("advice.py", "manifest_writer.py", "projection.py")
    sentences = [
        text
        for path in paths
        if path.name not in of_commands
        for text in messages(path)
        if text.endswith(".")
    ]
    assert len([text for text in sentences if FLAG.search(text)]) > 15
    assert [text for text in map(for_python, sentences) if FLAG.search(text)] == []
