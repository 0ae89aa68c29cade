"""Words are split and quoted as each system's shell does it."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.model.shell_words import joined_words, split_words

WORDS = st.lists(st.text("a\\\"' ,&é", max_size=6), max_size=4)


@given(WORDS, st.booleans())
def test_what_is_joined_splits_back(words, windows):
    assert split_words(joined_words(words, windows), windows) == words


@given(WORDS)
def test_windows_lines_split_as_pythons_own_are_made(words):
    assert split_words(subprocess.list2cmdline(words), windows=True) == words


def test_a_windows_path_keeps_its_backslashes_and_apostrophes():
    words = [r"-IC:\Users\O'Brien\inc", r"D:\my kernels\k.cl"]
    assert split_words(r'''-IC:\Users\O'Brien\inc "D:\my kernels\k.cl"''', windows=True) == words
    assert (
        joined_words(["--items", "1,2", words[1]], windows=True)
        == r'--items "1,2" "D:\my kernels\k.cl"'
    )
    with pytest.raises(ValueError, match="closing"):
        split_words('"open', windows=True)
