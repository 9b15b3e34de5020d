"""The variables that keep libraries from reporting their use."""

import os

_HUB = "HF_HUB_DISABLE_TELEMETRY"


def switch_off() -> None:
    """Sets each that the user has not, for this process and its children.

    A library reads its variable as it loads, and ONNX Runtime sends its first event then.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    if os.environ.setdefault(_HUB, "1").lower() not in ("0", "false", "no", "off"):
        # Many libraries obey this one. The hub's client lets it overrule its own.
        os.environ.setdefault("DO_NOT_TRACK", "1")
