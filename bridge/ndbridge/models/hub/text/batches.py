"""Groups inputs of like length, so that a network computes little padding."""

from collections.abc import Sequence
from typing import NamedTuple


class Costs(NamedTuple):
    """What decides the size of a batch."""

    call_tokens: int
    """How many tokens of padding take as long as one more run, which reads all the weights."""
    most_tokens: int
    """A larger batch is no faster, and takes more memory."""


ON_CPU, ON_GPU = Costs(32, 1024), Costs(2000, 16384)
WITHOUT_PADDING = Costs(200, 1024)
"""On a processor, where only attention computes the padding."""


def group(lengths: Sequence[int], costs: Costs) -> list[list[int]]:
    """Returns the positions in each batch. A batch ends where its padding would cost a call."""
    batches: list[list[int]] = []
    width = padding = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += width - lengths[position]
        is_full = not batches or width * (len(batches[-1]) + 1) > costs.most_tokens
        if is_full or padding > costs.call_tokens:
            batches.append([])
            width, padding = lengths[position], 0
        batches[-1].append(position)
    return batches
