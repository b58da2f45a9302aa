"""Sets two screens side by side."""
