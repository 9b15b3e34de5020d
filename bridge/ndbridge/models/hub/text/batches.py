"""Groups inputs of like length, so that a network computes little padding."""

from collections.abc import Sequence

CALL_TOKENS = {False: 12, True: 2000}
"""What a run of the network costs by itself, in tokens, on a processor and on a GPU."""

MOST_TOKENS = {False: 1024, True: 16384}
"""Larger batches are no faster, and take more memory."""


def group(lengths: Sequence[int], call_tokens: int, most_tokens: int) -> list[list[int]]:
    """Returns the positions in each batch. A batch ends where its padding would cost a call."""
    batches: list[list[int]] = []
    width = padding = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += width - lengths[position]
        if not batches or padding > call_tokens or width * (len(batches[-1]) + 1) > most_tokens:
            batches.append([])
            width, padding = lengths[position], 0
        batches[-1].append(position)
    return batches
