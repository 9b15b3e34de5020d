"""Numbers that a call has no word for: an int beyond 64 bits, and a Decimal.

Each travels as a dict whose one key is bytes, as no other dict's is. `LongNumbers.java` is the
other side.
"""

from decimal import Decimal
from typing import Any


def pack(number: int | Decimal) -> dict[bytes, str]:
    """Returns the dict that stands for `number`."""
    return {b"int": f"{number:x}"} if isinstance(number, int) else {b"decimal": str(number)}


def unpack(value: Any) -> Any:
    """Returns the number that `value` stands for, and anything else as it is."""
    if type(value) is dict and len(value) == 1:
        ((key, digits),) = value.items()
        if type(key) is bytes:
            return int(digits, 16) if key == b"int" else Decimal(digits)
    return value
