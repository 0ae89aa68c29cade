"""Calls a Python function named by a manifest.

The parent sends code only after the user has agreed to run it.
"""

import functools
import inspect
import sys
import traceback
import types
from collections.abc import Mapping
from typing import Any

from clviz.model.errors import InputError, nearest


@functools.lru_cache(maxsize=16)
def _module(file: str, code: str) -> types.ModuleType:
    module = types.ModuleType("clviz_user_code")
    sys.modules[module.__name__] = module  # dataclasses look it up there
    exec(compile(code, file, "exec"), module.__dict__)
    return module


def call(files: Mapping[str, str], target: str, offered: Mapping[str, Any]) -> Any:
    """Call `file.py:function`, passing each parameter the offered value of the same name."""
    file, _, name = target.rpartition(":")
    try:
        members = vars(_module(file, files[file]))
        if not callable(members.get(name)):
            functions = [key for key, value in members.items() if inspect.isfunction(value)]
            raise InputError(f"{file} has no function '{name}'. {nearest(name, functions)}")
        arguments = {}
        for key, parameter in inspect.signature(members[name]).parameters.items():
            if key in offered:
                arguments[key] = offered[key]
            elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD:
                raise InputError(
                    f"{target} asks for '{key}', which this kernel lacks. {nearest(key, offered)}"
                )
        return members[name](**arguments)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        place = f" at line {lines[-1]}" if lines else ""
        raise InputError(f"{target} failed{place}: {type(error).__name__}: {error}") from None
