"""What manifests and study files share: reading TOML, and saying what is wrong with it."""

import re
import tomllib
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from clviz.model.errors import InputError

# By pydantic's kind of error, where its own words are about Python and not TOML.
KIND_REASONS = {
    "model_type": "it must be a table",
    "dict_type": "it must be a table",
    "tuple_type": "it must be a list, in [ ]",
    "string_type": "it must be in quotes",
}


def parse_toml(text: str, file: str, newest_format: int) -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        message = f"{file} is not valid TOML: {str(error)[:200]}."
        if re.search("=\\s*[\u201c\u201d\u2018\u2019]", text):
            message += " Use straight quotes."
        if "\xa0" in text:
            message += " Replace the non-breaking spaces with plain ones."
        raise InputError(message) from None
    found = table.get("format")
    if isinstance(found, int) and found > newest_format:
        raise InputError(
            f"{file} is in format {found}, and this clviz reads up to format {newest_format}. "
            "Update clviz."
        )
    return table


def main_error(error: ValidationError) -> ErrorDetails:
    """A misspelt key also makes the right one missing, and the misspelling is the cause."""
    return min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")


def file_and_line(file: str, line: int | None) -> str:
    return f"{file}, line {line}" if line else file
