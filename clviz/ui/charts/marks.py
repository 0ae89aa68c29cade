"""A bit for each kind of damage, so that a bin can tell every kind inside it."""

from clviz.model.finding import Damage

KINDS = tuple(kind for kind in Damage if kind)


def bit(kind: Damage) -> int:
    return 1 << (kind - 1)


def kind_of(mask: int) -> Damage:
    return Damage(int(mask).bit_length())
