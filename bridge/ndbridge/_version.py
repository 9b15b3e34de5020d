"""The one version number, which the wheel and the jar both take."""

__version__ = "0.2.0"
