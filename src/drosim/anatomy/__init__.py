"""Where the cells are."""
