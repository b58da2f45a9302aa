"""Brings a brain to rest, by tuning each cell to its own activity."""
