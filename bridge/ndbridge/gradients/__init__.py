"""Reverse-mode gradients: the tape that records ops, and a rule for each primitive."""
