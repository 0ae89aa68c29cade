"""What the user has chosen so far. Values are kept as typed, and become a spec on demand."""

import contextlib
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from PySide6.QtCore import QObject, Signal

from clviz.model.options import build_choices, number_or_text, typed_count
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.reader.library import built_ins

FIRST_KERNEL = "hh-step"
_OF_THE_KERNEL = (
    "kernel_name",
    "items",
    "steps",
    "work_group",
    "repeats",
    "params",
    "build",
    "stream",
    "stream_mib",
)


class Choices(QObject):
    changed = Signal()
    program_changed = Signal()  # the kernel's files were read

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.values: dict[str, Any] = {
            "kernel": FIRST_KERNEL
        }  # only what differs from the defaults
        self.program: Program | None = None
        self.kernel_names: tuple[str, ...] = ()
        self._items_from_data: int | None = None
        self._left: dict[
            str, dict[str, Any]
        ] = {}  # each kernel's own settings, for when the user comes back
        self._planned_group: tuple[Program, Any] | None = None
        self.restoring = False

    @contextlib.contextmanager
    def quietly(self) -> Iterator[None]:
        """For changes that are not the user's request for a run, such as opening a file."""
        self.restoring = True
        try:
            yield
        finally:
            self.restoring = False

    @property
    def kernel(self) -> str:
        return str(self.values["kernel"])

    @property
    def params(self) -> dict[str, Any]:
        return dict(self.values.get("params", {}))

    @property
    def can_force_race(self) -> bool:
        return bool(self.shown("locking") == "none" and self.shown("finish") != "step")

    def default(self, key: str) -> Any:
        if key == "items" and self._items_from_data:
            return self._items_from_data
        if key == "work_group" and self._planned_group and self._planned_group[0] is self.program:
            return self._planned_group[1]
        if self.program and hasattr(self.program.manifest.defaults, key):
            return getattr(self.program.manifest.defaults, key)
        return Spec.model_fields[key].default if key in Spec.model_fields else None

    def shown(self, key: str) -> Any:
        return self.values.get(key, self.default(key))

    def is_changed(self, key: str) -> bool:
        return key in self.values and str(self.values[key]) != str(self.default(key))

    def spec(self) -> Spec:
        """Raises InputError for a value that cannot be used."""
        values = dict(self.values)
        return Spec.of(**build_choices(values.pop("build", "")) | values)

    def set(self, **changes: Any) -> None:
        """None puts the default back."""
        counts = {
            key: typed_count(changes[key])
            for key in ("items", "steps")
            if isinstance(changes.get(key), str)
        }
        self._replace(self.values | changes | counts)

    def set_param(self, name: str, text: str | None) -> None:
        params = self.params | {name: text if text is None else number_or_text(text)}
        self.set(params={key: value for key, value in params.items() if value is not None} or None)

    def set_kernel(self, kernel: str) -> None:
        """Sizes and parameters carry over between variants of one built-in, so that they can be compared."""
        if kernel == self.kernel:
            return
        folders = [
            path.parent for name, path in built_ins().items() if name in (kernel, self.kernel)
        ]
        related = len(folders) == 2 and folders[0] == folders[1]
        self.program = self.program if related else None
        self.kernel_names = ()
        self._items_from_data = None
        self._left[self.kernel] = {key: self.values.get(key) for key in _OF_THE_KERNEL}
        self.set(
            kernel=kernel,
            **({} if related else self._left.get(kernel, dict.fromkeys(_OF_THE_KERNEL))),
        )

    def set_spec(self, spec: Spec) -> None:
        values = spec.model_dump(
            exclude_defaults=True, exclude={"defines", "include_dirs", "build_options"}
        )
        words = [f"-D{name}={value}" for name, value in spec.defines.items()]
        words += [*(f"-I{folder}" for folder in spec.include_dirs), *spec.build_options]
        if spec.kernel != self.kernel:
            self.program = None
            self.kernel_names = ()
            self._items_from_data = None
        self._replace(values | {"build": shlex.join(words) or None})

    def restore(self, values: Mapping[str, Any]) -> None:
        """From the settings file, which may hold anything."""
        known = {
            key: value
            for key, value in values.items()
            if key in Spec.model_fields or key == "build"
        }
        if isinstance(known.get("kernel"), str) and isinstance(known.get("params", {}), dict):
            self._replace(known | {"build": str(known.get("build") or "") or None})

    def show_program(self, program: Program | None, items_from_data: int | None = None) -> None:
        self.program = program
        self._items_from_data = items_from_data
        self.kernel_names = program.kernel_names if program else self.kernel_names
        self.program_changed.emit()

    def show_planned_group(self, work_group: Any) -> None:
        """A plan lowers a default work-group size that the device cannot run."""
        if (
            self.program
            and "work_group" not in self.values
            and work_group != self.default("work_group")
        ):
            self._planned_group = self.program, work_group
            self.program_changed.emit()

    def _replace(self, values: Mapping[str, Any]) -> None:
        before = self.values
        self.values = {key: value for key, value in values.items() if value is not None}
        if not self.can_force_race:
            self.values.pop("force_race", None)
        if self.values != before:
            self.changed.emit()
        else:
            self.program_changed.emit()  # a field that was emptied shows its default again
