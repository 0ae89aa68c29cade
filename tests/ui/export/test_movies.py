"""Replays as GIF and MP4."""

import importlib.util

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

from clviz.model.errors import InputError
from clviz.store.bundle import Bundle
from clviz.ui.export import movies
from clviz.ui.export.figures import Subject
from clviz.ui.export.movies import Movie


def film(path, view, run):
    movie = Movie(path, (401, 300))
    assert list(movie.paint(view, Subject([run]), "light", ""))[-1] == 1
    return movie.write()


def test_a_gif_of_traces_is_drawn_from_left_to_right(qapp, execute, tmp_path, monkeypatch):
    monkeypatch.setattr(movies, "REPLAY_FRAMES", 4)
    film(tmp_path / "m.gif", "heat-map", execute("hh-step", steps=400, reference="off"))
    with Image.open(tmp_path / "m.gif") as gif:
        pictures = [np.asarray(each.convert("L")) for each in ImageSequence.Iterator(gif)]
    inked = [int((picture < 250).sum()) for picture in pictures]
    assert len(inked) > 1
    assert inked == sorted(set(inked))
    assert pictures[0][0, 0] == 255


def test_an_mp4_of_a_volume_goes_through_its_slices(qapp, volume, tmp_path):
    assert film(tmp_path / "m.mp4", "picture", volume).startswith("8 frames of 400x300")
    reader = imageio_ffmpeg.read_frames(str(tmp_path / "m.mp4"))
    assert next(reader)["size"] == (400, 300)
    assert len(set(reader)) >= 8


def test_what_cannot_be_filmed_says_why(qapp, edges, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="one still picture"):
        film(tmp_path / "m.gif", "picture", edges)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"clviz\[movies\]"):
        film(tmp_path / "m.mp4", "picture", edges)
    assert not list(tmp_path.iterdir())


def test_the_window_films_the_view_in_front(qtbot, window, frames, tmp_path, monkeypatch):
    monkeypatch.setattr(movies, "MOST_FRAMES", 3)
    window.document.show_bundle(Bundle(runs=(frames,)))
    window.filming.film(tmp_path / "m.gif")
    qtbot.waitUntil(
        lambda: window.messages.said.startswith("Wrote m.gif: 3 frames"), timeout=60_000
    )
    with Image.open(tmp_path / "m.gif") as gif:
        assert gif.n_frames == 3
