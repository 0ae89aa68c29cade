"""The window's voice: where the command line names a flag, the window names a control."""

from clviz.model.errors import BuildError, ClvizError, Diagnostic
from clviz.model.finding import Finding
from clviz.model.options import Option, Section
from clviz.model.remedy import OTHER_OPTIONS, Remedy, worded
from clviz.model.spec import OPTIONS

# The main section has no title, and is always in view.
SECTION_TITLES: dict[Section, str] = {
    "more": "More",
    "parameters": "Parameters",
    "build": "Build",
}
REFERENCE_LABELS = {"auto": "its own reference", "off": "nothing"}
DOES_NOT_BUILD = "The kernel does not build. Code lists the errors."
_TYPED_WITH_BUILD_OPTIONS = ("defines", "include_dirs")


def as_control(remedy: Remedy) -> str:
    """Such as "Items 64", or "Repeats 5 (under More)" for one that folds away."""
    if remedy.option in OTHER_OPTIONS:
        return OTHER_OPTIONS[remedy.option].control
    option = OPTIONS[remedy.option]
    if option.name == "params":
        return _parameter(remedy)
    if option.name in _TYPED_WITH_BUILD_OPTIONS:
        typed = " ".join(filter(None, (option.flag, _entry(remedy))))
        return f"{typed} in {option.label} (under {_place('build')})"
    setting = " ".join(filter(None, (option.label, _value(option, remedy))))
    if option.section in SECTION_TITLES:
        return f"{setting} (under {_place(option.section)})"
    return setting


def _place(section: Section) -> str:
    more = SECTION_TITLES["more"]
    return more if section == "more" else f"{more} > {SECTION_TITLES[section]}"


def _entry(remedy: Remedy) -> str:
    if remedy.name:
        return f"{remedy.name}={'VALUE' if remedy.value is None else remedy.value}"
    return "" if remedy.value is None else str(remedy.value)


def _value(option: Option, remedy: Remedy) -> str:
    """As the control shows it, less any explanation after a colon."""
    for choice in option.choices:
        if choice.value == remedy.value:
            return choice.label.partition(":")[0]
    if option.name == "reference" and remedy.value in REFERENCE_LABELS:
        return REFERENCE_LABELS[str(remedy.value)]
    return _entry(remedy)


def _parameter(remedy: Remedy) -> str:
    """Launch has each argument's entries, such as x.length, and the scalars' values."""
    if not remedy.name:
        return "Code > Launch"
    setting = remedy.name if remedy.value is None else f"{remedy.name} = {remedy.value}"
    if "." in remedy.name:
        return f"{setting} (in Code > Launch)"
    return f"{setting} (under {_place('parameters')}, or in Code > Launch)"


def message_of(error: ClvizError) -> str:
    return error.worded(as_control)


def listed_message(diagnostic: Diagnostic) -> str:
    return worded(diagnostic.sentence, as_control)


def fix_of(finding: Finding) -> str:
    return finding.worded(as_control).fix


def in_brief(error: ClvizError) -> ClvizError:
    """For an error whose details the editor lists."""
    if isinstance(error, BuildError) and error.only_lists:
        advice = error.diagnostics[0].advice  # which a narrow list would cut off
        if advice:
            return BuildError(f"{DOES_NOT_BUILD} ", *advice)
        return BuildError(DOES_NOT_BUILD)
    return error
