"""Who is wired to whom, and why a cell fired."""
