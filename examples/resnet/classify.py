"""Prints the top classes of a photo, from the same DJL model and translator as Classify.java."""

import sys

import ndbridge

folder, photo = sys.argv[1:]
with ndbridge.load_model(
    folder,
    translator="ai.djl.modality.cv.translator.ImageClassificationTranslatorFactory",
    arguments={"resizeShort": 256, "centerCrop": True, "normalize": True, "applySoftmax": True},
) as model:
    for name, probability in model.predict(photo)[:3]:
        print(f"{probability:.4f}  {name}")
