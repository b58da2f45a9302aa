"""Animations of a Matplotlib figure."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np


def film(
    figure: Any, changing: Sequence[Any], changes: Iterable[object], is_paletted: bool = True
) -> Iterator[Any]:
    """Yields an image after each of `changes`. Only the `changing` artists are drawn again."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    canvas: Any = FigureCanvasAgg(figure)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for artist in changing:
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for _ in changes:
        canvas.restore_region(background)
        for artist in changing:
            figure.draw_artist(artist)
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        yield image.quantize(method=Image.Quantize.FASTOCTREE) if is_paletted else image
