"""What a djl-serving handler imports: its request, its response, and their helpers."""

from .inputs import Input
from .outputs import Output
from .pair_list import PairList
from .session_manager import Session, SessionManager

__all__ = ["Input", "Output", "PairList", "Session", "SessionManager"]
__version__ = "0.34.0"
"""The release of djl-serving whose behaviour this follows."""
