"""Writes docs/options.md from the table of options: python docs/options.py"""

from pathlib import Path

from clviz.model.options import Option
from clviz.model.spec import OPTIONS

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Options

<!-- Made by docs/options.py from clviz/model/spec.py. -->

`run`, `inspect` and `sweep` take all of these, and `check` those marked in the last column. The
keyword is for Python, JSON and study files, but the last two write `timeout_s` for `timeout`.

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
