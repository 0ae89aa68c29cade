"""Reading, changing, showing and saving manifests."""

from dataclasses import replace

import pytest

from clviz.model.errors import InputError
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec
from clviz.reader.form import launch_form
from clviz.reader.library import built_ins, copy_built_in
from clviz.reader.load import load_program
from clviz.reader.manifest_writer import save_manifest

LAUNCHES = [
    ("decay.cl", {"params": {"rate": 0.5, "start.init": "ramp(1, 2)"}, "steps": 7, "items": 9}),
    ("matmul.cl", {"params": {"K": 3, "A.init": "random(-1, 1, seed=4)"}, "work_group": "4x2"}),
    ("mirror.cl", {"params": {"source.image": "64x32"}}),
    ("particles.cl", {"params": {"field": "1, 2", "wind": "0, 0, n"}}),
    ("rotate.cl", {"params": {"swap": "now,next", "local": "16", "pad": "no"}}),
    ("transpose.cl", {"defines": {"TILE": 8}}),
    ("indexed.cl", {"kernel_name": "window", "params": {"taps": 5}}),
    (
        "pipeline.toml",
        {"params": {"bias": 2, "x.init": "permutation", "y.plot": "image"}, "items": 64},
    ),
]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("items = 8", "itmes = 8", "line 8: Unknown key 'defaults.itmes'. Did you mean 'items'"),
        (
            'global = ["2',
            'globl = ["2',
            "line 23: Unknown key 'launches.globl'. Did you mean 'global'",
        ),
        ('kernel = "add_pairs"', 'kernal = "add_pairs"', "line 27: .* Did you mean 'kernel'"),
        ('kind = "ramp"', 'kind = "ramp", strat = 1', "line 14: .* Did you mean 'start'"),
        ('"scratch"', '"scrach"', "line 15: .* Did you mean 'scratch'"),
        ('type = "int"', 'type = "innt"', "line 17: Unknown type 'innt'. Did you mean 'int'"),
        ('global = ["2 * items"]', 'global = "items"', "line 23: .* a list"),
        ('"y", "bias"]', '"y", "bais"]', "Did you mean 'bias'"),
        ("bias = 0.5", "steps = 0.5", "line 11: 'steps' has a meaning of its own"),
        ("format = 1", "format = 2\nfuture = 1", "format 2.*Update clviz"),
        ("items = 8", "items = ", "not valid TOML.*line 8"),
        ('source = "pipeline.cl"', 'source = "pipline.cl"', "Did you mean 'pipeline.cl'"),
    ],
)
def test_a_mistake_is_reported_with_its_place(kernels, load, right, wrong, message):
    path = kernels / "pipeline.toml"
    path.write_text(path.read_text().replace(right, wrong))
    with pytest.raises(InputError, match=message):
        load(path)


def test_opening_a_manifest_runs_nothing(kernels, load):
    (kernels / "pipeline.py").write_text("raise SystemExit")
    assert load(kernels / "pipeline.cl")[0].python == {"pipeline.py": "raise SystemExit"}


def test_a_manifest_copied_from_another_source_is_not_taken_silently(kernels, load):
    (kernels / "pipeline.toml").rename(kernels / "saxpy.toml")
    with pytest.raises(InputError, match=r"is for pipeline\.cl"):
        load(kernels / "saxpy.cl")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("x.lenght", "3", "Did you mean 'x.length'"),
        ("golbal", "3", "Did you mean 'global'"),
        ("x", "3", "set x.init"),
        ("items", "3", "--items 3"),
        ("x.role", "inptu", "Did you mean 'input'"),
        ("x.init", "randon", "Did you mean 'random'"),
        ("x.init", "random(1, 2, 3)", r"Write random\(low, high, seed=\)"),
        ("x.plot", "image", "x is not an output"),
        ("swap", "x,z", "'z', which is not declared"),
        ("pad", "maybe", "true or false"),
    ],
)
def test_a_wrong_setting_says_what_would_work(kernels, load, key, value, message):
    with pytest.raises(InputError, match=message):
        load(kernels / "saxpy.cl", params={key: value})


def test_python_named_on_the_command_line_does_not_pass_as_built_in(kernels, load):
    assert load("square")[0].built_in
    name = next(
        name for name, arg in load("square")[0].manifest.args.items() if arg.role == "input"
    )
    assert not load("square", params={f"{name}.init": f"{kernels}/pipeline.py:expected"})[
        0
    ].built_in


def settings_in(rows):
    """Without their origins: a guess that is set or saved has become stated."""
    return [replace(field, origin=None) for row in rows for field in row.fields.values()]


@pytest.mark.parametrize(("name", "choices"), LAUNCHES, ids=[name for name, _ in LAUNCHES])
def test_every_field_of_the_form_can_be_set_back(kernels, load, name, choices):
    rows = launch_form(*load(kernels / name, **choices))
    for field in (field for row in rows for field in row.fields.values()):
        changed = choices | {"params": choices.get("params", {}) | {field.key: field.text}}
        again = launch_form(*load(kernels / name, **changed))
        assert replace(field, origin=None) in settings_in(again)


@pytest.mark.parametrize(("name", "choices"), LAUNCHES, ids=[name for name, _ in LAUNCHES])
def test_a_saved_manifest_loads_back_to_the_same_launch(kernels, load, name, choices):
    program, spec = load(kernels / name, **choices)
    path = save_manifest(program, spec)
    saved = load(kernels / name, kernel_name=spec.kernel_name)[0]
    assert (saved.manifest_path, saved.guessed) == (path, False)
    assert settings_in(launch_form(saved)) == settings_in(launch_form(program, spec))
    assert saved.manifest.defines == spec.defines
    for key, value in saved.manifest.defaults:
        assert value == (getattr(spec, key) or getattr(program.manifest.defaults, key))


def test_saving_changes_only_what_changed(kernels, load):
    before = (kernels / "pipeline.toml").read_text()
    path = save_manifest(*load(kernels / "pipeline.cl", items=16, params={"bias": 2.5}))
    assert path.read_text() == before.replace("items = 8", "items = 16").replace(
        "bias = 0.5", "bias = 2.5"
    )


def test_a_saved_manifest_moves_with_its_folder(kernels, load):
    choices = {"defines": {"REAL": "float"}, "include_dirs": [str(kernels / "include")]}
    save_manifest(*load(kernels / "options.cl", {"x": [1, 2, 3]}, **choices))
    program = load(kernels.rename(kernels.with_name("moved")) / "options.cl")[0]
    assert (program.data["x"].tolist(), program.manifest.defaults.items) == ([1, 2, 3], 3)
    assert "include/offset.h" in program.source.files


def test_a_built_in_is_never_saved_over(load):
    with pytest.raises(InputError, match="Copy it"):
        save_manifest(*load("square"))


@pytest.mark.parametrize("name", built_ins())
def test_a_copy_of_a_built_in_is_whole_and_overwrites_nothing(tmp_path, load, name):
    first = copy_built_in(name, tmp_path)
    second = copy_built_in(name, tmp_path)
    original = load(name)[0]
    copy = load(second.with_suffix(".cl"))[0]
    assert first != second
    assert (copy.built_in, copy.manifest_path) == (False, second)
    assert (copy.source.text, [*copy.python.values()]) == (
        original.source.text,
        [*original.python.values()],
    )


@pytest.mark.parametrize(
    ("params", "remedy"),
    [
        ({"items": 8}, Remedy(option="items", value=8)),
        ({"x.plot": "image"}, Remedy(option="params", name="x.role", value="inout")),
    ],
)
def test_a_setting_that_is_refused_keeps_the_remedy_of_its_cause(params, remedy):
    with pytest.raises(InputError, match=r"^Cannot set") as refusal:
        load_program(Spec(kernel="square", params=params))
    assert refusal.value.remedies == [remedy]
