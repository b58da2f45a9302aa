"""The C++ sources of the hot loops, and the way to their compiled module."""
