"""The entry point, and the one place where errors become exit statuses."""

import itertools
import sys
from pathlib import Path

from clviz.cli.streams import StandardStreams
from clviz.model.errors import InputError, StoppedError, explained


def _dispatch(words: list[str]) -> None:
    # Opening the window needs no parser, and loading one would add a tenth to the start-up time.
    if all(Path(word).suffix and Path(word).is_file() for word in words):
        from clviz.ui.preflight import open_window

        sys.exit(open_window(words))
    from clviz.cli.commands import run_command

    run_command(words)


def _exit_status(words: list[str]) -> int:
    try:
        _dispatch(words)
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        return StoppedError.exit_status
    except Exception as error:
        from clviz.cli.terminal import print_error

        failure = explained(error)
        own_words = itertools.takewhile(lambda word: word != "--", words)
        print_error(failure, as_json="--json" in own_words)
        return failure.exit_status
    return 0


def main() -> None:
    streams = StandardStreams()
    status = _exit_status(sys.argv[1:])
    if loss := streams.loss():
        print(f"Error: {loss}", file=sys.stderr)
        status = status or InputError.exit_status
    sys.exit(status)
