"""The models that OCR uses when it is given none: PaddlePaddle's own, from the hub."""

import shutil
import tempfile
from pathlib import Path

from ndbridge.environment import requirements
from ndbridge.models.hub.fetching import download

SCHEME = "ocr://"
URL = f"{SCHEME}small"

_SIZES = ("tiny", "small", "medium")
_FILES = ("inference.onnx", "inference.yml")


def fetch(url: str = URL) -> str:
    """Returns a folder with det, rec and cls. Once it has succeeded, it also does so offline."""
    size = url.removeprefix(SCHEME).rstrip("/")
    if size not in _SIZES:
        raise ValueError(f"{url} is none of {', '.join(SCHEME + size for size in _SIZES)}")
    return requirements.fetch(f"{url} needs", _gather, size)


def _gather(size: str) -> str:
    names = {"det": f"PP-OCRv6_{size}_det", "rec": f"PP-OCRv6_{size}_rec"}
    names["cls"] = "PP-LCNet_x0_25_textline_ori"
    parts = {x: Path(download(f"hf://PaddlePaddle/{names[x]}_onnx", _FILES)) for x in names}
    # Beside the recognizer's snapshots in the client's cache, so that it goes when they do.
    commits = "-".join(snapshot.name[:10] for snapshot in parts.values())
    folder = parts["rec"].parents[1] / f"ndbridge-{commits}"
    if not folder.is_dir():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            for part, snapshot in parts.items():
                Path(scratch, "all", part).mkdir(parents=True)
                for name in _FILES:
                    shutil.copyfile(snapshot / name, Path(scratch, "all", part, name))
            try:
                Path(scratch, "all").rename(folder)
            except OSError:
                if not folder.is_dir():  # Or else another process was faster.
                    raise
    return str(folder)
