"""The keys of [[light]] that are about the optic lobe."""

from dataclasses import dataclass
from pathlib import Path

from drosim.inputs.fields import Fields
from drosim.senses.keys import keys_of, parse_settings
from drosim.senses.sight.lobe.lobes import Transfer
from drosim.senses.sight.lobe.model import LobeModel, read_model
from drosim.senses.sight.lobe.resource import FLYVIS

LOBE_KEYS = ("through", "input", "before", "checkpoint", *keys_of(Transfer()))
THROUGH = ("photoreceptors", "optic-lobe", "medulla")


@dataclass(frozen=True)
class LobeChoice:
    model: LobeModel
    transfer: Transfer
    has_photoreceptors: bool
    has_medulla: bool = False
    adapts: bool | None = None  # to the first frame, from grey; None leaves it to the source


def parse_lobe(fields: Fields, folder: Path, top_rate: float) -> LobeChoice | None:
    """Reads the choice of an optic lobe, or returns None if the light is not to go through one."""
    if (through := fields.choice("through", THROUGH)) == THROUGH[0]:
        if wrong := [key for key in (*LOBE_KEYS[1:], "type") if key in fields]:
            key = wrong[0]
            raise fields.fault(key, 'applies only with through = "optic-lobe" or "medulla".')
        return None
    has_photoreceptors = (
        fields.choice("input", ("brightness", "photoreceptors")) == "photoreceptors"
    )
    if wrong := [
        key
        for key in ("hz_per_mv", *(("photons", "level") if not has_photoreceptors else ()))
        if key in fields
    ]:
        key = wrong[0]
        raise fields.fault(key, "does not apply to the optic lobe with this input. Remove it.")
    usual = Transfer(top_rate=min(Transfer.top_rate, top_rate))
    transfer = Transfer(**parse_settings(fields, usual, {"top_rate": (0, top_rate)}))
    wiring, checkpoint = FLYVIS.opened(f"{fields.place}: the optic lobe")[0]
    if "checkpoint" in fields:
        checkpoint = folder / Path(str(fields.get("checkpoint"))).expanduser()
        if not checkpoint.is_file():
            raise fields.fault("checkpoint", "is not a file.")
    adapts = (
        fields.choice("before", ("grey", "first-frame")) != "grey" if "before" in fields else None
    )
    return LobeChoice(
        read_model(wiring, checkpoint), transfer, has_photoreceptors, through == "medulla", adapts
    )
