"""A transformer of our own. The saved pipeline names it as `cleaning.MaskNumbers`."""

import re
from collections.abc import Iterable

from sklearn.base import BaseEstimator, TransformerMixin


class MaskNumbers(TransformerMixin, BaseEstimator):
    """Replaces prices and other numbers by a word, so that all of a kind count as one."""

    def fit(self, texts: Iterable[str], topics: object = None) -> "MaskNumbers":
        return self

    def transform(self, texts: Iterable[str]) -> list[str]:
        priced = (re.sub(r"[$€£] ?\d[\d.,]*", " price ", text) for text in texts)
        return [re.sub(r"\d+", " number ", text) for text in priced]
