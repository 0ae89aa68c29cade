"""The Launch tab, and saving a launch as a manifest."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from clviz.model.errors import ClvizError
from clviz.ui.shell.actions import Action
from clviz.ui.workbench import Workbench

ORDER = 35


def install(bench: Workbench) -> None:
    choices = bench.choices

    def can_save() -> bool:
        return bool(choices.program and not choices.program.built_in)

    def save() -> None:
        from clviz.reader.load import load_program
        from clviz.reader.manifest_writer import save_manifest

        if (spec := bench.spec()) is None:
            return
        try:
            path = save_manifest(*load_program(spec))
        except ClvizError as error:
            bench.show_error(error)
            return
        with choices.quietly():
            choices.set(params=None, build=None)  # the manifest holds them now
        bench.features["readiness"].review()
        bench.say(f"Saved {path}. It is used whenever this kernel is opened.")

    def make() -> QWidget:
        from clviz.reader.form import launch_form
        from clviz.ui.code.launch_panel import LaunchPanel

        panel = LaunchPanel()

        def refresh() -> None:
            program = choices.program
            if program is None:
                text = "The launch appears here once the kernel's file can be read."
            elif program.guessed:
                text = "There is no manifest, so these are guesses from the source. Correct any that are wrong."
            else:
                text = f"From {program.name}.toml. Changes apply to the next run."
            panel.summary.setText(text)
            panel.folder = Path(choices.kernel).parent
            panel.show_rows(launch_form(program) if program else [], choices.params)
            panel.save_button.setVisible(can_save())
            panel.reset_button.setEnabled(bool(choices.params))

        panel.edited.connect(lambda key, text: choices.set_param(key, text or None))
        panel.reset_button.clicked.connect(lambda: choices.set(params=None))
        panel.save_button.clicked.connect(save)
        choices.program_changed.connect(refresh)
        refresh()
        return panel

    bench.tabs.add("Launch", make, 31, "The kernel's arguments and sizes")
    bench.actions.add(
        Action(
            "save-manifest",
            "File",
            "Save manifest",
            save,
            (),
            "Write the launch beside the source",
            30,
            can_save,
        )
    )
