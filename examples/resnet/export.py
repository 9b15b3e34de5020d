"""Exports pretrained ResNet-18 to Paddle's format, with its labels and a photo of a cat.

The weights are timm's resnet18.a1_in1k (Apache-2.0). The photo is scikit-image's (CC0).
"""

import json
import sys
import tempfile
import warnings
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from skimage import data, io

warnings.filterwarnings("ignore", "No ccache found")

import paddle  # noqa: E402 - after the filter


def export(folder: Path) -> None:
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    state = {
        name.replace("running_mean", "_mean").replace("running_var", "_variance"): values
        for name, values in weights.items()
        if not name.endswith("num_batches_tracked")
    }
    state["fc.weight"] = state["fc.weight"].T
    network = paddle.vision.models.resnet18()
    missing, unexpected = network.set_state_dict(state)
    if missing or unexpected:
        raise ValueError(f"the weights lack {missing}, and have {unexpected} too many")
    network.eval()
    image = paddle.static.InputSpec([None, 3, None, None], "float32", "image")
    paddle.jit.save(network, str(folder / "inference"), input_spec=[image])

    config = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_bytes())
    labels = [config["id2label"][str(number)] for number in range(1000)]
    (folder / "synset.txt").write_text("\n".join(labels) + "\n", encoding="utf-8")
    io.imsave(folder / "cat.png", data.chelsea())


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.parent.mkdir(parents=True, exist_ok=True)
    # The folder appears only when it is whole.
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        export(Path(scratch) / "model")
        (Path(scratch) / "model").rename(target)
