"""Writes down what a recording says, by transformers' pipeline."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.models import lanes
from ndbridge.models.hub import tasks
from ndbridge.models.hub.library.source import Source
from ndbridge.models.hub.settings import Settings

_WHISPER_SECONDS = 30
# The memory of a network without a window of its own grows with the square of the length.
_MOST_SECONDS_WHOLE, _CHUNK_SECONDS = 120, 30
_LEAST_SECONDS = 0.03  # Less holds no word, and is less than a first convolution takes.
_MOST_CHANNELS = 8
_RATES = range(1000, 768_001)


def load(source: Source) -> tuple[tasks.Solver, Any]:
    is_ctc = source.plan.repository.architecture.endswith("ForCTC")
    kind = "AutoModelForCTC" if is_ctc else "AutoModelForSpeechSeq2Seq"
    model = source.place(source.network(kind, optional="masked_spec_embed"))
    pipeline = transformers.AutomaticSpeechRecognitionPipeline(
        model=model,
        feature_extractor=source.part("AutoFeatureExtractor"),
        tokenizer=source.tokenizer(),
        device=source.device,
    )
    rate = pipeline.feature_extractor.sampling_rate
    # Each step of the network, of which a long recording has thousands, is a chance to give up.
    stepper = model if is_ctc else model.get_decoder()
    stepper.register_forward_pre_hook(lambda *_: lanes.current().check())

    def transcribe(samples: Array, settings: Settings) -> str:
        seconds, how = len(samples) / rate, dict(settings)
        if is_ctc and how:
            raise ValueError(f"this model has no setting {min(how)}")
        if model.config.model_type == "whisper":
            how.update({"return_timestamps": True} if seconds > _WHISPER_SECONDS else {})
        elif seconds > _MOST_SECONDS_WHOLE:
            how["chunk_length_s"] = _CHUNK_SECONDS
        return "" if seconds < _LEAST_SECONDS else str(pipeline(samples, **how)["text"])

    def solve(items: list[tasks.Item], settings: Settings) -> list[Any]:
        return [transcribe(read(rate, *item), settings) for item in items]

    return solve, model


def read(wanted_rate: int, sound: Any, rate: Any, channels: Any) -> Array:
    """Returns one channel of a file, its bytes or its samples, in an array that the caller owns.

    Samples without a rate have the wanted one. Those of several channels take turns, as in DJL.
    """
    if isinstance(sound, str | bytes):
        samples, rate = _decode(sound)
    else:
        samples = _as_frames(np.asarray(sound), int(channels or 0))
    if not np.isfinite(samples).all():
        raise ValueError("the recording has samples that are not finite")
    rate = round(rate or wanted_rate)
    if rate not in _RATES:
        raise ValueError(f"a recording has 1,000 to 768,000 samples a second, not {rate}")
    mono: Array = samples.mean(1, FLOAT32)
    if rate == wanted_rate or not len(mono):
        return mono
    from scipy.signal import resample_poly

    common = math.gcd(rate, wanted_rate)
    return np.asarray(resample_poly(mono, wanted_rate // common, rate // common), FLOAT32)


def _decode(file: str | bytes) -> tuple[Array, int]:
    import soundfile

    with Path(file).open("rb") if isinstance(file, str) else io.BytesIO(file) as stream:
        try:
            samples, rate = soundfile.read(stream, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            what = file if isinstance(file, str) else "the recording"
            raise ValueError(
                f"{what} is no WAV, FLAC, Ogg, MP3 or AIFF file: {error.error_string}"
            ) from None
    return samples, rate


def _as_frames(samples: Array, channels: int) -> Array:
    """Returns a row for each moment, with values from -1 to 1."""
    if samples.dtype in (np.int16, np.int32):
        samples = samples / -float(np.iinfo(samples.dtype).min)
    if samples.dtype.kind != "f":
        raise TypeError(f"a recording is a file, or floats, int16 or int32, not {samples.dtype}")
    if samples.ndim == 1 and channels >= 0 and not len(samples) % (channels or 1):
        return samples.reshape(-1, channels or 1)
    if samples.ndim == 2 and 0 < min(samples.shape) <= _MOST_CHANNELS:
        return samples if samples.shape[1] <= _MOST_CHANNELS else samples.T
    raise ValueError(f"samples of shape {samples.shape} do not make {channels or 'some'} channels")
