"""A study's outcome: the runs and sweeps that answer one question."""

from clviz.model.base import Frozen


class StudyResult(Frozen):
    key: str
    name: str = ""
    notes: str = ""
