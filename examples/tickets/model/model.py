"""Tells the topic of a support ticket, with the scikit-learn pipeline that train.py saved."""

import joblib


class Classifier:
    def __init__(self, model_dir):
        self.pipeline = joblib.load(f"{model_dir}/pipeline.joblib")

    def __call__(self, text):
        return self.batch([text])[0]

    def batch(self, texts):
        rows = self.pipeline.predict_proba(texts)
        topics = self.pipeline.classes_
        return [{"topic": topics[row.argmax()], "confidence": row.max()} for row in rows]


def load(model_dir, options):
    return Classifier(model_dir)
