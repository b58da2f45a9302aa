"""The public data sets of the scoreboard, each with the experiment that goes with it."""

import functools
import importlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drosim.base.atomic import AlreadyThereError, new_file
from drosim.base.errors import InputError, shown, suggest
from drosim.base.keywords import explaining_keywords
from drosim.connectome.connectome import Connectome
from drosim.connectome.loading import DEFAULT_CONNECTOME, opened
from drosim.connectome.naming.vocabulary import COMMON
from drosim.inputs.fields import Keys
from drosim.validation.figures import (
    ANSWERING,
    CORRELATION,
    ERROR,
    MEAN,
    MEDIAN,
    OF_YES_OR_NO,
    TUNED_TYPES,
    BoardFigure,
)

if TYPE_CHECKING:
    import pandas as pd

_HELD_OUT_EVERY = 3
_ODOURS = {"duration": "500ms", "trials": 2}
_SMELL = ("recordings", "door")
_SIGHT = ("recordings", "flyvis")
_HONG = "working files of the Hong lab, probably of Yang et al. 2023"
# Light is in the scoreboard only as far as it goes through the optic lobe. A profile may say how.
USUAL_THROUGH = "optic-lobe"


@dataclass(frozen=True)
class DataSet:
    name: str  # and that of its function in public_tables.py, with - for _
    title: str
    source: str
    downloads: tuple[str, ...]
    experiment: Keys
    figures: tuple[BoardFigure, ...]  # what the scoreboard shows; the main one first

    def table(self, fly: Connectome) -> "pd.DataFrame":
        """Returns the recordings, without the rows whose cells this connectome lacks."""
        tables = importlib.import_module("drosim.validation.public_tables")  # late, for pandas
        table: pd.DataFrame = getattr(tables, self.name.replace("-", "_"))(fly)
        condition = table.groupby(
            [name for name in table if "." in str(name)], sort=False, dropna=False
        ).ngroup()
        table = table.assign(held_out=condition % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1)
        selecting = fly.selecting.with_names(COMMON)
        has_cells = functools.cache(lambda selector: len(selecting.first_match([selector])) > 0)
        return table[table["neurons"].map(has_cells).astype(bool)].reset_index(drop=True)

    def keys(self, light: Keys) -> dict[str, Any]:
        """Returns its experiment. `light` has what its profile says of that sense."""
        keys: dict[str, Any] = {"names": COMMON, **self.experiment}
        if "light" in keys and "through" not in light:
            keys["light"] = {**keys["light"], "through": USUAL_THROUGH}
        return keys


DATA_SETS = {
    each.name: each
    for each in (
        DataSet(
            "receptor-terminals", "Receptor neurons' ΔF/F", _HONG, _SMELL, _ODOURS, (CORRELATION,)
        ),
        DataSet(
            "badel",
            "Projection neurons' ΔF/F",
            "Badel et al. 2016",
            _SMELL,
            _ODOURS,
            (CORRELATION,),
        ),
        DataSet(
            "bhandawat",
            "Projection neurons' Hz, from receptors'",
            "Bhandawat et al. 2007",
            ("recordings",),
            _ODOURS,
            (CORRELATION, ERROR),
        ),
        DataSet(
            "kenyon-correlations",
            "Kenyon cells' correlations between odours",
            _HONG,
            _SMELL,
            _ODOURS,
            (CORRELATION, MEAN),
        ),
        DataSet(
            "kenyon-shares",
            "Share of Kenyon cells that answer",
            _HONG,
            _SMELL,
            _ODOURS,
            (MEDIAN,),
        ),
        DataSet(
            "mbons",
            "Groups of MBONs that answer odours",
            "Hige et al. 2015",
            ("door",),
            _ODOURS,
            (ANSWERING,),
        ),
        DataSet(
            "klapoetke",
            "Size tuning of ten LC types",
            "Klapoetke et al. 2022",
            _SIGHT,
            {"duration": "600ms", "light": {"source": "rectangle", "azimuth": 60, "speed": 100}},
            (TUNED_TYPES,),
        ),
        DataSet(
            "looms",
            "Giant fibre, 18 looms against 18 other stimuli",
            "drosim's own grid, and no recording",
            ("flyvis",),
            {"duration": "800ms", "light": {"source": "looming"}},
            OF_YES_OR_NO,
        ),
        DataSet(
            "shiu",
            "Activated types that extend the proboscis",
            "Shiu et al. 2024",
            ("recordings",),
            {**_ODOURS, "drive": [{"neurons": "sugar", "rate": 50}]},
            OF_YES_OR_NO,
        ),
    )
}


@explaining_keywords()
def recordings(
    name: str,
    connectome: Connectome | str = DEFAULT_CONNECTOME,
    *,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> "pd.DataFrame":
    """Give a public data set as the table that `score` and `fit` take.

    Most need `drosim data get recordings` first.

    Args:
        name: Such as "badel", "bhandawat" or "klapoetke". `drosim recordings` lists them.
        connectome: A `Connectome`, or its name in the store. Rows whose cells it lacks are left
            out.
        out: A folder into which to write NAME.csv, and its experiment as NAME.toml.
        force: Replace those files.

    Returns:
        A row for each measurement. Its `attrs["experiment"]` is the experiment that goes with it.

    Examples:
        >>> table = drosim.recordings("bhandawat", "flywire")
        >>> found = drosim.score(experiment=table.attrs["experiment"], recordings=table)
        >>> found.scores["split"].tolist()
        ['fitted', 'held_out']
    """
    import tomli_w

    if name not in DATA_SETS:
        raise InputError(
            f"There is no data set {shown(name)}.{suggest(str(name), DATA_SETS)}\n"
            f"There are: {', '.join(DATA_SETS)}."
        )
    fly = opened(connectome)
    chosen = DATA_SETS[name]
    if (table := chosen.table(fly)).empty:
        raise InputError(f"{fly.name} has none of the cells of {name}.")
    table.attrs["experiment"] = keys = {"connectome": fly.name, **chosen.keys({})}
    if "light" in keys:
        keys["light"] = {**keys["light"], "through": "medulla"}
    texts = {
        ".csv": table.to_csv(index=False),
        ".toml": f"# {chosen.title}: {chosen.source}.\n{tomli_w.dumps(keys)}",
    }
    paths = (
        {Path(out, name + end).expanduser(): text for end, text in texts.items()}
        if out is not None
        else {}
    )
    if there := [path for path in paths if path.exists() and not force]:
        raise AlreadyThereError(f"{there[0]} exists. Use --force to replace it.")
    for path, text in paths.items():
        with new_file(path) as temporary:
            temporary.write_text(text, "utf-8")
    return table
