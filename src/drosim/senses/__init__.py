"""Light and sound in, drive rates over time out."""
