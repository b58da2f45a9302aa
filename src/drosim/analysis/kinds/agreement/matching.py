"""The rows that two screens have in common, even on two connectomes."""

import collections
from collections.abc import Hashable, Iterator

import numpy as np

from drosim.analysis.candidates import stored_sets
from drosim.analysis.kinds.compare.matching import joined_names
from drosim.base.arrays import Row
from drosim.base.errors import InputError
from drosim.connectome.loading import same_connectome
from drosim.connectome.naming.vocabulary import COMMON, own_names
from drosim.results.analysis_data import CELLS, AnalysisData

Screens = tuple[AnalysisData, AnalysisData]


def matched_rows(screens: Screens) -> Iterator[tuple[Row, Row]]:
    """Yields the pairs of rows that are of the same candidate, read-out and varied values."""
    labels = _shared_labels(screens)
    keys = _candidate_keys(screens)
    by_key: dict[Hashable, list[Row]] = collections.defaultdict(list)
    for row in screens[1].table.to_pylist():
        by_key[keys[1][row["candidate"]], *(row[name] for name in labels)].append(row)
    for row in screens[0].table.to_pylist():
        for other in by_key.get((keys[0][row["candidate"]], *(row[name] for name in labels)), ()):
            yield row, other


def _shared_labels(screens: Screens) -> list[str]:
    """Returns the columns that must agree. One with a single value in each screen need not."""
    labels = []
    for name in dict.fromkeys([*screens[0].labels[1:], *screens[1].labels[1:]]):
        counts = [len(s.table[name].unique()) if name in s.labels else 0 for s in screens]
        if max(counts) > 1 and not min(counts):
            raise InputError(
                f"Only one of these screens varied {name}. Vary it in both or neither."
            )
        if max(counts) > 1:
            labels.append(name)
    return labels


def _candidate_keys(screens: Screens) -> list[dict[str, Hashable]]:
    """Returns what each candidate is matched by: its name, or its type in FlyWire's names."""
    flies = [screen.record["connectome"] for screen in screens]
    columns = [str(screen.record["question"]["each"]).split(",") for screen in screens]
    is_same_wiring = flies[0]["content_hash"] == flies[1]["content_hash"]
    have_same_names = is_same_wiring or len({own_names(fly["dataset"]) for fly in flies}) == 1
    if have_same_names or not all(own[0] == "type" for own in columns):
        return [{name: name for name in s.table["candidate"].to_pylist()} for s in screens]
    opened = [same_connectome(fly, None, "This screen") for fly in flies]
    vocabularies = [fly.selecting.lexicon.vocabulary(COMMON) for fly in opened]
    joined = joined_names(vocabularies)
    keys: list[dict[str, Hashable]] = []
    for screen, fly, vocabulary, own in zip(screens, opened, vocabularies, columns, strict=True):
        if CELLS not in screen.parts:
            raise InputError("An earlier drosim made this screen without its cells. Run it again.")
        types = vocabulary.by_neuron(lambda names: joined[names[0]] if names else None)
        common = {}
        for name, ids in stored_sets(screen.parts[CELLS], "candidate").items():
            counts = collections.Counter(types[np.searchsorted(fly.graph.ids, ids)].tolist())
            common[name] = counts.most_common(1)[0][0]
        rows = screen.table.select(["candidate", *own[1:]]).to_pylist()
        # A type without a match, and a pair, stay apart from everything.
        keys.append(
            {
                row["candidate"]: (common.get(row["candidate"]) or object(), *map(row.get, own[1:]))
                for row in rows
            }
        )
    return keys
