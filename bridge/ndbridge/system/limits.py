"""Limits that a process sets on itself."""

import sys


def limit_memory(size: int) -> None:
    """Makes allocations past `size` bytes fail. Only Linux enforces such a limit."""
    if sys.platform == "linux":
        import resource

        present = resource.getrlimit(resource.RLIMIT_AS)[0]
        least = size if present == resource.RLIM_INFINITY else min(size, present)
        resource.setrlimit(resource.RLIMIT_AS, (least, least))
