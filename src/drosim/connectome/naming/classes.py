"""The same class in the words of FlyWire, MaleCNS and BANC."""

from typing import NamedTuple

_BANC_MECHANOSENSORY = (
    "bristle_neuron", "chordotonal_organ_neuron", "campaniform_sensillum_neuron",
    "hair_plate_neuron", "strand_neuron", "*_tactile_neuron",
)  # fmt: skip
_SAME = {
    "class": (
        ("Kenyon_Cell", "kenyon_cell", "KC"),
        ("MBON", "mushroom_body_output_neuron"),
        ("DAN", "mushroom_body_dopaminergic_neuron"),
        ("ALPN", "antennal_lobe_projection_neuron"),
        ("ALLN", "antennal_lobe_local_neuron"),
        ("ALIN", "antennal_lobe_centrifugal_neuron"),
        ("ALON", "antennal_lobe_output_neuron"),
        ("olfactory", "olfactory_receptor_neuron", "ORN"),
        ("LHLN", "lateral_horn_local_neuron"),
        ("LHCENT", "lateral_horn_centrifugal_neuron"),
        ("hygrosensory", "hygrosensory_receptor_neuron"),
        ("thermosensory", "thermosensory_receptor_neuron"),
        ("TuBu", "tubercular_bulbar_neuron"),
    ),
    "subclass": (
        ("uniglomerular", "uniglomerular_projection_neuron"),
        ("multiglomerular", "multiglomerular_projection_neuron"),
    ),
    "superclass": (
        ("optic", "ol_intrinsic", "optic_lobe_intrinsic"),
        ("central", "cb_intrinsic", "central_brain_intrinsic"),
        ("descending", "descending_neuron"),
        ("ascending", "ascending_neuron"),
    ),
}
# These are the sum of several, and so work in one direction only.
PARTS = {
    ("class", "gustatory"): ("*gustatory_neuron", "taste_*_neuron", "*_taste_sensillum_neuron"),
    ("class", "visual"): ("photoreceptor_neuron",),
    ("class", "CX"): ("central_complex_*",),
    ("subclass", "auditory"): ("johnstons_organ_A_neuron", "johnstons_organ_B_neuron"),
    ("class", "mechanosensory"): _BANC_MECHANOSENSORY,
    ("superclass", "sensory"): ("*_sensory",),
    ("superclass", "motor"): ("*_motor",),
}


# A projection neuron of one glomerulus is named for it. FlyWire counts these two the other way.
_ONE_GLOMERULUS = r"(?!DP1m_vPN$)[DV][A-Za-z0-9]*_[a-z0-9]+PN|VP1l\+_lvPN"


class Derived(NamedTuple):
    """A subclass of FlyWire that follows from its types, for a release that has no word for it."""

    within_class: str
    types: str  # a regular expression, for the whole of a type's name


DERIVED_SUBCLASSES = {
    "uniglomerular": Derived("ALPN", _ONE_GLOMERULUS),
    "multiglomerular": Derived("ALPN", rf"(?!(?:{_ONE_GLOMERULUS})$).*"),
    "auditory": Derived("mechanosensory", "JO-[AB].*"),
    "wind_gravity": Derived("mechanosensory", "JO-[CDE].*"),
    "grooming": Derived("mechanosensory", "JO-F.*"),
}


def other_words(column: str, value: str) -> tuple[str, ...]:
    """Returns the words that a release which lacks this value may have in its place."""
    for words in _SAME.get(column, ()):
        if value.casefold() in map(str.casefold, words):
            return words
    return PARTS.get((column, value), ())
