"""A model that computes nothing, so that a call costs only its crossing."""

from collections.abc import Callable

import numpy as np


def rows(x: np.ndarray) -> np.ndarray:
    return x.reshape(-1, 256)


def rows_of_bytes(data: bytes) -> bytes:
    """The same, for bridges that move arrays fastest as bytes."""
    return rows(np.frombuffer(data, np.float32)).tobytes()


def shout(text: str) -> str:
    return text.upper()


def load(model_dir: str, options: dict[str, str]) -> Callable[..., object]:
    return shout if options.get("function") == "shout" else rows


if __name__ == "__main__":
    import sys

    from py4j.clientserver import ClientServer, JavaParameters, PythonParameters

    class Entry:
        apply = staticmethod(rows_of_bytes)

        class Java:
            implements = ("java.util.function.Function",)

    server = ClientServer(
        JavaParameters(), PythonParameters("127.0.0.1", 0, daemonize=True), Entry()
    )
    print(server.get_callback_server().get_listening_port(), flush=True)
    sys.stdin.read()
