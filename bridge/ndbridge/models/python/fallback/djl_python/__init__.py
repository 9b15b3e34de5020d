"""What a djl-serving handler imports: its request, its response, and their helpers."""

from .inputs import Input
from .outputs import Output
from .pair_list import PairList

__all__ = ["Input", "Output", "PairList"]
