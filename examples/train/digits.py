"""Saves scikit-learn's digits (by E. Alpaydin and C. Kaynak, CC BY 4.0) as one .npz file."""

import sys

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

pixels, labels = load_digits(return_X_y=True)
images = (pixels / 16).reshape(-1, 1, 8, 8).astype(np.float32)
parts = train_test_split(images, labels, test_size=0.2, random_state=0)
np.savez(sys.argv[1], **dict(zip(["x", "x_test", "y", "y_test"], parts, strict=True)))
