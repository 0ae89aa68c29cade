"""Applies `--set` to a manifest: a scalar's value, `NAME.length` and its like, the launch."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from clviz.model.errors import InputError, nearest
from clviz.model.expression import RESERVED_NAMES
from clviz.model.manifest import BUFFER_ROLES, Manifest
from clviz.model.options import number_or_text
from clviz.model.remedy import Remedy
from clviz.model.spec import OPTIONS
from clviz.model.types import dtype_of
from clviz.reader.manifest_file import explain
from clviz.reader.short_text import parse_expression, parse_flag, parse_init, parse_list
from clviz.reader.text import is_file

MODE_KEYS = ("normalized", "channels", "addressing", "filtering")  # of an image or a sampler
ARG_KEYS = ("role", "type", "length", "image", "init", "expected", "plot", "partial", *MODE_KEYS)
LAUNCH_KEYS = ("global", "local", "offset", "pad", "swap")
PLOTS = ("index", "traces", "image")
STEPS_WHEN_STEPPING = 100


def apply_settings(
    manifest: Manifest, settings: Mapping[str, object], folder: Path, guessed: bool
) -> Manifest:
    """Plain parameters are left to the planner.

    A file is looked for here first, then in `folder`.
    """
    # A role decides what the other keys of its argument mean.
    for key in sorted(settings, key=lambda key: not key.endswith(".role")):
        if key in manifest.params:
            continue
        editor = _ManifestEditor(manifest, folder, guessed)
        text = str(settings[key]).strip()
        refusal = f"Cannot set {key} to '{text[:80]}'. "
        try:
            editor.set(key, text)
            manifest = Manifest.model_validate(editor.table)
        except InputError as error:
            raise InputError(refusal, *error.sentence) from None
        except ValidationError as error:
            raise InputError(refusal, explain(error)[1]) from None
    return manifest


class _ManifestEditor:
    """Changes one key in a manifest's table, and whatever has to change with it."""

    def __init__(self, manifest: Manifest, folder: Path, guessed: bool) -> None:
        self.manifest = manifest
        self.folder = folder
        self.guessed = guessed
        self.table: dict[str, Any] = manifest.model_dump(exclude_unset=True)

    def set(self, key: str, text: str) -> None:
        args = self.manifest.args
        name, _, field = key.partition(".")
        if key in args and args[key].role == "scalar":
            self._value(key, text)
        elif key == "swap":
            self._swap(text)
        elif key in LAUNCH_KEYS:
            self._launch(key, text)
        elif name in args and field in ARG_KEYS:
            self._argument(name, field, text)
        else:
            raise self._unknown(key, text[:80])

    def _unknown(self, key: str, text: str) -> InputError:
        args = self.manifest.args
        name, _, field = key.partition(".")
        if name in args and field:
            return InputError(nearest(key, (f"{name}.{known}" for known in ARG_KEYS)))
        if name in args:
            return InputError(f"{name} is not a single value. For its data, set {name}.init.")
        value = number_or_text(text)
        if key in self.manifest.defines:
            return InputError("Use ", Remedy(option="defines", name=key, value=value), " for that.")
        if key in RESERVED_NAMES and key in OPTIONS:
            return InputError("Use ", Remedy(option=key, value=value), " for that.")
        if field:
            return InputError(f"There is no argument '{name}'. {nearest(name, args)}")
        scalars = [known for known, arg in args.items() if arg.role == "scalar"]
        known = dict.fromkeys([*self.manifest.params, *scalars, *LAUNCH_KEYS])
        return InputError(f"There is no parameter '{name}'. {nearest(name, known)}")

    def _value(self, name: str, text: str) -> None:
        values = parse_list(text)
        old = self.manifest.args[name].value
        if self.guessed and old == f"{name}_arg" and len(values) == 1:
            # Lengths may depend on the stand-in.
            self.table["params"][old]["default"] = values[0]
        else:
            self.table["args"][name]["value"] = values[0] if len(values) == 1 else values

    def _launch(self, key: str, text: str) -> None:
        launches = self.manifest.launches
        main = next((at for at, launch in enumerate(launches) if launch.when == "each"), 0)
        launch = self.table["launches"][main]
        if key == "pad":
            launch[key] = parse_flag(text)
        elif text in ("", "auto"):
            launch[key] = None
        else:
            launch[key] = parse_list(text)

    def _swap(self, text: str) -> None:
        names = re.findall(r"\w+", text)
        if len(names) % 2:
            raise InputError("Name the buffers in pairs, such as swap=now,next.")
        self.table.setdefault("loop", {})["swap"] = list(zip(names[::2], names[1::2], strict=True))
        if names and self.manifest.loop.kind == "once":
            self.table["loop"]["kind"] = "step"
            self._give_steps()

    def _give_steps(self) -> None:
        if not self.manifest.uses_steps:
            self.table.setdefault("defaults", {}).setdefault("steps", STEPS_WHEN_STEPPING)

    def _argument(self, name: str, field: str, text: str) -> None:
        arg = self.table["args"][name]
        if field == "role":
            self._role(name, text)
        elif field == "type":
            dtype_of(text, self.manifest.structs)
            arg["type"] = text
        elif field in MODE_KEYS:
            self._mode(name, field, text)
        elif arg["role"] not in BUFFER_ROLES and (arg["role"], field) != ("local", "length"):
            raise InputError(f"{name} has the role {arg['role']}, so it has no {field}.")
        elif field == "length":
            arg["length"] = parse_expression(text) if text else None
        elif field == "init":
            arg["init"] = self._located(parse_init(text))
            if arg["init"] and arg["role"] == "output":
                arg["role"] = "inout"
        elif field == "image":
            self._image(name, text)
        elif field == "expected":
            self._expected(name, text)
        elif field == "partial":
            self._output(name)[1]["partial"] = parse_flag(text)
        else:
            self._plot(name, text)

    def _mode(self, name: str, field: str, text: str) -> None:
        arg = self.manifest.args[name]
        if arg.image and field in ("addressing", "filtering"):
            raise InputError(f"{name} is an image, and only a sampler has {field}.")
        if not arg.image and (arg.role != "sampler" or field == "channels"):
            raise InputError(f"{name} is not an image, so it has no {field}.")
        self.table["args"][name][field] = parse_flag(text) if field == "normalized" else text

    def _role(self, name: str, role: str) -> None:
        arg = self.table["args"][name]
        outputs = self.table.get("outputs", {})
        if role == arg["role"]:
            return
        arg["role"] = role
        if role not in ("input", "inout"):
            arg["init"] = None
        own = [key for key, output in outputs.items() if (output.get("arg") or key) == name]
        if role not in ("output", "inout"):
            self.table["outputs"] = {
                key: output for key, output in outputs.items() if key not in own
            }
        elif outputs and not own:
            outputs[name] = {}

    def _output(self, name: str) -> tuple[str, dict[str, Any]]:
        read_back = self.manifest.read_back
        key = next((key for key, output in read_back.items() if (output.arg or key) == name), None)
        if key is None:
            remedy = Remedy(option="params", name=f"{name}.role", value="inout")
            raise InputError(f"{name} is not an output. Make it one with ", remedy, ".")
        self.table["outputs"] = self.table.get("outputs") or {known: {} for known in read_back}
        return key, self.table["outputs"][key]

    def _image(self, name: str, text: str) -> None:
        sides = parse_list(text) if text else None
        if sides and len(sides) == 3 and not self.manifest.args[name].image:
            self._output(name)[1].update(volume=sides, image=None)
            return
        if (sides or self.manifest.args[name].image) and len(sides or ()) != 2:
            raise InputError("Give a width and a height, such as 640, 480.")
        if self.manifest.args[name].image:
            self.table["args"][name]["image"] = sides
        else:
            self._output(name)[1].update(image=sides, volume=None)

    def _plot(self, name: str, plot: str) -> None:
        if plot not in PLOTS:
            raise InputError(nearest(plot, PLOTS))
        output = self._output(name)[1]
        length = self.manifest.args[name].length or "items"
        if self.manifest.loop.kind == "step":
            output["read"] = "each" if plot == "traces" else "end"
        else:
            output["history"] = plot == "traces"
        if plot == "traces" and self.guessed and output.get("history"):
            self._give_steps()
            self.table["args"][name]["length"] = "steps * items" if length == "items" else length
        if plot != "image":
            output.update(image=None, volume=None)
        elif not (output.get("image") or output.get("volume")):
            side = f"floor(sqrt({length}))"
            output["image"] = side, f"({length}) // {side}"

    def _expected(self, name: str, text: str) -> None:
        key = self._output(name)[0]
        file = self._located(parse_init(text))
        if file and file["kind"] != "file":
            raise InputError("Name a data file, such as y.npy or y.csv.")
        files = (self.table.get("reference") or {}).get("files", {})
        files = {known: table for known, table in (files | {key: file}).items() if table}
        if file or (self.manifest.reference and self.manifest.reference.files):
            self.table["reference"] = {"files": files} if files else None

    def _located(self, init: dict[str, Any] | None) -> dict[str, Any] | None:
        if init and isinstance(path := init.get("path"), str):
            here = Path(path).expanduser() if path.startswith("~/") else Path(path)
            if is_file(here) or not is_file(self.folder / path):
                return init | {"path": str(here.absolute())}
        return init
