"""Calls of a Python model from Java: with a short text beside Jep, and on two threads."""

from measure import jmh
from run import Row, compare

ROUNDS = 3


def rows() -> list[Row]:
    text, jep = (jmh("PythonServing.shout", bridge=name) for name in ("ndbridge", "Jep"))
    two, one = (jmh("PythonServing.embed", threads=count) for count in (2, 1))
    return [
        Row("Python model, a short text in and out", text, "Jep", jep, 1),
        Row("onnxruntime with threads=2, from 2 threads", two, "1 thread", one, 1 / 1.8),
    ]


if __name__ == "__main__":
    print(*compare(rows(), ROUNDS)[0][2:], sep="\n")
