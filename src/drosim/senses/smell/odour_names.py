"""The other names of a chemical. Each means the very same one: a near spelling seldom does."""

import functools
import re

_DASHES = dict.fromkeys(map(ord, "\u2010\u2011\u2013\u2212"), "-")
_GREEK = {ord(a): b for a, b in zip("αβγδ", ("alpha", "beta", "gamma", "delta"), strict=True)}
# DoOR's name, and then others.
_SYNONYMS = (
    "3-octanol; OCT; 3-OCT",
    "4-methylcyclohexanol; MCH; 4-MCH",
    "11-cis vaccenyl acetate; cVA; cis-vaccenyl acetate; 11-cis-vaccenyl acetate; "
    "Z11-octadecenyl acetate",
    "isopentyl acetate; IAA; IPA; 3-methylbutyl acetate",
    "2,3-butanedione; diacetyl; butanedione",
    "carbon dioxide; CO2",
    "phenethyl alcohol; 2-phenylethanol; phenylethanol; 2-phenylethyl alcohol; phenylethyl alcohol",
    "phenethyl acetate; 2-phenylethyl acetate",
    "3-methyl-butanol; isoamyl alcohol; isopentanol; 3-methyl-1-butanol; 3-methylbutanol",
    "6-methyl-5-hepten-2-one; sulcatone",
    "E2-hexenal; leaf aldehyde",
    "Z3-hexenol; leaf alcohol",
    "2-methylphenol; o-cresol",
    "4-methylphenol; p-cresol",
    "putrescine; 1,4-diaminobutane",
    "cadaverine; 1,5-diaminopentane",
    "acetone; 2-propanone; propanone",
    "2-butanone; butanone; methyl ethyl ketone",
    "acetaldehyde; ethanal",
    "butanal; butyraldehyde",
    "propanal; propionaldehyde",
    "pentanal; valeraldehyde",
    "ethanol; ethyl alcohol",
    "1-butanol; butanol; n-butanol",
    "1-pentanol; pentanol; n-pentanol; amyl alcohol",
    "1-hexanol; hexanol; n-hexanol",
    "isopentanoic acid; isovaleric acid; 3-methylbutanoic acid",
    "4-methoxybenzene; anisole",
    "1,8-cineole; eucalyptol",
    "ethyl trans-2-butenoate; ethyl crotonate",
    "3-methylthio-1-propanol; methionol; 3-(methylthio)-1-propanol",
    "(R)-(+)-limonene; D-limonene; (+)-limonene",
    "(1R)-(-)-fenchone; (-)-fenchone",
    "oil; mineral oil; paraffin oil",
)
# The trivial stems of acids and their esters, by the systematic ones.
_ACIDS = {
    "form": "methano", "acet": "ethano", "propion": "propano", "butyr": "butano",
    "valer": "pentano", "capro": "hexano", "capryl": "octano", "laur": "dodecano",
    "myrist": "tetradecano", "palmit": "hexadecano",
}  # fmt: skip
_RULES = (
    (f"({'|'.join(_ACIDS)})(?=ate$|icacid$)", lambda found: _ACIDS[found[1]]),
    ("^(n-)?(iso)?amyl", r"\2pentyl"),
    (r"^n-(?=[a-z]+yl)", ""),
    (r"^([a-z]+an)-(\d)-(ol|one)$", r"\2-\1\3"),  # octan-3-ol
    (r"^([a-z]+)-(\d)-en-(\d)-(ol|one)$", r"\2-\1en-\3-\4"),  # oct-1-en-3-ol
    (r"^(trans-|\(e\)-|e-)(?=\d)", "e"),
    (r"^(cis-|\(z\)-|z-)(?=\d)", "z"),
    ("en-1-(?=ol$|al$|yl)", "en"),
)


def plain(name: str) -> str:
    """Signs and brackets tell isomers apart, so only spaces and ways of typing are let go."""
    return "".join(name.casefold().translate(_DASHES | _GREEK).split())


@functools.lru_cache(maxsize=1024)
def systematic(name: str) -> str:
    text = plain(name)
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return text


def spellings(name: str) -> list[str]:
    """Returns a name's spellings, in the order in which they are tried."""
    known = (names.split("; ") for names in _SYNONYMS)
    usual = [names[0] for names in known if systematic(name) in map(systematic, names[1:])]
    return [*map(plain, usual), plain(name), systematic(name)]
