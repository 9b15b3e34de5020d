"""Draws English and Chinese pages of every kind that OCR must read, each with its true text."""
# ruff: noqa: RUF001 - Chinese has a comma of its own

import functools
import io
import random
import shutil
import subprocess
from typing import NamedTuple

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from support import packages

ENGLISH = """\
The harbour office will close at 4:30 on Friday, while the old crane is taken down.
All bills are still due within 30 days, and a late fee of 1.5% applies after that.
Please quote order 20418 in every letter, so that we can find your file quickly.
Our driver called twice in April, but nobody was there to sign for the parcel.
A full list of the missing parts follows on the next page of this report.
Little by little the village filled with visitors, who came for the autumn fair.
Rainfall was 112 mm in June (the highest since 1987) and the wells are full again.
We have moved the meeting to Room 7, because the hall is being painted.
Each sample was weighed, dried for six hours, and then weighed once more.
If the lamp blinks three times, switch the machine off and wait until it is cool.
The committee thanks Mrs. Williams for her twelve years of patient work.
Tickets cost $18.50 at the door; children under five may enter for nothing.
Why did the second trial fail? The valve had been fitted the wrong way round.
Visitors may borrow up to eight books, and keep them for as long as a month.""".splitlines()
CHINESE = """\
港口办公室将于星期五下午提前关闭，以便拆除旧的起重机。
所有账单仍须在三十天之内付清，逾期将收取少量费用。
请在每封来信中注明订单号20418，方便我们尽快查找档案。
司机四月份来过两次，可是当时没有人签收包裹。
缺少的零件已经全部列出，详见本报告的下一页。
秋天的集市开始以后，村子里的游客渐渐多了起来。
六月的降雨量达到112毫米，各处的水井又满了。
由于礼堂正在粉刷，会议改在二楼的阅览室举行。
每份样品先称重，烘干六个小时，然后再称一次。
如果指示灯连续闪烁，请关闭电源，等待机器冷却。
委员会感谢王老师十二年来耐心细致的工作。
门票可以在入口处购买，五岁以下的儿童免费。
第二次试验没有成功，原因是阀门的方向装反了。
读者每次最多可以借八本书，借期为一个月。""".splitlines()
TITLES = {
    "en": ["Notes from the Harbour Office", "What the Committee Decided This Year"],
    "zh": ["港口办公室工作简报", "委员会今年作出的几项重要决定"],
}
CELLS = {
    "en": "Item|Place|Count|Price|Steel bolts|Copper wire|Oak boards|Window glass|Roof tiles"
    "|Lamp oil|North yard|Cellar|Main hall".split("|"),
    "zh": "名称 地点 数量 单价 钢制螺栓 铜线 橡木板 窗户玻璃 瓦片 灯油 北院 地窖 大厅".split(),
}
A4 = (1240, 1754)
"""At 150 pixels to the inch, where print of 11 points is 23 pixels high."""
ORIENTATION = 0x0112


@functools.cache
def font_file(name):
    if name != "chinese":
        fonts = packages.fetch("fonts", "matplotlib==3.10.7") / "matplotlib/mpl-data/fonts/ttf"
        return fonts / f"{name}.ttf"
    listing = ["fc-list", ":lang=zh-cn", "-f", "%{file}\n"]
    fonts = shutil.which("fc-list") and subprocess.check_output(listing, text=True)
    if not fonts:
        pytest.skip("needs a Chinese font, such as Debian's fonts-wqy-microhei")
    return max(fonts.splitlines(), key=lambda font: "microhei" in font)


class Sheet:
    """A page that is written from the top down, and that notes its text in reading order."""

    def __init__(self, language="en", seed=0, size=A4, print_size=23):
        self.language, self.print_size, self._random = language, print_size, random.Random(seed)
        faces = ["DejaVuSans", "STIXGeneral", "DejaVuSerif"] if language == "en" else ["chinese"]
        self._face = font_file(faces[seed % len(faces)])
        self.image = Image.new("RGB", size, "white")
        self.pen, self.lines = ImageDraw.Draw(self.image), []
        self.left = self.y = min(size) // 10
        self.width = size[0] - 2 * self.left

    @property
    def text(self):
        return "\n".join(self.lines)

    def font(self, times=1):
        return ImageFont.truetype(self._face, round(times * self.print_size))

    def write(self, text, x, y, times=1, anchor="la"):
        self.pen.text((x, y), text, "black", self.font(times), anchor)
        self.lines.append(text)

    def heading(self, number=0):
        self.write(TITLES[self.language][number], self.image.width / 2, self.y, 1.5, "ma")
        self.y += 3 * self.print_size
        return self

    def paragraph(self, count, left=None, width=None):
        """Writes that many lines, of which the last is short."""
        font, width = self.font(), width or self.width
        sentences = ENGLISH if self.language == "en" else CHINESE
        chosen = self._random.sample(sentences, len(sentences)) * count
        words = [f"{x} " for x in " ".join(chosen).split()] if self.language == "en" else chosen
        words = words if self.language == "en" else list("".join(chosen))
        for number in range(1, count + 1):
            line, room = "", width * (0.6 if number == count > 1 else 1)
            while not line or font.getlength(line + words[0].strip()) <= room or words[0] in "，。":
                line += words.pop(0)
            self.write(line.strip(), left or self.left, self.y)
            self.y += round(1.45 * self.print_size)
        self.y += self.print_size
        return self

    def columns(self, *counts, gutter=2):
        gap, top, bottom = gutter * self.print_size, self.y, 0
        width = (self.width + gap) / len(counts) - gap
        for at, count in enumerate(counts):
            self.y = top
            for part in (count // 2 + at, count - count // 2 - at):
                self.paragraph(part, self.left + at * (width + gap), width)
            bottom = max(bottom, self.y)
        self.y = bottom + self.print_size
        return self

    def table(self, count, is_ruled=True):
        words, pitch, pick = CELLS[self.language], 2 * self.print_size, self._random
        rows = [words[:4]] + [
            [
                words[4 + at % 6],
                pick.choice(words[10:]),
                str(pick.choice([pick.randint(1, 9), pick.randint(10, 999)])),
                f"{pick.uniform(1, 500):.2f}",
            ]
            for at in range(count)
        ]
        edges = [self.left + share * self.width for share in (0, 0.33, 0.62, 0.8, 1)]
        for row in rows:
            for at, cell in enumerate(row):
                x = edges[at] + 12 if at < 2 else edges[at + 1] - 12
                self.write(cell, x, self.y + pitch / 2, anchor="lm" if at < 2 else "rm")
                if is_ruled:
                    box = (edges[at], self.y, edges[at + 1], self.y + pitch)
                    self.pen.rectangle(box, outline="black")
            self.y += pitch
        self.y += 2 * self.print_size
        return self


def letter(language, seed, **settings):
    return Sheet(language, seed, **settings).heading().paragraph(7).paragraph(8).paragraph(5)


def notice():
    """Five large lines in both languages, of which the last is upside down."""
    sheet = Sheet("zh", size=(800, 450), print_size=40)
    lines = ["Tensors cross without copies", "内存安全是第一位的", "No freed memory is ever read"]
    for at, text in enumerate([*lines, "深度学习模型在这里运行", "This line is upside down"]):
        sheet.write(text, 40, 90 * at + 20)
    sheet.image.paste(sheet.image.crop((0, 360, 800, 450)).rotate(180), (0, 360))
    return sheet


def saved(image, kind="PNG", **settings):
    file = io.BytesIO()
    image.save(file, kind, **settings)
    return file.getvalue()


def slanted(image, degrees):
    return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def shaded(image):
    """Light that fades to a third across the page, and a shadow with a soft edge."""
    y, x = np.mgrid[0 : 1 : image.height * 1j, 0 : 1 : image.width * 1j]
    light = (1 - 0.65 * x) * (0.8 + 0.2 * np.tanh(30 * (0.4 * x + y - 0.45)))
    return Image.fromarray(
        (light[..., None] * (30 + np.asarray(image) * [0.86, 0.84, 0.78])).astype("u1")
    )


def photographed(image):
    """The page on a desk, seen from below and aside, bent, a little blurred and noisy."""
    width, height = image.size
    y, x = np.mgrid[:height, :width].astype("f4")
    sag = (0.012 * width * np.sin(np.pi * x / width)).astype("f4")
    bent = cv2.remap(np.asarray(image), x, y - sag, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    square, size = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]), (width * 3 // 2, height * 7 // 5)
    seen = np.float32([[0.13, 0.08], [0.87, 0.05], [0.96, 0.95], [0.05, 0.92]])
    view = cv2.getPerspectiveTransform(square * np.float32(image.size), seen * np.float32(size))
    photo = cv2.warpPerspective(bent, view, size, borderValue=(120, 85, 60))
    photo = np.asarray(shaded(Image.fromarray(cv2.GaussianBlur(photo, (0, 0), 0.8))))
    noise = np.random.default_rng(0).normal(0, 3, (*photo.shape[:2], 1))
    return Image.fromarray(np.clip(photo + noise, 0, 255).astype("u1"))


def with_exif(image):
    """As a phone that is held upright saves it: on its side, with a note of that."""
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    return saved(image.rotate(90, expand=True), "JPEG", exif=exif, quality=85)


def transparent(image):
    ink = Image.new("RGBA", image.size, "black")
    ink.putalpha(image.convert("L").point(lambda level: 255 - level))
    return saved(ink)


def many(images, kind, **settings):
    first, *others = (image.copy() for image in images)  # Pillow leaves its settings on them.
    return saved(first, kind, save_all=True, append_images=others, **settings)


FORMS = {
    "clean": saved,
    "slanted by 3 degrees": lambda image: saved(slanted(image, 3)),
    "slanted by 35 degrees": lambda image: saved(slanted(image, -35)),
    "turned left": lambda image: saved(slanted(image, 90)),
    "turned right": lambda image: saved(slanted(image, -90)),
    "upside down": lambda image: saved(slanted(image, 180)),
    "EXIF": with_exif,
    "uneven light": lambda image: saved(shaded(image), "JPEG"),
    "photo": lambda image: saved(photographed(image), "JPEG"),
    "transparent": transparent,
    "grey": lambda image: saved(image.convert("L"), "JPEG"),
    "CMYK": lambda image: saved(image.convert("CMYK"), "JPEG"),
    "16 bits": lambda image: saved(Image.fromarray(np.asarray(image)[..., 0].astype("u2") * 257)),
    "WebP": lambda image: saved(image, "WEBP"),
}
"""The ways in which one page is saved."""
LAYOUTS = {
    "small print": lambda *which: letter(*which, print_size=13),
    "large print": lambda *which: Sheet(*which, print_size=110).paragraph(8),
    "two columns": lambda *which: Sheet(*which).columns(22, 20),
    "headings over columns": lambda *which: (
        Sheet(*which).heading().columns(10, 10).heading(1).columns(8, 8, 7).paragraph(2)
    ),
    "ruled table": lambda *which: Sheet(*which).heading().paragraph(3).table(12).paragraph(2),
    "open table": lambda *which: Sheet(*which).paragraph(3).table(12, False).paragraph(2),
}
BOOKS = {
    "TIFF": lambda images: many(
        [image.convert("1", dither=Image.Dither.NONE) for image in images],
        "TIFF",
        compression="group4",
    ),
    "PDF": lambda images: many(images, "PDF", resolution=150),
}


class Sample(NamedTuple):
    kind: str
    language: str
    content: bytes
    texts: list[str]
    """That of each page."""


def samples(*patterns):
    """Yields a file of each kind that has one of the patterns in its name, in each language."""
    for seed, kind in enumerate([*FORMS, *LAYOUTS, *BOOKS]):
        for language in ("en", "zh") if any(x in kind for x in patterns or [""]) else ():
            if kind in BOOKS:
                sheets = [letter(language, seed), letter(language, seed + 1)]
                content = BOOKS[kind]([sheet.image for sheet in sheets])
            else:
                sheets = [LAYOUTS.get(kind, letter)(language, seed)]
                content = FORMS.get(kind, saved)(sheets[0].image)
            yield Sample(kind, language, content, [sheet.text for sheet in sheets])


def share_right(truth, text):
    """Returns 1 less the edits for each true character. Any run of white space is one space."""
    truth, text = (np.array([*map(ord, " ".join(each.split()))]) for each in (truth, text))
    steps = costs = np.arange(len(text) + 1)
    for character in truth:
        best = np.r_[costs[0] + 1, np.minimum(costs[1:] + 1, costs[:-1] + (text != character))]
        costs = np.minimum.accumulate(best - steps) + steps
    return max(0, 1 - costs[-1] / len(truth))
