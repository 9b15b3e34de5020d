"""Recurrent layers, attention, and code with branches and loops."""

import functools
import itertools

import paddle
from paddle import nn
from paddle.nn import functional as F  # noqa: N812

from sweep.case import Input, LayerCase, given

STEPS = Input((-1, -1, 8), ((2, 5, 8), (1, 1, 8), (3, 9, 8), (0, 5, 8)))


class Recurrent(nn.Layer):
    def __init__(self, cell, **options):
        super().__init__()
        self.cell = cell(8, 6, **options)

    def forward(self, x, lengths=None):
        return self.cell(x, sequence_length=lengths)


class Resumed(Recurrent):
    def forward(self, x, state):
        return self.cell(x, state)


class Stepped(nn.Layer):
    """A cell that Paddle turns into a loop."""

    def __init__(self):
        super().__init__()
        self.cell = nn.RNN(nn.GRUCell(8, 6))

    def forward(self, x):
        return self.cell(x)


class Recognizer(nn.Layer):
    """A convolution and then an LSTM, as PaddleOCR's older recognition models have."""

    def __init__(self):
        super().__init__()
        self.conv, self.cell = nn.Conv2D(3, 8, (4, 1)), nn.LSTM(8, 6, direction="bidirect")

    def forward(self, x):
        return F.softmax(self.cell(F.relu(self.conv(x)).squeeze(2).transpose([0, 2, 1]))[0])


class Dense(nn.Layer):
    def __init__(self):
        super().__init__()
        self.dense = nn.Linear(8, 8)


class Branch(Dense):
    def forward(self, x):
        if x.sum() > 0:
            y, z = self.dense(x), x
        elif paddle.shape(x)[1] > 4:
            y, z = x[:, :4], x * 3
        else:
            y, z = -x, paddle.ones([1, 1, 8])
        return y, z


class ChosenBySize(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2D(2, 2, 5)

    def forward(self, x):
        if paddle.shape(x)[2] > 4:
            x = self.conv(x)
        return x * 2


class Loop(Dense):
    def forward(self, x):
        count = paddle.zeros([], "int64")
        while count < paddle.shape(x)[1]:
            x = paddle.tanh(self.dense(x))
            if count % 2 == 0:
                x = x + 1
            count += 1
        return x, count


class Decoder(Dense):
    """Appends to a list, grows a tensor and leaves its loop early, as a text decoder does."""

    def forward(self, x):
        state, states, seen = x[:, 0], [], x[:, :1]
        for step in range(paddle.shape(x)[1]):
            state = self.dense(state + x[:, step])
            states.append(state)
            seen = paddle.concat([seen, state.unsqueeze(1)], 1)
            if paddle.shape(seen)[1] > 6:
                break
        return paddle.stack(states, 1), paddle.concat(states), states[0], seen


class Filled(Dense):
    def forward(self, x):
        rows = paddle.zeros_like(x)
        for step in range(paddle.shape(x)[1]):
            rows[:, step] = self.dense(x[:, step])
        return rows


def cases():
    line = Input((-1, 3, 4, 10), ((2, 3, 4, 10), (1, 3, 4, 32), (0, 3, 4, 10)))
    yield LayerCase("recognizer", Recognizer, (line,))
    for activation in ("relu", "gelu"):

        def encoder(activation=activation):
            return nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, 0.1, activation), 2)

        yield LayerCase(f"transformer encoder with {activation}", encoder, (STEPS,))
    three, lengths = Input((-1, -1, 8), ((4, 3, 8),)), given((4,), dtype="int64", between=(1, 4))
    for cell, options in itertools.product(
        (nn.LSTM, nn.GRU, nn.SimpleRNN), ({}, {"num_layers": 2, "direction": "bidirect"})
    ):
        name, layer = f"{cell.__name__} {options}", functools.partial(Recurrent, cell, **options)
        yield LayerCase(name, layer, (STEPS,))
        yield LayerCase(f"{name} with lengths", layer, (three, lengths))
    relu = functools.partial(Recurrent, nn.SimpleRNN, activation="relu", time_major=True)
    yield LayerCase("SimpleRNN with relu", relu, (STEPS,))
    state = Input((2, -1, 6), ((2, 4, 6),))
    yield LayerCase("GRU resumed", functools.partial(Resumed, nn.GRU, num_layers=2), (three, state))
    for layer in (Stepped, Branch, Loop, Decoder, Filled):
        yield LayerCase(f"{layer.__name__} by control flow", layer, (STEPS,))
    picture = Input((-1, 2, -1, -1), ((1, 2, 5, 5), (1, 2, 1, 1)))
    yield LayerCase("ChosenBySize by control flow", ChosenBySize, (picture,))
