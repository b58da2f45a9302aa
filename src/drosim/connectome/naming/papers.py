"""The names that papers use, and the types of FlyWire that they stand for."""

import functools
import re
from collections.abc import Callable, Mapping

from drosim.connectome.naming import public_tables

# The first name of a type is the one that reports show.
_CELLS = {
    # Feeding and grooming: the types of the cells that Shiu et al. 2024 list by ID.
    "MN9": "CB0701", "Fdg": "CB0038", "roundup": "CB0553", "rounddown": "DNge080",
    "Bract": "DNge173 DNge174", "G2N-1": "CB0616", "Clavicle": "AN_GNG_30", "FMIn": "CB0366",
    "Zorro": "CB0192", "Rattle": "CB0499", "Usnea": "CB0008", "Phantom": "CB0062",
    "Fudog": "DNg67", "aBN1": "SAD093", "aDN1": "DNg62", "aDN2": "DNge078",
    # Walking, flight and escape.
    "P9": "DNp09", "oDN1": "DNg97", "MDN": "DNp50", "moonwalker": "DNp50", "Foxglove": "CB0890",
    "Bluebell": "DNg60", "GF": "DNp01", "giant fibre": "DNp01", "giant fiber": "DNp01",
    "DNHS1": "DNp15", "DNOVS1": "DNp20", "DNOVS2": "DNp22", "vpoDN": "DNp37",
    "BDN2": "DNg100",
}  # fmt: skip
SPACED_NAMES = [name for name in _CELLS if " " in name]
# A mushroom body's cells by compartment, in the order of their numbers.
_COMPARTMENTS = {
    "MBON": (
        "γ5β′2a β2β′2a β′2mp β′2mp_bilateral γ4>γ1γ2 β1>α α1 γ3 γ3β′1 β′1 γ1pedc>α/β γ2α′1 α′2 α3 "
        "α′1 α′3ap α′3m α2sc α2p3p γ1γ2 γ4γ5 calyx α2sp"
    ),
    "PPL1": "γ1pedc γ1 γ2α′1 α′3 α′2α2 α3",
    "PAM": "γ5 β′2a β2β′2a β2 β′2p β′2m γ4<γ1γ2 γ4 β1ped β1 α1 γ3 β′1ap β′1m γ5β′2a",
}
_SHORT_COMPARTMENTS = {
    "MBON-γ1pedc": "MBON11", "MVP2": "MBON11", "M6": "MBON01", "MP1": "PPL101", "MV1": "PPL103",
    "MBON-α′3": "MBON16 MBON17", "PAM-β′2mp": "PAM05 PAM06", "PAM-β′1": "PAM13 PAM14",
}  # fmt: skip
_RECEPTORS = {
    "Or42b": "DM1", "Or22a": "DM2", "Or47a": "DM3", "Or59b": "DM4", "Or85a": "DM5",
    "Or67d": "DA1", "Or56a": "DA2", "Or47b": "VA1v", "Or88a": "VA1d", "Or92a": "VA2",
    "Or82a": "VA6", "Or10a": "DL1", "Or7a": "DL5", "Or42a": "VM7d", "Or43b": "VM2",
    "Gr21a": "V", "Gr63a": "V", "Ir84a": "VL2a", "Ir41a": "VC5", "Ir64a": "DC4 DP1m",
    "Or2a": "DA4m", "Or9a": "VM3", "Or19a": "DC1", "Or23a": "DA3", "Or35a": "VC3", "Or43a": "DA4l",
    "Or49b": "VA5", "Or65a": "DL3", "Or67a": "DM6", "Or67c": "VC4", "Or85b": "VM5d", "Or85f": "DL4",
    "Or98a": "VM5v",
}  # fmt: skip
# Glomeruli that have been renamed or split.
EARLIER_GLOMERULI = {
    "VC3m": ("VC5",), "VC3l": ("VC3",), "VA1lm": ("VA1v",), "VA1l/m": ("VA1v",),
    "VM7": ("VM7d",), "DL2": ("DL2d", "DL2v"), "DL2d/v": ("DL2d", "DL2v"),
    "VM6": ("VM6l", "VM6m", "VM6v"),
}  # fmt: skip
# No release says which cells have a taste receptor, but for BANC. The nearest is a group.
TASTE_RECEPTORS = {
    "Gr64f": ("sugar",), "Gr5a": ("sugar",), "Gr66a": ("bitter",), "Gr33a": ("bitter",),
    "ppk28": ("type:LB3a", "subclass:sugar/water"), "Ir94e": ("type:LB1e", "subclass:low-salt"),
}  # fmt: skip
_LETTERS = {"gamma": "g", "γ": "g", "alpha": "a", "α": "a", "beta": "b", "β": "b", "prime": "'"}


def types_of_cell_name(name: str) -> list[str]:
    """Returns FlyWire's types for a name that other releases take from papers, such as MDN."""
    return _CELLS.get(name, "").split()


def cell_names_of(kind: str) -> list[str]:
    """Returns the names of papers that stand for just this type of FlyWire."""
    return [name for name, types in _CELLS.items() if types == kind]


def plain(name: str) -> str:
    """Returns a name without letter case or hyphens, and with a Greek letter or a prime however it
    is typed.
    """
    text = re.sub(r"[-_\s\u2010\u2011\u2013]", "", name.casefold())
    if cell := re.match("mbon|ppl1|pam", text):
        rest = re.sub("|".join(_LETTERS), lambda found: _LETTERS[found[0]], text[cell.end() :])
        return cell[0] + re.sub(r"y(?=\d)", "g", re.sub("[′’ʹ`]|(?<=[ab])p(?=\\d)", "'", rest))
    return text


@functools.cache
def _built_in() -> dict[str, list[str]]:
    compartments = {
        f"{family}-{name}": f"{family}{number:02}"
        for family, names in _COMPARTMENTS.items()
        for number, name in enumerate(names.split(), 1)
    }
    named = {**_CELLS, **compartments, **_SHORT_COMPARTMENTS}
    return {name: types.split() for name, types in named.items()} | _of_receptors(
        {name: glomeruli.split() for name, glomeruli in _RECEPTORS.items()}
    )


def _of_receptors(glomeruli: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {name: [f"ORN_{each}" for each in names] for name, names in glomeruli.items()}


def paper_types() -> dict[str, list[str]]:
    """Returns the types by the names that papers give them.

    The built-in names come first, and win.
    """
    downloaded = {
        **public_tables.descending_synonyms(),
        **_of_receptors(public_tables.receptor_glomeruli()),
    }
    return _built_in() | {name: t for name, t in downloaded.items() if name not in _built_in()}


def types_called(word: str) -> tuple[str, list[str]]:
    """Returns the name as papers write it, and its types; or none."""
    earlier = _of_receptors({f"ORN_{name}": list(now) for name, now in EARLIER_GLOMERULI.items()})
    sources: list[Callable[[], dict[str, list[str]]]] = [_built_in, earlier.copy, paper_types]
    for names in sources:  # the downloads only if they must be
        for name, types in names().items():
            if plain(name) == plain(word):
                return name, types
    return word, []


def ids_called(word: str) -> list[int]:
    named = public_tables.named_ids().items()
    return sorted({number for name, ids in named if plain(name) == plain(word) for number in ids})


def glomeruli_of(receptor: str) -> list[str]:
    return [
        name.removeprefix("ORN_") for name in types_called(receptor)[1] if name.startswith("ORN_")
    ]
