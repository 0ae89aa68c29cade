"""A study as its file describes it: one question, and the parts whose measurements answer it."""

from typing import Any, Literal, TypeAlias

from pydantic import Field

from clviz.model.base import Frozen
from clviz.model.timing import Metric

FORMAT = 1
Chart: TypeAlias = Literal["bars", "lines", "ulps"]
# Each has a row in clviz.studies.answers.ANSWERS.
AnswerKind: TypeAlias = Literal[
    "best-setting",
    "cases",
    "crossover",
    "devices",
    "finish",
    "hazards",
    "ladder",
    "numpy",
    "overlap",
    "precision",
    "projection",
    "projection-check",
    "scaling",
    "staircase",
]
# Fields of a Spec. The reader checks them, as lists and ranges are allowed too.
Settings: TypeAlias = dict[str, Any]


class ThreadFigure(Frozen):
    """A time that somebody else reported.

    It is shown beside the measurements, and never enters an answer.
    """

    ms: float = Field(gt=0, allow_inf_nan=False)
    device: Literal["cpu", "gpu"]
    case: str = ""
    items: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=1)
    note: str = ""


class Projected(Frozen):
    """The sizes to project to, until the user types others."""

    data: str = "30 GB"
    device_memory: str = "1 GB"


class Part(Frozen):
    """One chart's worth of measurements, and the kinds of answer to word from them."""

    title: str = Field(min_length=1, max_length=60)
    about: str = ""  # the method, in a sentence or two
    settings: Settings = Field(default_factory=dict)
    quick: Settings = Field(default_factory=dict)
    cases: tuple[Settings, ...] = ()  # each has a `label`, and may have a `quick` of its own
    chart: Chart = "bars"
    along: str = "items"
    log: bool = True
    time: Metric = "wall"
    apart: bool = False  # a chart for each device
    interleave: bool = True
    keep: bool = False
    numpy: bool = False
    budget_s: float = Field(0.5, ge=0, le=3600)
    answers: tuple[AnswerKind, ...] = ("cases", "devices")
    projection: Projected = Field(default_factory=Projected)
    thread: tuple[ThreadFigure, ...] = ()
    thread_says: str = ""


class Study(Frozen):
    """A whole file. Its settings are the defaults of every part."""

    format: int = FORMAT
    title: str = Field(min_length=1)
    question: str = ""
    settings: Settings = Field(default_factory=dict)
    quick: Settings = Field(default_factory=dict)
    parts: tuple[Part, ...] = Field(min_length=1, max_length=50)
