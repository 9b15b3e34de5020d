"""Fits the pipeline to tickets.csv, and saves it beside model.py.

A language model wrote and labelled those few tickets. They are enough for an example, and no more.
"""

import csv
from pathlib import Path

import joblib
from cleaning import MaskNumbers
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

folder = Path(__file__).parent
with open(folder / "tickets.csv", encoding="utf-8", newline="") as file:
    tickets = list(csv.DictReader(file))
pipeline = make_pipeline(
    MaskNumbers(), TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)), LogisticRegression(C=30)
)
pipeline.fit([ticket["text"] for ticket in tickets], [ticket["topic"] for ticket in tickets])
joblib.dump(pipeline, folder / "pipeline.joblib")
