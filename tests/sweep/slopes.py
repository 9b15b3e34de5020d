"""What Paddle and the engine must agree on to compare gradients. It imports neither."""

import hashlib
import math

import numpy as np

_SAMPLED = 2000


def seed(shape):
    """Returns the gradient that an output gets. With all ones, a softmax would pass none on."""
    return np.asarray(np.cos(np.arange(math.prod(shape), dtype=float) + 0.5).reshape(shape))


def sample(gradient):
    """Returns elements from all over a gradient, since a network's are too many to keep."""
    flat = np.ravel(gradient)
    if flat.size <= _SAMPLED:
        return flat.copy()
    return flat[np.random.default_rng(0).integers(flat.size, size=_SAMPLED)]


def fingerprint(weight):
    """Returns what tells a random weight from the others, where it has no lasting name."""
    return hashlib.sha256(weight.tobytes()).hexdigest()
