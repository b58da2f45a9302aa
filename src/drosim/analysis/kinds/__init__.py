"""A folder for each kind of analysis: its function, and its `view.py`."""

KINDS = (
    "screen",
    "design",
    "agreement",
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
