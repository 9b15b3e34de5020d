"""Cuts scikit-image's photos of brick, grass and gravel (CC0) into small pictures.

Those in train/ come from the top of each photo, and those in test/ from the bottom.
"""

import sys
from pathlib import Path

from skimage import color, data, io

SIZE = 64

for name in ("brick", "grass", "gravel"):
    photo = color.gray2rgb(getattr(data, name)())
    for part, rows in (("train", (0, 1)), ("test", (6, 7))):
        folder = Path(sys.argv[1], part, name)
        folder.mkdir(parents=True, exist_ok=True)
        for row in rows:
            for column in range(photo.shape[1] // SIZE):
                tile = photo[row * SIZE :, column * SIZE :][:SIZE, :SIZE]
                io.imsave(folder / f"{row}-{column}.png", tile, check_contrast=False)
