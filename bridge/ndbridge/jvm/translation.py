"""Where the pickles of version 0.1.0 look for these classes."""

from ndbridge.jvm.driving.translation import Classification, Detection

__all__ = ["Classification", "Detection"]
