"""`ndbridge ocr`, which needs no JVM."""

import argparse
import contextlib
import dataclasses
import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ndbridge.errors import ModelError
from ndbridge.models import loading
from ndbridge.models.interface import Call, Predictor, Request
from ndbridge.models.ocr import defaults
from ndbridge.ocr.document import Page, page_of


def add_to(commands: Any) -> None:
    """Adds the command to the subparsers of `ndbridge`."""
    parser = commands.add_parser("ocr", help="print the text of scans, photos and PDFs")
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path, help="a picture or a PDF")
    parser.add_argument(
        "--models",
        metavar="FOLDER",
        default=defaults.URL,
        help="has the models det and rec; by default %(default)s, from the hub",
    )
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each file")
    parser.add_argument(
        "--boxes", metavar="FOLDER", type=Path, help="draw each page with its lines in this folder"
    )
    parser.set_defaults(command=run)


def run(args: argparse.Namespace) -> int:
    """A file that fails is reported, and the others are still read."""
    if args.boxes is not None:
        _check_drawings(args.files, args.boxes)
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale's encoding may lack Chinese.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    is_url = args.models.startswith(defaults.SCHEME)
    folder = Path(defaults.fetch(args.models) if is_url else args.models).resolve(True)
    failures = 0
    with contextlib.closing(
        loading.load(Request(folder, None, None, {"runtime": "ocr"}, None))
    ) as model:
        for file in args.files:
            try:
                _print(file, _pages(model.new_predictor(None), file, args.boxes), args)
            except BrokenPipeError:
                raise
            except (OSError, ValueError, ModelError) as error:
                print(f"ndbridge: {error}", file=sys.stderr)
                failures += 1
    return min(failures, 1)


def _print(file: Path, pages: Iterator[Page], args: argparse.Namespace) -> None:
    if args.json:
        document = {"file": str(file), "pages": list(map(dataclasses.asdict, pages))}
        print(json.dumps(document, ensure_ascii=False), flush=True)
        return
    for page in pages:
        if page.number > 1:
            print()
        elif len(args.files) > 1:
            print(f"==> {file} <==")
        print(page.text, flush=True)


def _pages(predictor: Predictor, file: Path, boxes: Path | None) -> Iterator[Page]:
    with contextlib.closing(predictor.predict(Call([str(file)]), "value")) as stream:
        pages = (page_of(plain) for [plain] in iter(stream.take, []))
        if boxes is None:
            yield from pages
            return
        from ndbridge.ocr import drawing, files

        with files.pages_of(file, lambda: None) as pictures:
            for page, picture in zip(pages, pictures, strict=True):
                drawing.with_boxes(picture, page).save(boxes / f"{file.name}-{page.number}.png")
                yield page


def _check_drawings(files: list[Path], folder: Path) -> None:
    """No drawing may replace another, or an input."""
    names = {file.name.casefold() for file in files}
    if len(names) < len({file.resolve() for file in files}):
        raise ValueError("two of the files have one name, and so would their drawings")
    for file in files:
        if (
            file.parent.resolve() == folder.resolve()
            and file.stem.rpartition("-")[0].casefold() in names
        ):
            raise ValueError(f"a drawing would replace {file}: name another folder")
    folder.mkdir(parents=True, exist_ok=True)
