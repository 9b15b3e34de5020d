"""The cases of the sweep, in groups. Each module here has a function `cases`."""
