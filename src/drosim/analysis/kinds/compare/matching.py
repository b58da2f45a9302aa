"""The read-outs that two results have in common, even on two connectomes."""

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Ints
from drosim.base.errors import InputError, Note, Remark
from drosim.connectome.grouping import columns_named
from drosim.connectome.groups import Groups, by_columns
from drosim.connectome.naming import papers
from drosim.connectome.naming.vocabulary import COMMON, Vocabulary
from drosim.results.measures.measure import Measure
from drosim.results.readouts import Readouts, named_readouts
from drosim.results.run_data import RunData


def compared_readouts(
    results: tuple[RunData, RunData], by: str, readout: object, measure: Measure, is_paired: bool
) -> tuple[list[Readouts], list[Remark]]:
    """Returns each result's own cells of the same read-outs, in the same order; and remarks."""
    if readout is not None:
        selectings = [results[0].selecting] * 2
        if not is_paired:
            names = next(filter(None, (r.experiment.get("names") for r in results)), COMMON)
            selectings = [result.selecting.with_names(names) for result in results]
        both = [named_readouts(each, readout, measure) for each in selectings]
        return both, [*both[0].remarks, *both[1].remarks]
    cells = [np.arange(len(result.ids), dtype=np.int32) for result in results]
    if measure.needs_voltage:
        for result in results:
            result.protocol.require_traced_ids()
        cells = [result.protocol.traced for result in results]
    if is_paired:
        groups = by_columns(results[0].neurons, by, np.intersect1d(cells[0], cells[1]))
        return [Readouts.alike(groups, measure)] * 2, []
    matched, remarks = _matched_groups(results, by, cells)
    return [Readouts.alike(groups, measure) for groups in matched], remarks


def _matched_groups(
    results: tuple[RunData, RunData], by: str, cells: list[Ints]
) -> tuple[list[Groups], list[Remark]]:
    remarks: list[Remark] = []
    flies = [result.record["connectome"]["name"] for result in results]
    if "id" in columns_named(results[0].neurons, by):
        raise InputError(f"{flies[0]} and {flies[1]} have different neurons. Compare them by type.")
    vocabularies = [result.selecting.lexicon.vocabulary(COMMON) for result in results]
    joined = joined_names(vocabularies)
    sides = []
    for result, vocabulary, among in zip(results, vocabularies, cells, strict=True):
        types = pa.array(
            vocabulary.by_neuron(lambda own: joined[own[0]] if own else None), pa.string()
        )
        neurons = result.neurons.set_column(
            result.neurons.column_names.index("type"), "type", types
        )
        sides.append(by_columns(neurons, by, among))
    shared, *places = np.intersect1d(sides[0].names, sides[1].names, return_indices=True)
    if not len(shared):
        raise InputError(
            f"These results have different neurons, and {flies[0]} and {flies[1]} have no {by} in "
            "common. Compare runs on one connectome."
        )
    for fly, groups in zip(flies, sides, strict=True):
        if lone := len(groups) - len(shared):
            remarks.append(Note(f"{lone:,} groups of {fly} have no match, and are left out."))
    if several := sum("," in name for name in set(joined.values())):
        remarks.append(
            Note(f"{several:,} matches are not one to one. Their types share a row, as in A,B.")
        )
    return [groups.take(own) for groups, own in zip(sides, places, strict=True)], remarks


def common_paper_names() -> dict[str, str]:
    named = {kind: name for name, types in reversed(papers.paper_types().items()) for kind in types}
    return {kind: name for kind, name in named.items() if papers.plain(kind) != papers.plain(name)}


def joined_names(vocabularies: list[Vocabulary]) -> dict[str, str]:
    """Returns one name for the types that some cells stand for together, since those can only be
    compared together.
    """
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet()
    for vocabulary in vocabularies:
        for code in range(len(vocabulary.labels)):
            for name in (names := vocabulary.names_of(code)):
                sets.add(name)
                sets.merge(names[0], name)
    return {name: ",".join(sorted(each)) for each in sets.subsets() for name in each}
