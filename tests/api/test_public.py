"""The public surface is pinned in data/formats/public.txt.

A release may add to that file, and never takes away.
"""

import ast
import collections
import contextlib
import inspect
import json
import re
import sys
from pathlib import Path

import pytest
import typer

import clviz
from clviz.api.wording import for_python
from clviz.captures.summary import capture_summary
from clviz.cli.commands import COMMANDS, _app, run_command
from clviz.model.remedy import OTHER_OPTIONS, Remedy
from clviz.model.spec import OPTIONS

ROOT = Path(__file__).parents[2]
PINNED = (ROOT / "tests/data/formats/public.txt").read_text().splitlines()
STUDY = ROOT / "docs/figures/studies/work-groups.clviz"
RACY_NEURONS = ROOT / "resources/examples/racy_neurons.py"
FLAG = re.compile(r"(?<![\w-])(--[a-z]|-[DI]\b)")


def pinned(kind):
    """A later release adds to a name's words with a further line."""
    found = collections.defaultdict(set)
    for line in PINNED:
        name, words = line.split(": ", 1)
        if name.startswith(kind):
            found[name.removeprefix(f"{kind} ")] |= set(words.split())
    return found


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
    return {name: set(words) for name, words in found.items()}


def command_surface():
    commands = typer.main.get_command(_app(list(COMMANDS))).commands
    return {name: {each.opts[0] for each in command.params} for name, command in commands.items()}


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
    inspection = output("inspect square --device cpu --items 8")
    capture = capture_summary(clviz.capture([sys.executable, RACY_NEURONS])._run)
    parts = {
        "capture": capture,
        "capture.program": capture["program"],
        "capture.builds": capture["builds"][0],
        "inspect": inspection,
        "inspect.lines": inspection["lines"][0],
        "inspect.totals": inspection["totals"],
        "run": run,
        **{f"run.{key}": run[key] for key in ("spec", "device", "phases_ms", "host_ms")},
        **{f"run.{key}": run[key][0] for key in ("kernels", "transfers")},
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
    return {name: set(part) for name, part in parts.items()}


def test_python_names_arguments_and_attributes():
    assert python_surface() == pinned("python")


def test_commands_and_flags():
    assert command_surface() == pinned("command")


def test_json_keys(capsys, tmp_path):
    assert json_surface(capsys, tmp_path) == pinned("json")


def test_the_manual_names_all_that_is_pinned():
    pages = {
        "python": ["python.md", "options.md"],
        "json": ["command-line.md", "options.md"],
        "command": ["*.md"],
    }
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
    """All of a module's text but its docstrings, with 1 in place of whatever is formatted in."""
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


def test_no_message_that_a_script_or_the_window_can_meet_names_a_flag():
    paths = [path for path in (ROOT / "clviz").rglob("*.py") if "cli" not in path.parts]
    of_the_compiler = (
        "manifest_writer.py",
        "spec.py",
    )
    of_commands = ("figures.py", "installing.py")
    sentences = [
        text
        for path in paths
        if path.name not in of_the_compiler + of_commands
        for text in messages(path)
        if " " in text and text not in {names.flag for names in OTHER_OPTIONS.values()}
    ]
    assert len(sentences) > 1000
    assert [text for text in sentences if FLAG.search(text)] == []


def test_entries_of_one_table_share_a_dict():
    width = Remedy(option="params", name="w")
    height = Remedy(option="params", name="h", value=3)
    sentence = ("Try ", width, " ", height, ", or --items in ", width, ".")
    assert for_python(sentence) == "Try params={'w': ..., 'h': 3}, or --items in params={'w': ...}."


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="stream"):
        clviz.check("square", stream="double")


def test_a_new_option_reaches_every_front_end():
    flags = command_surface()
    for option in list(OPTIONS.values())[1:]:
        assert option.flag in flags["run"] and option.flag in flags["sweep"]
        assert option.keyword in inspect.signature(clviz.run).parameters
        assert (option.flag in flags["check"]) == option.in_check
        assert (option.keyword in inspect.signature(clviz.check).parameters) == option.in_check
