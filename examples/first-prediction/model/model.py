"""The smallest Python model: it doubles its input."""


def load(model_dir, options):
    return lambda x: x * 2
