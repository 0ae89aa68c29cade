"""Makes docs/images/presenting.png from the example file: python docs/figures/presenting.py"""

import os
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.model.paths import bundled
from clviz.store.run_file import load_bundle
from clviz.ui.screenshot import open_bench, save_picture, settle

OUT = Path(__file__).parents[1] / "images" / "presenting.png"


def main() -> None:
    bench = open_bench()
    try:
        bench.document.show_bundle(
            load_bundle(bundled("resources") / "examples" / "cpu-and-gpu.clviz")
        )
        settle(bench)
        right, wrong = (
            next(run for run in bench.runs.all if run.verdict == word) for word in ("ok", "corrupt")
        )
        bench.runs.tick_only([right.key, wrong.key])
        bench.runs.choose(wrong.key)
        bench.tabs.show_view("Traces")
        bench.actions.trigger("present")
        settle(bench)
        bench.window.resize(1366, 768)  # the offscreen platform's own screen is square
        settle(bench)
        replay = bench.replay
        bookmarks = bench.bookmarks
        replay.open()
        replay.seek(replay.wall_ns * 0.65)
        bookmarks.add()
        caption = {"caption": "With no locking, the host looks too early"}
        bookmarks.deck.replace(
            bookmarks.deck.index, bookmarks.deck.current.model_copy(update=caption)
        )
        bookmarks.go(bookmarks.deck.index)
        save_picture(bench, OUT)
    finally:
        bench.shut_down()


if __name__ == "__main__":
    main()
