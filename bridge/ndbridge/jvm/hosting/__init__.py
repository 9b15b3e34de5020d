"""Starting either side from the other, and connecting the two."""
