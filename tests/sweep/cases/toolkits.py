"""Networks of PaddleClas, PaddleSeg, PaddleDetection and PaddleNLP, with random weights."""

import dataclasses
import functools

import paddle
from paddle import nn
from paddle.vision import ops as vision

from sweep.case import IS_PADDLE_2, Input, LayerCase
from sweep.cases.detection import multiclass_nms
from sweep.toolkits import load

CLASSIFIERS = (
    "PPLCNet_x1_0 PPLCNetV2_base PPHGNet_tiny PPHGNetV2_B0 ResNet50_vd MobileNetV3_small_x1_0 "
    "MobileNetV4_conv_small EfficientNetB0 GhostNet_x0_5 ESNet_x0_25 SE_ResNet18_vd HRNet_W18_C "
    "Res2Net50_vd_26w_4s ResNeSt50_fast_1s1x64d RepVGG_A0 DarkNet53 Xception41 RegNetX_200MF "
    "MixNet_S ConvNeXt_tiny FasterNet_T0 StarNet_S1 ViT_small_patch16_224 DeiT_tiny_patch16_224 "
    "SwinTransformer_tiny_patch4_window7_224 CSWinTransformer_tiny_224 PVT_V2_B0 LeViT_128S "
    "MobileViT_XXS"
).split()


def _classifier(name):
    load("paddleclas.ppcls.utils.logger", bare=3).init_logger()
    return getattr(load("paddleclas.ppcls.arch.backbone", bare=3), name)(class_num=7)


class _Segmenter(nn.Layer):
    def __init__(self, name, backbone=None, **options):
        super().__init__()
        models = load("paddleseg.models")
        if backbone:
            options["backbone"] = getattr(models.backbones, backbone)()
        self.net = getattr(models, name)(num_classes=4, **options)

    def forward(self, x):
        return nn.functional.softmax(self.net(x)[0], 1)


SEGMENTERS = {
    "PPLiteSeg": {"backbone": "STDC1"},
    "DeepLabV3P": {"backbone": "ResNet18_vd"},
    "PSPNet": {"backbone": "ResNet18_vd"},
    "OCRNet": {"backbone": "HRNet_W18_Small_V1", "backbone_indices": [0]},
    "FCN": {"backbone": "HRNet_W18_Small_V1"},
    "SegFormer": {"backbone": "MixVisionTransformer_B0", "embedding_dim": 32},
    "SFNet": {"backbone": "ResNet18_vd", "backbone_indices": [0, 1, 2, 3]},
    "STDCSeg": {"backbone": "STDC1"},
    "UNet": {},
    "U2Netp": {},
    "BiSeNetV2": {},
    "FastSCNN": {},
    "PPHumanSegLite": {},
}


class _Detector(nn.Layer):
    """Builds a detector as its toolkit does, from the settings that a YAML file would have."""

    def __init__(self, architecture, settings):
        super().__init__()
        load("ppdet.modeling")
        if not IS_PADDLE_2:
            _use_ops_of_paddle_3(load("ppdet.modeling.ops"))
        if architecture.endswith("RCNN"):
            settings = {"export_onnx": not IS_PADDLE_2, **settings}  # Which takes one picture.
            _keep_last_axis()
        workspace = load("ppdet.core.workspace")
        workspace.merge_config({"num_classes": 3, **settings})
        self.net = workspace.create(architecture)
        self.net.load_meanstd([])
        for name, parameter in self.net.state_dict().items():
            # A head starts with zero weights or a low bias, and every box would tie or be dropped.
            if "head" in name and not name.endswith("proj_conv.weight") and parameter.ndim == 4:
                parameter.set_value(paddle.randn(parameter.shape) / parameter[0].size ** 0.5)
        for layer in self.net.sublayers():
            if hasattr(layer, "convert_to_deploy"):
                layer.convert_to_deploy()
        if architecture in ("PicoDet", "YOLOv3", "YOLOX", "MaskRCNN"):
            self._fit_norms(1 if settings.get("export_onnx") else 2)

    def _fit_norms(self, count):
        """Or the signal would fade or swell on its way, and rounding would decide the scores."""

        def fit(norm, inputs):
            norm._mean.set_value(inputs[0].mean([0, 2, 3]))
            norm._variance.set_value(inputs[0].var([0, 2, 3]) + 0.01)

        norms = [layer for layer in self.sublayers() if hasattr(layer, "_variance")]
        hooks = [norm.register_forward_pre_hook(fit) for norm in norms]
        self.eval()
        scales = paddle.ones([count, 2])
        self(paddle.randn([count, 3, 128, 128]) * 2, 128 * scales, scales)
        for hook in hooks:
            hook.remove()

    def forward(self, image, shape, scale):
        image = image + 0 * (shape + scale).sum()  # An export must read all its inputs.
        found = self.net({"image": image, "im_shape": shape, "scale_factor": scale})
        # Rounding decides a few pixels at a mask's edge, so its area stands for it.
        masks = [found["mask"].astype("float32").sum([1, 2])] if "mask" in found else []
        return [found["bbox"], found["bbox_num"], *masks]


def _use_ops_of_paddle_3(ops):
    """PyPI's PaddleDetection writes these three ops by hand, which only a .pdmodel takes."""

    def suppress(boxes, scores, return_index=False, return_rois_num=True, rois_num=None, **options):
        rows, index, counts = multiclass_nms(boxes, scores, rois_num, **options)
        return rows, counts, index

    ops.multiclass_nms, ops.matrix_nms, ops.prior_box = (
        suppress,
        vision.matrix_nms,
        vision.prior_box,
    )


def _keep_last_axis():
    """Gives a single number the shape [1], as it had when the R-CNNs were written."""

    def patch(kind):
        index = kind.__getitem__

        def element(x, at):
            is_number = isinstance(at, paddle.Tensor | kind) and tuple(at.shape) == (1,)
            y = index(x, at.reshape([]) if is_number else at)
            return y.reshape([1]) if y.ndim == 0 else y

        kind.__getitem__ = element

    for kind in (paddle.Tensor, paddle.static.Variable if IS_PADDLE_2 else paddle.pir.Value):
        patch(kind)
    paddle.Tensor.__int__ = paddle.Tensor.__index__ = lambda x: int(x.item())
    expand = paddle.expand

    def expand_by_numbers(x, shape):
        is_eager = paddle.in_dynamic_mode()
        return expand(x, list(map(int, shape)) if is_eager else shape)

    paddle.expand = paddle.jit.not_to_static(expand_by_numbers)


def _nms(name="MultiClassNMS", **changes):
    return {"name": name, "nms_top_k": 50, "keep_top_k": 20, "score_threshold": 0.001, **changes}


def _yolo(backbone, neck, **head):
    parts = {"backbone": backbone, "neck": neck, "yolo_head": "YOLOv3Head"}
    return {
        "YOLOv3": parts | {"post_process": "BBoxPostProcess"},
        "YOLOv3Head": head,
        "BBoxPostProcess": {"decode": {"name": "YOLOBox"}, "nms": _nms()},
    }


_RESNET = {"depth": 18, "norm_type": "bn", "return_idx": [0, 1, 2, 3]}
_RCNN = {
    "backbone": "ResNet",
    "neck": "FPN",
    "rpn_head": "RPNHead",
    "bbox_head": "BBoxHead",
    "bbox_post_process": "BBoxPostProcess",
}
_ALIGN = {"resolution": 7, "sampling_ratio": 0, "aligned": True}
_RCNN_PARTS = {
    "ResNet": _RESNET,
    "FPN": {"out_channel": 32},
    "RPNHead": {
        "anchor_generator": {
            "aspect_ratios": [0.5, 1.0, 2.0],
            "anchor_sizes": [[32], [64], [128], [256], [512]],
            "strides": [4, 8, 16, 32, 64],
        },
        "test_proposal": {"min_size": 0.0, "nms_thresh": 0.7, "post_nms_top_n": 30},
    },
    "BBoxHead": {"head": "TwoFCHead", "roi_extractor": _ALIGN, "bbox_assigner": "BBoxAssigner"},
    "TwoFCHead": {"out_channel": 32},
    "BBoxPostProcess": {"decode": "RCNNBox", "nms": _nms()},
}
DETECTORS = {
    "YOLOv3": ("YOLOv3", _yolo("MobileNet", "YOLOv3FPN") | {"MobileNet": {"scale": 0.5}}),
    "PP-YOLO": (
        "YOLOv3",
        _yolo("ResNet", "PPYOLOFPN", iou_aware=True)
        | {
            "ResNet": _RESNET | {"return_idx": [1, 2, 3], "dcn_v2_stages": [3]},
            "PPYOLOFPN": {"coord_conv": True, "spp": True},
            "BBoxPostProcess": {
                "decode": {"name": "YOLOBox", "scale_x_y": 1.05},
                "nms": _nms("MatrixNMS", post_threshold=0.001, background_label=-1),
            },
        },
    ),
    "PP-YOLOE": (
        "PPYOLOE",
        {
            "depth_mult": 0.33,
            "width_mult": 0.25,
            "PPYOLOE": {"backbone": "CSPResNet", "neck": "CustomCSPPAN", "post_process": None},
            "CSPResNet": {"return_idx": [1, 2, 3], "use_large_stem": True},
            "CustomCSPPAN": {"out_channels": [768, 384, 192], "act": "swish", "spp": True},
            "PPYOLOEHead": {"nms": _nms()},
        },
    ),
    "PicoDet": (
        "PicoDet",
        {
            "PicoDet": {"backbone": "LCNet", "neck": "LCPAN", "head": "PicoHeadV2"},
            "LCNet": {"scale": 0.75, "feature_maps": [3, 4, 5]},
            "LCPAN": {"out_channels": 96, "num_features": 4},
            "PicoHeadV2": {
                "conv_feat": {"name": "PicoFeat", "feat_in": 96, "feat_out": 96, "num_convs": 2}
                | {"num_fpn_stride": 4, "share_cls_reg": True, "use_se": True},
                "fpn_stride": [8, 16, 32, 64],
                "feat_in_chan": 96,
                "reg_max": 7,
                "loss_class": "VarifocalLoss",
                "cell_offset": 0.5,
                "nms": _nms(),
            },
        },
    ),
    "YOLOX": (
        "YOLOX",
        {
            "depth_mult": 0.33,
            "width_mult": 0.25,
            "CSPDarkNet": {"arch": "X", "return_idx": [2, 3, 4]},
            "YOLOXHead": {"nms": _nms(), "loss_weight": {}, "assigner": "SimOTAAssigner"},
        },
    ),
    "SSD": (
        "SSD",
        {
            "SSD": {"backbone": "MobileNet", "ssd_head": "SSDHead"}
            | {"post_process": "BBoxPostProcess"},
            "MobileNet": {"scale": 0.5, "feature_maps": [11, 13]},
            "SSDHead": {
                "anchor_generator": {"steps": [0, 0], "aspect_ratios": [[2.0], [2.0, 3.0]]}
                | {"min_sizes": [60.0, 105.0], "max_sizes": [[], 150.0]}
            },
            "BBoxPostProcess": {"decode": {"name": "SSDBox"}, "nms": _nms()},
        },
    ),
    "FCOS": (
        "FCOS",
        {
            "FCOS": {"backbone": "ResNet", "neck": "FPN", "fcos_head": "FCOSHead"},
            "ResNet": _RESNET | {"return_idx": [1, 2, 3]},
            "FPN": {"out_channel": 256, "spatial_scales": [0.125, 0.0625, 0.03125]}
            | {"extra_stage": 2, "has_extra_convs": True, "use_c5": False},
            "FCOSHead": {"fcos_feat": {"name": "FCOSFeat", "norm_type": "gn"}, "nms": _nms()},
        },
    ),
    "DETR": (
        "DETR",
        {
            "hidden_dim": 32,
            "DETR": {"backbone": "ResNet", "transformer": "DETRTransformer"}
            | {"detr_head": "DETRHead", "post_process": "DETRBBoxPostProcess"},
            "ResNet": _RESNET | {"return_idx": [3]},
            "DETRTransformer": {"num_queries": 10, "nhead": 4, "dim_feedforward": 64}
            | {"num_encoder_layers": 2, "num_decoder_layers": 2},
            "DETRBBoxPostProcess": {"num_top_queries": 5},
        },
    ),
    "Faster R-CNN": ("FasterRCNN", {"FasterRCNN": _RCNN, **_RCNN_PARTS}),
    "Mask R-CNN": (
        "MaskRCNN",
        {
            "MaskRCNN": _RCNN | {"mask_head": "MaskHead", "mask_post_process": "MaskPostProcess"},
            "MaskHead": {"head": "MaskFeat", "roi_extractor": _ALIGN, "share_bbox_feat": False},
            "MaskFeat": {"num_convs": 1, "out_channel": 32},
            "MaskPostProcess": {"binary_thresh": 0.3},  # Random weights give about 0.5.
            **_RCNN_PARTS,
        },
    ),
}


class _Reader(nn.Layer):
    def __init__(self, module, family, head, **sizes):
        super().__init__()
        load("paddlenlp.data")  # Which must come first, as the two import each other.
        source = load(f"paddlenlp.transformers.{module}.modeling")
        small = {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 64}
        small |= {"num_hidden_layers": 2, "num_attention_heads": 4}
        self.net = getattr(source, family + head)(
            getattr(source, f"{family}Config")(**small | sizes)
        )

    def forward(self, ids):
        return self.net(ids)


READERS = {
    "BERT": ("bert", "Bert", "ForSequenceClassification"),
    "ERNIE": ("ernie", "Ernie", "ForTokenClassification"),
    "ERNIE-M": ("ernie_m", "ErnieM", "ForSequenceClassification"),
    "RoBERTa": ("roberta", "Roberta", "ForQuestionAnswering"),
    "ALBERT": ("albert", "Albert", "ForSequenceClassification"),
    "ELECTRA": ("electra", "Electra", "ForSequenceClassification"),
    "DistilBERT": ("distilbert", "DistilBert", "ForSequenceClassification"),
    "TinyBERT": ("tinybert", "TinyBert", "ForSequenceClassification"),
    "RoFormer": ("roformer", "RoFormer", "ForSequenceClassification"),
}


def cases():
    def case(name, layer, *inputs):
        return LayerCase(name, layer, inputs, tries_bad_inputs=False)

    for name in CLASSIFIERS:
        side = 256 if name.startswith("MobileViT") else 224
        picture = Input((-1, 3, side, side), ((1, 3, side, side), (2, 3, side, side)))
        yield case(f"PaddleClas {name}", functools.partial(_classifier, name), picture)
    picture = Input((-1, 3, -1, -1), ((1, 3, 128, 128), (2, 3, 128, 192)))
    for name, options in SEGMENTERS.items():
        yield case(f"PaddleSeg {name}", functools.partial(_Segmenter, name, **options), picture)
    for name, (architecture, settings) in DETECTORS.items():
        shape, scale = (Input((-1, 2), ((1, 2), (2, 2)), between=b) for b in ((128, 128), (1, 2)))
        layer, inputs = (
            functools.partial(_Detector, architecture, settings),
            (picture, shape, scale),
        )
        if architecture.endswith("RCNN") and not IS_PADDLE_2:
            inputs = [dataclasses.replace(each, shapes=each.shapes[:1]) for each in inputs]
        yield case(f"PaddleDetection {name}", layer, *inputs)
    ids = Input((-1, -1), ((1, 7), (3, 12)), "int64", (0, 50))
    for name, parts in READERS.items():
        yield case(f"PaddleNLP {name}", functools.partial(_Reader, *parts), ids)
