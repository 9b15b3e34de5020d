"""Renders a page of English and Chinese, with its last line upside down.

Usage: render.py FONT PAGE.png. The font must have Chinese, as WenQuanYi Micro Hei does.
"""

import sys

from PIL import Image, ImageDraw, ImageFont

LINES = [
    "Tensors cross without copies",
    "内存安全是第一位的",
    "No freed memory is ever read",
    "深度学习模型在这里运行",
    "This line is upside down",
]


def render(font: str, path: str) -> None:
    page = Image.new("RGB", (800, 90 * len(LINES)), "white")
    for number, text in enumerate(LINES):
        strip = Image.new("RGB", (page.width, 90), "white")
        ImageDraw.Draw(strip).text((40, 20), text, "black", ImageFont.truetype(font, 40))
        page.paste(strip.rotate(180) if text is LINES[-1] else strip, (0, 90 * number))
    page.save(path)


if __name__ == "__main__":
    render(*sys.argv[1:])
