"""We call DJL: models, and values that cross to and from Java."""
