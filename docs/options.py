"""Writes docs/options.md from the table of options: python docs/options.py"""

from pathlib import Path

from clviz.model.options import Option
from clviz.model.spec import OPTIONS

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Options

<!-- Made by docs/options.py from clviz/model/spec.py. -->

These choose what runs. A sweep takes a list for any, and Check takes those that are marked.
In JSON and in study files, `timeout` is `timeout_s`.

Flag | Keyword | Does | Default | Check
--- | --- | --- | --- | ---
"""


def row(option: Option) -> str:
    flag = f"{option.flag} {option.metavar}".strip()
    in_check = option.check_help or ("yes" if option.in_check else "")
    cells = [f"`{flag}`", f"`{option.keyword}`", option.help, option.default, in_check]
    return f"{' | '.join(cells)}".rstrip(" |") + "\n"


def page() -> str:
    return OPENING + "".join(row(option) for option in OPTIONS.values() if option.name != "kernel")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
