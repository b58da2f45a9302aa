"""The page of a live brain, which is built on NiceGUI."""
