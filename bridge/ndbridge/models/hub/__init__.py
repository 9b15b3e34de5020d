"""Models as the Hugging Face hub has them, by name or in a folder.

`plans.py` reads from a model's files what it does and what can run it: ONNX Runtime, in `exported`,
or its own library, in `library`. What the two share for text is in `text`.
"""
