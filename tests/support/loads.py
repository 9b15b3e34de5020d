"""Loads the models that newcomer.write_model writes, one after another in a Python, with no JVM."""

from support import output_of, run

_SCRIPT = """
import logging, os, sys
from pathlib import Path
import numpy as np
from ndbridge.models import loading
from ndbridge.models.interface import Call, Request
logging.basicConfig(level=logging.INFO)
for folder in sys.argv[1:]:
    try:
        model = loading.load(Request(Path(folder), None, None, {"runtime": "python"}, None))
    except Exception as error:
        print(repr(error))
        continue
    print(model.new_predictor(None).predict(Call([os.getpid()]), "value").tolist())
    model.close()
"""


def answers(own, *folders, **settings):
    """Returns a line for each model: its answer, or its error."""
    return output_of(run(own.interpreter(), "-I", "-c", _SCRIPT, *folders, **settings)).splitlines()
