"""Show who excited and who inhibited some neurons in a run.

Example: drosim explain runs/sugar MN9 --test -o circuit.svg
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from drosim.cli import flags
from drosim.cli.listing import file_written, rows_to_print, save_table, say_rows
from drosim.cli.output import say, say_json, say_table
from drosim.plots.circuits import USUAL_WIDTH, height_of
from drosim.plots.figures import new_axes
from drosim.queries import explaining
from drosim.queries.graphs import write_graphml
from drosim.reporting.files import PICTURE_ENDINGS, check_output, output_file, save_picture
from drosim.reporting.table_files import TABLE_ENDINGS
from drosim.results.circuit import Circuit


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, help="a run's folder")
    parser.add_argument("neurons", help="a selector")
    parser.add_argument("--test", action="store_true", help="silence each node of the circuit")
    parser.add_argument("-c", "--connectome", metavar="NAME", help="default: the run's")
    flags.add_grouping(parser)
    flags.add_stretch(parser)
    flags.add_listing(
        parser, f"the circuit as .svg, .pdf, .png or .graphml, or the inputs as {flags.TABLES}"
    )


def run(arguments: Namespace) -> None:
    endings = (*PICTURE_ENDINGS, ".graphml", *TABLE_ENDINGS)
    ending = arguments.out and check_output(arguments.out, endings, arguments.force)
    options = flags.given(arguments, "by", "start", "stop", "test", "connectome", "progress")
    found = explaining.explain(arguments.result, arguments.neurons, **options)
    inputs, circuit = explaining.parts_of(found)
    rows = rows_to_print(arguments, inputs)
    if ending in TABLE_ENDINGS:
        save_table(arguments, inputs, found.synthetic)
    elif ending == ".graphml":
        with output_file(arguments.out, endings, arguments.force) as path:
            write_graphml(found.to_networkx(), path)
    elif ending:
        axes = new_axes(USUAL_WIDTH, height_of(circuit, USUAL_WIDTH))
        save_picture(lambda: found.plot(ax=axes), arguments.out, arguments.force)
    if arguments.json:
        facts = {"synthetic": found.synthetic, "stormed": found.stormed, **file_written(arguments)}
        parts = {"inputs": rows, "nodes": circuit.nodes, "edges": circuit.edges}
        say_json({**found.totals, **facts, **parts})
        return
    say(
        explaining.describe_totals(found.totals)
        + (" The network is synthetic." if found.synthetic else "")
    )
    if len(inputs):
        say()
        say_rows(inputs.column_names, rows)
        if len(rows) < len(inputs):
            say(f"and {len(inputs) - len(rows):,} more (see --limit)")
        say()
        _say_circuit(circuit)
    say(f"\nWrote {arguments.out}" if arguments.out else "\n-o FILE.svg draws the circuit.")


def _say_circuit(circuit: Circuit) -> None:
    rows = []
    for node in circuit.nodes:
        inputs = sorted(
            (e for e in circuit.edges if e["post"] == node["name"]), key=lambda e: -abs(e["mv"])
        )
        sources = ["stimulus"] if node["role"] == "stimulated" else []
        sources += [f"{edge['pre']} {edge['mv']:+.3g} mV" for edge in inputs[:3]]
        tested = (
            f"{node['effect']:+.3g} Hz{', needed' if node['needed'] else ''}"
            if "effect" in node
            else ""
        )
        rows.append(
            (
                node.get("label", node["name"]),
                node["n_neurons"],
                node["rate"],
                ", ".join(sources),
                tested,
            )
        )
    silenced = "if silenced" if any(row[-1] for row in rows) else ""
    say_table(("circuit", "cells", "Hz", "main inputs", silenced), rows, digits=3)
