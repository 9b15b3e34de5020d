"""What is alive, how large it is, and who holds it."""

import gc
from collections import defaultdict
from dataclasses import dataclass

from ndbridge import _native
from ndbridge.array import handles
from ndbridge.memory import borrow, context, exports, guard
from ndbridge.memory.dtypes import name_of

_SHOWN = 20
_EXPORT = "a ByteBuffer, until Java collects it"


def memory_stats() -> dict[str, int]:
    """Counts the engine's memory, in Java and Python together.

    `owned_bytes` were allocated by the engine, and `peak_bytes` is the most that there have been.
    `borrowed_bytes` belong to others, and are held. `exported_bytes` is the part of both that Java
    buffers keep alive. `live_arrays` are the arrays that are open.
    """
    _native.apply_releases()
    owned, borrowed, peak = _native.byte_counts()
    return {
        "owned_bytes": owned,
        "borrowed_bytes": borrowed,
        "exported_bytes": exports.totals.nbytes,
        "live_arrays": len(handles.table),
        "peak_bytes": peak,
    }


def leak_report() -> str:
    """Describes each block of live memory: its size, its holders and, in guard mode, its origin."""
    _native.apply_releases()
    storages = list(context.storages.snapshot().values())
    return _describe(storages, _holders(0)) or "No memory is alive."


@dataclass(frozen=True)
class Baseline:
    """What was alive at one moment."""

    handle: int
    storages: dict[int, context.Storage]

    @classmethod
    def take(cls) -> "Baseline":
        """Notes what is alive now."""
        return cls(handles.next_handle(), context.storages.snapshot())

    def leaks(self, *, count_exports: bool = True) -> str:
        """Describes what was made since and is still alive, and guard mode's findings, if any."""
        gc.collect()
        _native.apply_releases()
        holders = _holders(self.handle)
        leaked = [
            storage
            for key, storage in context.storages.snapshot().items()
            if (self.storages.get(key) is not storage or set(holders[key]) - {_EXPORT})
            and (count_exports or holders[key] != [_EXPORT])
        ]
        return "\n".join(filter(None, [_describe(leaked, holders), *borrow.take_violations()]))


def _holders(after: int) -> defaultdict[int, list[str]]:
    holders: defaultdict[int, list[str]] = defaultdict(list)
    for handle, value in sorted(handles.table.snapshot().items()):
        if handle > after:
            language = "Python" if handle & handles.PYTHON else "Java"
            for storage in handles.storages_of(value):
                holders[storage.key].append(
                    f"a {language} NDArray {value.shape} {name_of(value.dtype)}"
                )
    for key in list(exports.pins):
        holders[key].append(_EXPORT)
    return holders


def _describe(storages: list[context.Storage], holders: defaultdict[int, list[str]]) -> str:
    if not storages:
        return ""
    lines = [f"{sum(s.nbytes for s in storages):,} bytes are alive in {len(storages)} block(s):"]
    for storage in sorted(storages, key=lambda s: -s.nbytes)[:_SHOWN]:
        names = holders[storage.key] or ["a NumPy view, a DLPack export, a gradient or a model"]
        who = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        kind = "borrowed" if storage.borrowed else "owned"
        lines.append(f"- {storage.nbytes:,} bytes, {kind}, held by {who}")
        if storage.origin:
            lines.append(f"  made at:\n{storage.origin.rstrip()}")
    if len(storages) > _SHOWN:
        lines.append(f"- and {len(storages) - _SHOWN} smaller blocks")
    if not guard.ENABLED:
        lines.append("Set NDBRIDGE_GUARD=1 to see where each was made.")
    return "\n".join(lines)
