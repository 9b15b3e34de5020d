"""The parts that need no model: batches, windows, streamed text, and a generator's thread."""

import threading
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ndbridge.models.hub.library import turns
from ndbridge.models.hub.library.writing import Writer
from ndbridge.models.hub.text import batches, windows

quick = settings(max_examples=60, derandomize=True, deadline=None)


@pytest.mark.slow
@quick
@given(st.lists(st.integers(1, 600), max_size=60), st.integers(0, 50))
def test_each_input_is_in_one_batch_and_padding_is_bounded(lengths, call_tokens):
    groups = batches.group(lengths, batches.Costs(call_tokens, 512))
    assert sorted(at for group in groups for at in group) == list(range(len(lengths)))
    for sizes in ([lengths[at] for at in group] for group in groups):
        assert len(sizes) == 1 or sizes[0] * len(sizes) <= 512
        assert sum(sizes[0] - size for size in sizes) <= call_tokens
        assert sizes[0] == max(sizes)


@quick
@given(st.integers(1, 400), st.integers(0, 10), st.integers(20, 64))
def test_windows_cover_a_text_and_keep_what_surrounds_it(length, lead, limit):
    owners = [None, *[0] * lead, None, *[1] * length, None]
    ids = list(range(len(owners)))
    parts = windows.split(SimpleNamespace(sequence_ids=owners, ids=ids, type_ids=ids), 1, limit)
    assert {x for part in parts for x in part.row.ids} == set(ids)
    for part in parts:
        assert len(part.row.ids) <= limit
        assert part.row.ids == [*ids[: lead + 2], *range(part.start, part.stop), ids[-1]]


class Bytes:
    """Has a token for each byte, and cleans up as transformers does."""

    clean_up_tokenization_spaces = True

    def decode(self, tokens, skip_special_tokens):
        return bytes(tokens).decode(errors="replace").replace(" .", ".").replace(" n't", "n't")


@quick
@given(st.lists(st.sampled_from(["a", "b", " ", ".", "n't", "北", "😀"]), max_size=20))
def test_pieces_join_to_the_whole_text_up_to_a_stop(parts):
    tokens, writer, pieces = list("".join(parts).encode()), Writer(Bytes(), ["b北a"]), []
    for count in range(len(tokens) + 1):
        if not writer.is_stopped:
            pieces.append(writer.advance(tokens[:count], is_last=count == len(tokens)))
    assert "".join(pieces) == Bytes().decode(tokens, True).partition("b北a")[0]


def test_a_function_runs_only_as_far_as_it_is_read_and_ends_with_its_reader():
    made, before = [], threading.active_count()

    def count(give):
        for number in range(3):
            made.append(number)
            give(number)
        raise KeyError("late")

    items = turns.items_of(count)
    assert (next(items), next(items), made) == (0, 1, [0, 1])
    items.close()
    assert (made, threading.active_count()) == ([0, 1], before)
    with pytest.raises(KeyError, match="late"):
        list(turns.items_of(count))
