"""What the user has chosen so far. Values are kept as typed, and become a spec on demand."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, Self

from PySide6.QtCore import QObject, Signal

from clviz.model.errors import ClvizError, InputError
from clviz.model.manifest import Defaults
from clviz.model.options import Option, build_choices, number_or_text, typed_count
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.shell_words import joined_words, split_words
from clviz.model.spec import OPTIONS, Spec, WorkGroup
from clviz.reader.library import built_ins

FIRST_KERNEL = "hh-step"
_STORED_BUILD_KEY = "build"  # what the settings file calls the build options
_KERNELS_OWN = [name for name, option in OPTIONS.items() if option.belongs_to_kernel]


def _is_list(option: Option) -> bool:
    """Whether it holds several entries that are typed on one line."""
    return option.kind in ("table", "paths", "words") and option.name != "params"


def _read_list(option: Option, text: str) -> dict[str, Any]:
    """The fields of a spec that the line gives."""
    if option.name == "build_options":
        return build_choices(text)
    try:
        words = split_words(text)
    except ValueError as error:
        raise InputError(f"{option.subject} cannot be read: {error}.") from None
    if option.kind != "table":
        return {option.name: tuple(words)}
    entries = (word.partition("=") for word in words)
    return {option.name: {name: number_or_text(value) for name, _, value in entries}}


def _write_list(option: Option, spec: Spec) -> str:
    if option.name == "build_options":
        defines = [f"-D{name}={value}" for name, value in spec.defines.items()]
        folders = [f"-I{folder}" for folder in spec.include_dirs]
        return joined_words([*defines, *folders, *spec.build_options])
    held = dict(spec)[option.name]
    if option.kind == "table":
        return joined_words(f"{name}={value}" for name, value in held.items())
    return joined_words(held)


def typed_values(spec: Spec) -> dict[str, Any]:
    """What the controls hold when they say this."""
    values = spec.model_dump(exclude_defaults=True, exclude={"defines", "include_dirs"})
    for name, option in OPTIONS.items():
        if option.section and _is_list(option):
            values[name] = _write_list(option, spec) or None
    return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class SavedKernel:
    """A kernel whose files are not on this machine, as a run holds it."""

    program: Program
    spec: Spec

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(run.program, run.plan.spec)

    @property
    def name(self) -> str:
        return PurePath(self.spec.kernel).name

    @property
    def label(self) -> str:
        """Stands in for its path, which may mean some other file here."""
        return f"{self.name} (as saved)"

    def fitted(self, spec: Spec) -> Spec:
        """Raises InputError for a change that would need its files to be read again."""
        for name in ("params", "kernel_name", "include_dirs", "prepend"):
            if dict(spec)[name] != dict(self.spec)[name]:
                raise InputError(
                    f"{OPTIONS[name].label} cannot change, as {self.name} is only a copy in a run. "
                    "Open the kernel's own file."
                )
        return spec.but(kernel=self.spec.kernel)


def _are_variants(kernel: str, other: str) -> bool:
    known = built_ins()
    return kernel in known and other in known and known[kernel].parent == known[other].parent


class Choices(QObject):
    """The values of the controls, by the names in `OPTIONS`. They need not make a valid spec.

    Only what the user has set is held, so everything else follows the kernel's own defaults.
    """

    changed = Signal()
    program_changed = Signal()  # the kernel's files were read, so the defaults may differ
    legal_work_groups_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.values: dict[str, Any] = {"kernel": FIRST_KERNEL}
        self.program: Program | None = None
        self.saved: SavedKernel | None = None  # the chosen kernel, if it has no files here
        self.kernel_names: tuple[str, ...] = ()
        self.unreadable: ClvizError | None = None  # why its files could not be read just now
        self.legal_work_groups: Sequence[int] | None = None  # until the kernel has been planned
        self.restoring = False
        self._items_from_data: int | None = None
        self._planned_group: tuple[Program, WorkGroup | None] | None = None
        # Each kernel's own settings, for when the user comes back to it.
        self._left: dict[str, dict[str, Any]] = {}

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

    def has_kernel_of(self, run: Run) -> bool:
        kernel = self.saved.spec.kernel if self.saved else self.kernel
        return Path(kernel).absolute() == Path(run.plan.spec.kernel).absolute()

    def default(self, name: str) -> Any:
        if name == "items" and self._items_from_data:
            return self._items_from_data
        if name == "work_group" and self._planned_group:
            planned_for, work_group = self._planned_group
            if planned_for is self.program:
                return work_group
        if self.program and name in Defaults.model_fields:
            return dict(self.program.manifest.defaults)[name]
        if _is_list(OPTIONS[name]):
            return None
        return Spec.model_fields[name].default

    def shown(self, name: str) -> Any:
        return self.values.get(name, self.default(name))

    def is_changed(self, name: str) -> bool:
        return name in self.values and str(self.values[name]) != str(self.default(name))

    def spec(self) -> Spec:
        """Raises InputError for a value that cannot be used."""
        fields: dict[str, Any] = {}
        for name, value in self.values.items():
            if name in OPTIONS and _is_list(OPTIONS[name]) and isinstance(value, str):
                fields = _read_list(OPTIONS[name], value) | fields
            else:
                fields[name] = value
        spec = Spec.of(**fields)
        return self.saved.fitted(spec) if self.saved else spec

    def set(self, **changes: Any) -> None:
        """None puts the default back."""
        for name, value in changes.items():
            if isinstance(value, str) and OPTIONS[name].kind == "count":
                changes[name] = typed_count(value)
        self._replace(self.values | changes)

    def set_param(self, name: str, text: str | None) -> None:
        params = self.params
        if text is None:
            params.pop(name, None)
        else:
            params[name] = number_or_text(text)
        self.set(params=params or None)

    def set_kernel(self, kernel: str) -> None:
        """Settings carry over between variants of one built-in, so that they can be compared."""
        if kernel == self.kernel:
            return
        self._leave_kernel()
        self.saved = None
        if _are_variants(kernel, self.kernel):
            self._forget_reading(keeping=self.program)
            self.set(kernel=kernel)
        else:
            self._forget_reading()
            self.set(kernel=kernel, **self._left.get(kernel, dict.fromkeys(_KERNELS_OWN)))

    def load(self, values: Mapping[str, Any], saved: SavedKernel | None = None) -> None:
        """Replaces every value."""
        self.saved = saved
        if values["kernel"] != self.kernel:
            self._leave_kernel()
            self._forget_reading()
        if saved:
            self.program = saved.program
        self._replace(values)

    def _leave_kernel(self) -> None:
        self._left[self.kernel] = {name: self.values.get(name) for name in _KERNELS_OWN}

    def stored(self) -> dict[str, Any]:
        """For the settings file."""
        values = dict(self.values)
        if "build_options" in values:
            values[_STORED_BUILD_KEY] = values.pop("build_options")
        return values

    def restore(self, stored: Mapping[str, Any]) -> None:
        """From the settings file, which may hold anything."""
        values = {name: value for name, value in stored.items() if name in OPTIONS}
        if typed := stored.get(_STORED_BUILD_KEY):
            values["build_options"] = str(typed)
        if isinstance(values.get("kernel"), str) and isinstance(values.get("params", {}), dict):
            self._replace(values)

    def show_program(self, program: Program | None, items_from_data: int | None = None) -> None:
        self.program = program
        self._items_from_data = items_from_data
        if program:
            self.kernel_names = program.kernel_names
        self.program_changed.emit()

    @property
    def is_work_group_fixed(self) -> bool:
        return self.legal_work_groups is not None and not self.legal_work_groups

    def show_legal_work_groups(self, sizes: Sequence[int]) -> None:
        self.legal_work_groups = sizes
        self.legal_work_groups_changed.emit()

    def show_planned_group(self, work_group: WorkGroup | None) -> None:
        """A plan lowers a default work-group size that the device cannot run."""
        if self.program is None or "work_group" in self.values:
            return
        if work_group != self.default("work_group"):
            self._planned_group = self.program, work_group
            self.program_changed.emit()

    def _forget_reading(self, keeping: Program | None = None) -> None:
        self.program = keeping
        self.unreadable = None
        self.kernel_names = ()
        self._items_from_data = None

    def _replace(self, values: Mapping[str, Any]) -> None:
        before = self.values
        self.values = {name: value for name, value in values.items() if value is not None}
        if not self.can_force_race:
            self.values.pop("force_race", None)
        if self.values != before:
            self.changed.emit()
        else:
            self.program_changed.emit()  # a field that was emptied shows its default again
