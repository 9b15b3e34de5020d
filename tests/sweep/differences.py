"""Where the engine's answer is not eager Paddle's, and why."""

import re

MEETS_NAN = "not finite|after a log|softmax of a mask"
"""The runs in which a NaN may go on where Paddle loses it, as its ReLU does, which makes it 0."""

_RANK_OF_NAN = "Paddle does not say where NaN ranks"
# The pattern of a case's name, that of an input's label, and the reason.
_KNOWN = [
    ("^topk with indices", "ties", "Paddle does not say in which order it gives equal elements"),
    ("^(argm|norms|topk|equal)|max.pool|one channel|^random", "not finite", _RANK_OF_NAN),
    ("^(argmax|topk|max pooling|one channel).*after a log", "", _RANK_OF_NAN),
    ("^old bilinear resize, after a log", "", "Paddle weighs an infinity by 0, and gets NaN"),
    ("^matmul of int", "with -?[29]", "Paddle multiplies integers as floats"),
    ("^clip below", "with [29]", "Paddle exports a float as the open end"),
    ("divide of float32, negated", "ties", "Paddle's negation of 0 is 0, and not -0"),
    ("^swish of rank 0", "large", "ONNX Runtime's sigmoid is 0 where it is below 1e-8"),
    ("^(log_sigmoid|softmax of rank)", "not finite", "Paddle gives NaN for minus infinity"),
    ("^divide of int", "", "Paddle 2 exports a division of integers, and Paddle 3 one of floats"),
    ("^layer_norm bare", r"\(1, 16|of shape", "Python checks the size, and the export drops that"),
    ("^pad circular", r"\(0, ", "ONNX Runtime refuses to wrap a batch of no rows"),
    ("^random", r"\(1, 16", "eager Paddle also runs the ops that no output depends on"),
    ("^sqrt", "not finite", "ONNX Runtime's root of minus infinity is infinity"),
    ("^log, after a product", "not finite", "the logarithm magnifies a rounding near 0"),
    ("^(arange|steps) by an input", "with 9223372036854775807", "Paddle's count overflows"),
    ("^take_along_axis", "of shape", "Python broadcasts the index, and the export drops that"),
    ("^(full|reshape) by an input", "input 1", "Paddle 2 exports a size without checking it"),
    ("^variance", r"\(4, [01], 6\)", "Paddle 2 exports another formula"),
    ("^Filled", r"\(2, 0, 8\)", "Paddle 2 exports no result for a loop of no rounds"),
    ("^(nms|generate_prop|deform)", "nan|not finite", "Paddle does not say where a box of NaN is"),
    ("^prior_box", r"\b0\b[,)]|no rows", "Paddle gives zeros for an empty input"),
    ("^distribute_fpn", r"\(1, 4\)", "Paddle counts a box twice after a picture that has none"),
    (r"^gather by \(\)", "gradient", "Paddle sends that of a lone index to one element only"),
    ("^scatter$", "gradient", "Paddle gives one also to a row that a later row overwrites"),
    ("^log1p of float", "gradient", "Paddle gives one also below -1, where the result is NaN"),
    ("^norm computed", "gradient", "Paddle gives none to a batch norm's mean and variance"),
    ("R-CNN$", "gradient", "Paddle passes none through the boxes that its NMS keeps"),
    ("after a log", "gradient", "Paddle's kernels pass none through some NaNs"),
    ("^log, after", "gradient", "the logarithm magnifies a rounding near 0"),
    ("linear.*after a convolution", "not finite", "Paddle weighs an infinity by 0, and gets NaN"),
]


def is_known(case, label):
    return any(re.search(name, case) and re.search(run, label) for name, run, _ in _KNOWN)
