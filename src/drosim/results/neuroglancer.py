"""A link that shows a run's cells in three dimensions."""

import json
import urllib.parse

import numpy as np

from drosim.base.errors import InputError
from drosim.connectome.connectome import Selection
from drosim.inputs.fields import Fields
from drosim.results.run_data import RunData

_VIEWER = "https://neuroglancer-demo.appspot.com/#!"
_MOST = 10_000


def neuroglancer_link(run: RunData, neurons: Selection | None, top: int, source: str | None) -> str:
    from matplotlib import colormaps, colors

    from drosim.connectome.datasets.known import RELEASES, traits_of  # late: every reader

    fly = run.record["connectome"]
    if not (source := source or traits_of(fly["dataset"]).segmentation):
        known = ", ".join(name for name, each in RELEASES.items() if each.traits.segmentation)
        raise InputError(
            f"drosim knows the public shapes of {known}, and not those of {fly['name']}. "
            "Give their source, such as precomputed://gs://bucket/folder."
        )
    top = Fields({"top": top}, "neuroglancer", ["top"]).integer("top", None, 1, _MOST)
    rates = run.activity.mean_rates((0, run.steps))
    if neurons is None:
        cells = np.flatnonzero((rates > 0) & ~run.protocol.stimulated).astype(np.int32)
    else:
        cells = run.read_out(neurons)
    if not len(cells := cells[np.argsort(-rates[cells], kind="stable")[:top]]):
        raise InputError("No unstimulated neuron fired in this run. Name the neurons to show.")
    most = max(1, rates[cells].max())
    # The darkest end is left out, since the viewer's ground is black.
    shades = colormaps["plasma"](0.1 + 0.9 * rates[cells] / most)
    colours = {
        str(i): colors.to_hex(shade) for i, shade in zip(run.ids[cells], shades, strict=True)
    }
    layer = {
        "type": "segmentation",
        "name": f"{fly['name']}: 0 Hz is violet, {most:.3g} Hz yellow",
        "source": source,
        "segments": list(colours),
        "segmentColors": colours,
    }
    state = json.dumps({"layers": [layer], "layout": "3d"}, separators=(",", ":"))
    return _VIEWER + urllib.parse.quote(state, safe=":,/")
