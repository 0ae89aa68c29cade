import pytest


@pytest.fixture
def do(window):
    """Triggers an action, waits for its work, and gives the selected run."""

    def trigger(action):
        window.actions.trigger(action)
        window.wait()
        return window.runs.current

    return trigger


@pytest.fixture
def own_kernel(window, tmp_path):
    def open_source(text):
        (tmp_path / "k.cl").write_text(text)
        window.opening.open([tmp_path / "k.cl"])
        window.wait()

    return open_source
