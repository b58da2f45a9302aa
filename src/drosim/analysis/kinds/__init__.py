"""A folder for each kind of analysis: its function, and its `view.py`."""

KINDS = (
    "screen",
    "sweep",
    "calibrate",
    "compare",
    "robust",
    "score",
    "fit",
    "predict",
    "circuits",
    "balance",
)
