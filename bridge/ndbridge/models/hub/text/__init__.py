"""The tasks of a text encoder, whichever runtime computes its network."""
