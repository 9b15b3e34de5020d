"""Stands in for a cross-encoder, which needs torch. It counts the words that two texts share."""

import re


def load(model_dir, options):
    def score(key, value):
        query, passage = (set(re.findall(r"\w+", text.lower())) for text in (key, value))
        return [float(len(query & passage))]

    return score
