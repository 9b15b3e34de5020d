"""Runs a graph on the engine's own ops, so that the tape records it like any other computation."""
