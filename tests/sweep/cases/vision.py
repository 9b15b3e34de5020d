"""Every network of `paddle.vision.models`."""

import functools

from paddle.vision import models

from sweep.case import Input, LayerCase


def cases():
    for name in filter(str.islower, models.__all__):
        side = {"alexnet": 224, "googlenet": 224, "inception_v3": 79}.get(name, 49)
        feed = Input((-1, 3, -1, -1), ((1, 3, side, side), (2, 3, side + 2, side + 1)))
        if name.startswith("shufflenet"):  # Paddle can export it only for one size.
            feed = Input((-1, 3, side, side), ((1, 3, side, side), (2, 3, side, side)))
        layer = functools.partial(getattr(models, name), num_classes=7)
        yield LayerCase(name, layer, (feed,), tries_bad_inputs=False)
    yield LayerCase("lenet", models.LeNet, (Input((-1, 1, 28, 28), ((2, 1, 28, 28),)),))
