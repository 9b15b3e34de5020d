"""An error is the same to Java whether it was raised in this process or in a worker."""

import json

import pytest

from ndbridge import failures

KNOWN = [known for kind in failures.KINDS[:-1] for known in kind.errors]


def seen_by_java(error):
    number, message, _ = failures.describe(error, None)
    return failures.KINDS[number].thrown, failures.KINDS[number].cause, message


@pytest.mark.parametrize("kind", [*KNOWN, ZeroDivisionError, OSError, AttributeError])
@pytest.mark.parametrize("args", [(), ("why",)])
def test_an_error_keeps_its_kind_and_message_on_the_way_from_a_worker(kind, args):
    arrived = failures.unpack(*json.loads(json.dumps(failures.pack(kind(*args)))))
    assert seen_by_java(arrived) == seen_by_java(kind(*args))
    assert type(arrived) is kind or kind not in KNOWN
