"""The entry point, and the one place where errors become exit statuses."""

import itertools
import sys
from pathlib import Path

from clviz.model.errors import explained


def _dispatch(words: list[str]) -> None:
    # Opening the window needs no parser, and loading one would add a tenth to the start-up time.
    if all(Path(word).suffix and Path(word).is_file() for word in words):
        from clviz.ui.preflight import open_window

        sys.exit(open_window(words))
    from clviz.cli.commands import run_command

    run_command(words)


def main() -> None:
    words = sys.argv[1:]
    try:
        _dispatch(words)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from clviz.cli.terminal import print_error

        failure = explained(error)
        own_words = itertools.takewhile(lambda word: word != "--", words)
        print_error(failure, as_json="--json" in own_words)
        sys.exit(failure.exit_status)
