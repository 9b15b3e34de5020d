"""What each op of a .pdmodel is in a .json, which is what the rules are written for."""

from typing import NamedTuple


class OldOp(NamedTuple):
    """Where a .pdmodel has the operands and the results of an op, in the order of a .json."""

    name: str
    operands: list[list[str]]
    """For each, the slots or attributes that may have it. The first that has anything counts."""
    results: list[str]
    renamed: dict[str, str]
    """The new names of attributes."""


def _row(text: str, **renamed: str) -> OldOp:
    """Reads `name: X Tensor|attribute > Out`. A star marks a slot that holds a list."""
    name, _, text = text.rpartition(":")
    operands, _, results = text.partition(">")
    sources = [each.split("|") for each in operands.split()]
    return OldOp(name, sources, results.split() or ["Out"], renamed)


def _same(names: str, text: str, **renamed: str) -> dict[str, OldOp]:
    """Returns the rows of ops that keep their names, or that are written `old=new`."""
    pairs = (each.partition("=") for each in names.split())
    return {old: _row(f"{new or old}:{text}", **renamed) for old, _, new in pairs}


_AXES = "AxisTensor|AxisTensorList*|dim"
_STARTS, _ENDS = "StartsTensor|StartsTensorList*|starts", "EndsTensor|EndsTensorList*|ends"
_VALUES = {f"{kind}_values": "values" for kind in ("bool", "fp32", "fp64", "int32", "int64")}
_RESIZE = "X OutSize SizeTensor* Scale"

OLD_OPS: dict[str, OldOp] = {
    **_same(
        """
        abs acos asin atan ceil cos cosh erf exp expm1 floor log log10 log1p log2 reciprocal round
        rsqrt sign sin sinh sqrt square tan trunc isfinite_v2=isfinite isinf_v2=isinf isnan_v2=isnan
        logical_not bitwise_not assign share_data relu relu6 sigmoid tanh silu swish mish elu celu
        selu gelu softplus softsign logsigmoid softmax log_softmax hard_sigmoid=hardsigmoid
        hard_swish=hardswish brelu=hardtanh flatten_contiguous_range=flatten flip p_norm
        pixel_shuffle pixel_unshuffle channel_shuffle logsumexp tril_triu pad2d
        flatten2=flatten_v1
        """,
        "X",
    ),
    **_same(
        """
        elementwise_add=add elementwise_sub=subtract elementwise_mul=multiply elementwise_div=divide
        elementwise_floordiv=floor_divide elementwise_mod=remainder elementwise_pow
        elementwise_max=maximum elementwise_min=minimum equal not_equal greater_than greater_equal
        less_than less_equal logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor
        bmm dot mul matmul=matmul_v1 expand_as_v2=expand_as
        """,
        "X Y",
    ),
    **_same(
        "reduce_sum=sum reduce_mean=mean reduce_max=max reduce_min=min reduce_prod=prod "
        "reduce_amax=amax reduce_amin=amin reduce_all=all reduce_any=any frobenius_norm",
        f"X {_AXES}",
        keep_dim="keepdim",
    ),
    **_same("conv2d depthwise_conv2d conv3d", "Input Filter > Output"),
    **_same(
        "conv2d_transpose depthwise_conv2d_transpose conv3d_transpose",
        "Input Filter output_size > Output",
    ),
    **{
        f"{method}_interp_v2": _row(f"{method}_interp: {_RESIZE}", data_layout="data_format")
        for method in ("nearest", "linear", "bilinear", "trilinear", "bicubic")
    },
    **_same(
        "nearest_interp=interp_v1 bilinear_interp=interp_v1", _RESIZE, data_layout="data_format"
    ),
    **_same("arg_max=argmax arg_min=argmin cumsum", "X axis"),
    **_same("reshape reshape2=reshape", "X ShapeTensor*|Shape|shape"),
    **_same("squeeze2=squeeze unsqueeze2=unsqueeze", "X AxesTensor|AxesTensorList*|axes"),
    **_same("transpose transpose2=transpose", "X", axis="perm"),
    **_same("top_k=topk top_k_v2=topk", "X K|k > Out Indices"),
    **_same("gather_nd index_sample index_select", "X Index", dim="axis"),
    **_same("pool2d pool3d", "X ksize"),
    **_same("meshgrid broadcast_tensors", "X* > Out*"),
    **_same("layer_norm instance_norm group_norm", "X Scale Bias > Y", data_layout="data_format"),
    "affine_channel": _row("affine_channel: X Scale Bias", data_layout="data_format"),
    "affine_grid": _row("affine_grid: Theta OutputShape|output_shape > Output"),
    "argsort": _row("argsort: X > Out Indices"),
    "assign_value": _row(
        "assign_value:",
        **_VALUES,
    ),
    "atan2": _row("atan2: X1 X2"),
    "batch_norm": _row("batch_norm: X Mean Variance Scale Bias > Y", data_layout="data_format"),
    "box_coder": _row("box_coder: PriorBox PriorBoxVar TargetBox > OutputBox"),
    "cast": _row("cast: X", out_dtype="dtype"),
    "clip": _row("clip: X Min|min Max|max"),
    "concat": _row("concat: X* AxisTensor|axis"),
    "deformable_conv": _row("deformable_conv: Input Offset Filter Mask > Output"),
    "distribute_fpn_proposals": _row(
        "distribute_fpn_proposals: FpnRois RoisNum > MultiFpnRois* MultiLevelRoIsNum* RestoreIndex"
    ),
    "dropout": _row("dropout: X Seed dropout_prob", dropout_implementation="mode"),
    "einsum": _row("einsum: Operands*"),
    "expand": _row("tile: X ExpandTimes|expand_times_tensor*|expand_times"),
    "expand_v2": _row("expand: X Shape|expand_shapes_tensor*|shape"),
    "eye": _row("eye: num_rows num_columns"),
    "fill_any_like": _row("full_like: X value"),
    "fill_constant": _row(
        "full_with_tensor: ValueTensor|str_value|value ShapeTensor|ShapeTensorList*|shape"
    ),
    "fill_constant_batch_size_like": _row("full_batch_size_like: Input str_value|value"),
    "gather": _row("gather: X Index Axis|axis"),
    "generate_proposals_v2": _row(
        "generate_proposals: Scores BboxDeltas ImShape Anchors Variances "
        "> RpnRois RpnRoiProbs RpnRoisNum",
        pre_nms_topN="pre_nms_top_n",
        post_nms_topN="post_nms_top_n",
    ),
    "grid_sampler": _row("grid_sample: X Grid > Output"),
    "increment": _row("increment: X", step="value"),
    "index_put": _row("index_put: x indices* value > out"),
    "leaky_relu": _row("leaky_relu: X", alpha="negative_slope"),
    "linspace": _row("linspace: Start Stop Num"),
    "lod_array_length": _row("array_length: X"),
    "lookup_table_v2": _row("embedding: Ids W"),
    "masked_select": _row("masked_select: X Mask > Y"),
    "matmul_v2": _row("matmul: X Y", trans_x="transpose_x", trans_y="transpose_y"),
    "matrix_nms": _row("matrix_nms: BBoxes Scores > Out Index RoisNum"),
    "max_pool2d_with_index": _row("max_pool2d_with_index: X > Out Mask", ksize="kernel_size"),
    "multiclass_nms3": _row("multiclass_nms3: BBoxes Scores RoisNum > Out Index NmsRoisNum"),
    "nms": _row("nms: Boxes > KeepBoxesIdxs", iou_threshold="threshold"),
    "one_hot_v2": _row("one_hot: X depth_tensor|depth"),
    "pad": _row("pad: X pad_value"),
    "pad3d": _row("pad3d: X Paddings|paddings", value="pad_value"),
    "pow": _row("pow: X FactorTensor|factor"),
    "prelu": _row("prelu: X Alpha"),
    "prior_box": _row("prior_box: Input Image > Boxes Variances"),
    "put_along_axis": _row(
        "put_along_axis: Input Index Value > Result",
        Axis="axis",
        Reduce="reduce",
        Include_self="include_self",
    ),
    "range": _row("arange: Start End Step"),
    "read_from_array": _row("array_read: X I"),
    "repeat_interleave": _row("repeat_interleave: X", Repeats="repeats", dim="axis"),
    "rnn": _row("rnn: Input PreState* WeightList* SequenceLength > Out - State*"),
    "roi_align": _row("roi_align: X ROIs RoisNum"),
    "roll": _row("roll: X ShiftsTensor|shifts"),
    "scale": _row("scale: X ScaleTensor|scale"),
    "scatter": _row("scatter: X Ids Updates"),
    "scatter_nd_add": _row("scatter_nd_add: X Index Updates"),
    "select_input": _row("select_input: Mask X*"),
    "sequence_mask": _row("sequence_mask: X MaxLenTensor|maxlen > Y", out_dtype="dtype"),
    "set_value": _row(
        f"set_value: Input ValueTensor {_STARTS} {_ENDS} StepsTensorList*|steps",
        **_VALUES,
    ),
    "shape": _row("shape: Input"),
    "shuffle_channel": _row("channel_shuffle: X", group="groups"),
    "size": _row("numel: Input"),
    "slice": _row(f"slice: Input {_STARTS} {_ENDS}"),
    "split": _row("split: X SectionsTensorList*|sections AxisTensor|axis > Out*"),
    "stack": _row("stack: X* > Y"),
    "strided_slice": _row(
        f"strided_slice: Input {_STARTS} {_ENDS} StridesTensor|StridesTensorList*|strides"
    ),
    "sum": _row("add_n: X*"),
    "take_along_axis": _row("take_along_axis: Input Index > Result", Axis="axis"),
    "tensor_array_to_tensor": _row("array_to_tensor: X"),
    "tile": _row("tile: X RepeatTimes|repeat_times_tensor*|repeat_times"),
    "unbind": _row("unbind: X > Out*"),
    "unfold": _row("unfold: X > Y"),
    "unstack": _row("unstack: X > Y*"),
    "where": _row("where: Condition X Y"),
    "where_index": _row("nonzero: Condition"),
    "write_to_array": _row("array_write: Out X I"),
    "yolo_box": _row("yolo_box: X ImgSize > Boxes Scores"),
}

UNREAD_SLOTS = frozenset({"MomentumTensor", "X_W"})
"""Operands that only training reads."""

GAVE_ONE_ELEMENT = frozenset(
    "slice strided_slice squeeze sum mean max min prod all any argmax argmin numel p_norm dot "
    "matmul logsumexp frobenius_norm".split()
)
"""Ops that give a result of no axes, where before Paddle 2.5 they gave one of shape [1]."""
