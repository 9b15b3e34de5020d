"""On a GPU, models give the answers that they give on the processor. `make test-gpu` runs this."""

import numpy as np
import pytest
import torch

import ndbridge
from support import RESNET, ROOT, hub


def on_both(name, *inputs, **options):
    """Returns the answer on each device, once the GPU's memory has been seen to be in use."""
    with ndbridge.load_model(name, options=options) as model:
        expected = model.predict(*inputs)
    torch.cuda.empty_cache()
    free = torch.cuda.mem_get_info()[0]
    with ndbridge.load_model(name, options=options, device="gpu") as model:
        assert torch.cuda.mem_get_info()[0] < free - (20 << 20)
        return model.predict(*inputs), expected


@pytest.mark.parametrize(
    ("name", "options"), [(hub.EXPORTED, {}), (f"hf://{hub.EMBEDDER}", {"runtime": "torch"})]
)
def test_embedding(name, options):
    np.testing.assert_allclose(*on_both(name, hub.TEXTS, **options), atol=2e-3)


@pytest.mark.parametrize(
    ("name", "value"),
    [(hub.SENTIMENT, "A fine film."), ("timm/resnet18.a1_in1k", RESNET / "cat.png")],
)
def test_classification(name, value):
    found, expected = on_both(f"hf://{name}", value, runtime="torch")
    assert found[0] == pytest.approx(expected[0], abs=1e-2)


@pytest.mark.parametrize(
    ("name", "value"),
    [(hub.CHAT, "one, two, three,"), ("openai/whisper-tiny", ROOT / "tests/data/weather.flac")],
)
def test_writing(name, value):
    found, expected = on_both(
        f"hf://{name}", value, **({"maxNewTokens": 4} if name == hub.CHAT else {})
    )
    assert found == expected
