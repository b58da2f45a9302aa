"""Get, import, list and remove connectomes and other downloads.

Example: drosim data get flywire
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from drosim.base.arrays import Row
from drosim.base.atomic import remove_folder
from drosim.base.errors import DrosimError, InputError, warn
from drosim.base.home import home
from drosim.cli.flags import add_json
from drosim.cli.output import say, say_json, say_table, size_text
from drosim.cli.values import parse_pairs
from drosim.connectome import store
from drosim.connectome.connectome import Connectome
from drosim.connectome.datasets import catalogue, standin
from drosim.connectome.describing import describe_connectome
from drosim.connectome.loading import load
from drosim.connectome.own.importing import import_connectome
from drosim.connectome.resources import Resource
from drosim.validation.downloads import RESOURCES

_EXAMPLES = {
    "list": "list",
    "info": "info flywire",
    "remove": "remove flywire",
    "get": "get flywire",
    "import": "import mine --edges edges.csv --neurons neurons.csv",
}


def add_flags(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add_action(name: str, handler: Callable[[Namespace], None], summary: str) -> ArgumentParser:
        action = actions.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"Example: drosim data {_EXAMPLES[name]}",
        )
        action.set_defaults(handler=handler)
        add_json(action)
        return action

    add_action("list", list_all, "show known and stored connectomes")
    about = add_action("info", info, "check one and describe it")
    removing = add_action("remove", remove, "delete one from the store")
    getting = add_action("get", get, "download, check and import a published dataset")
    getting.add_argument("--mirror", metavar="URL", help="download from URL/FILE_NAME instead")
    getting.add_argument(
        "--accept-changed",
        action="store_true",
        help="take files whose checksum differs, from a publisher that is not known to update them",
    )
    getting.add_argument(
        "--from",
        dest="folder",
        type=Path,
        metavar="DIR",
        help="take its files from here; for flyvis, also one checkpoint",
    )
    own = add_action("import", import_files, "import other files under a name of yours")
    source = own.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--edges", type=Path, metavar="FILE", help="a table of pre, post and weight, or a matrix"
    )
    source.add_argument(
        "--release", type=Path, metavar="DIR", help="files laid out like a known release"
    )
    own.add_argument(
        "--neurons",
        type=Path,
        action="append",
        metavar="FILE",
        help="a table of id, transmitter and annotations; further ones add columns",
    )
    own.add_argument(
        "--column",
        action="append",
        metavar="WHAT=NAME",
        help="the column that holds pre, post, weight, id, type, transmitter...; may be repeated",
    )
    own.add_argument(
        "--scale-weights", type=float, metavar="FACTOR", help="multiply the weights, and round"
    )
    own.add_argument(
        "--mixed-signs",
        choices=("majority", "drop"),
        help="flip, or drop, the edges whose sign is not that of most of their sender's synapses",
    )
    for each in (about, removing, getting, own):
        each.add_argument("name", help="of the connectome or the download")
    for each in (getting, own):
        each.add_argument("--force", action="store_true", help="replace a connectome of this name")


def list_all(arguments: Namespace) -> None:
    entries = [_entry(name) for name in dict.fromkeys([*catalogue.TITLES, *store.names()])]
    resources = [
        {
            "name": r.name,
            "status": "stored" if r.is_stored else "not stored",
            "description": r.title,
        }
        for r in RESOURCES.values()
    ]
    if arguments.json:
        say_json({"store": str(home()), "connectomes": entries, "resources": resources})
        return
    columns = ("name", "status", "neurons", "edges", "description")
    say_table(
        columns, ([entry.get(column) for column in columns] for entry in (*entries, *resources))
    )
    say(f"\nThe store is {home()}. Add to it with `drosim data get NAME`.")


def info(arguments: Namespace) -> None:
    if resource := _resource(arguments.name):
        _describe_resource(resource, arguments.json)
    else:
        _describe(load(arguments.name), arguments.json)


def remove(arguments: Namespace) -> None:
    if (resource := _resource(arguments.name)) and resource.folder.exists():
        remove_folder(resource.folder)
    else:
        store.remove(arguments.name)
    if arguments.json:
        say_json({"removed": arguments.name})
    else:
        say(f"Removed {arguments.name}.")


def get(arguments: Namespace) -> None:
    if resource := RESOURCES.get(arguments.name):
        if resource.is_stored and not (arguments.force or arguments.folder):
            warn(f"{arguments.name} is already stored. To get it again, add --force.")
        else:
            resource.get(arguments.folder, arguments.mirror, arguments.force)
        _describe_resource(resource, arguments.json)
        return
    if store.has(arguments.name) and not (arguments.force or arguments.folder):
        warn(f"{arguments.name} is already stored. To get it again, add --force.")
        info(arguments)
        return
    fly = catalogue.get(
        arguments.name,
        arguments.folder,
        mirror=arguments.mirror,
        accept_changed=arguments.accept_changed,
        force=arguments.force,
    )
    _describe(fly, arguments.json)


def import_files(arguments: Namespace) -> None:
    if arguments.edges:
        fly = import_connectome(
            arguments.edges,
            arguments.neurons,
            name=arguments.name,
            force=arguments.force,
            columns=dict(parse_pairs(arguments.column, "--column", "pre=sender")),
            scale_weights=arguments.scale_weights,
            mixed_signs=arguments.mixed_signs,
        )
    elif arguments.neurons or arguments.column or arguments.scale_weights or arguments.mixed_signs:
        raise InputError(
            "--neurons goes with --edges, as do --column, --scale-weights and --mixed-signs. A "
            "release has its own table of neurons."
        )
    else:
        fly = catalogue.import_release(arguments.name, arguments.release, force=arguments.force)
    _describe(fly, arguments.json)


def _resource(name: str) -> Resource | None:
    """Returns the resource of this name, or None.

    A user's own connectome may have had this name first.
    """
    return None if store.has(name) else RESOURCES.get(name)


def _describe_resource(resource: Resource, as_json: bool) -> None:
    note = resource.note("This command")
    facts = {
        "name": resource.name,
        "title": resource.title,
        "citation": resource.citation,
        "folder": str(resource.folder),
    }
    if as_json:
        say_json({**facts, "notes": [note] if note else []})
        return
    say_table(None, facts.items())
    say(f"\n{note}" if note else "")


def _entry(name: str) -> Row:
    entry = {
        "name": name,
        "status": "made on first use" if name == standin.NAME else "not stored",
        "neurons": None,
        "edges": None,
        "synthetic": name == standin.NAME,
        "description": catalogue.TITLES.get(name),
    }
    if not store.has(name):
        return entry
    try:
        manifest = store.read_manifest(name)
    except DrosimError:
        return {**entry, "status": "unreadable", "description": f"see `drosim data info {name}`"}
    origin = manifest["origin"]
    return {
        **entry,
        "status": "stored",
        "neurons": manifest["neurons"],
        "edges": manifest["edges"],
        "synthetic": origin["synthetic"],
        "description": catalogue.TITLES.get(origin["dataset"], origin["citation"]),
    }


def _describe(fly: Connectome, as_json: bool) -> None:
    groups = {name: len(fly.select(name)) for name in fly.groups}
    notes = describe_connectome(fly)
    size = store.bytes_of(fly.name)
    facts = {
        "name": fly.name,
        "neurons": fly.n_neurons,
        "edges": fly.n_edges,
        "synapses": fly.n_synapses,
        "median_input_synapses": fly.facts.median_input_synapses,
        "citation": fly.citation,
        "content_hash": fly.content_hash,
    }
    columns = fly.annotations.column_names
    if as_json:
        more = {"synthetic": fly.synthetic, "groups": groups, "columns": columns}
        say_json({**facts, **more, "bytes": size, "notes": notes})
        return
    rows: list[tuple[str, object]] = [
        (key.replace("_", " "), value) for key, value in facts.items()
    ]
    rows += [
        ("groups", ", ".join(f"{name} ({count:,})" for name, count in groups.items()) or None),
        ("columns", ", ".join(columns)),
        ("on disk", f"{size_text(size)} in {store.folder_of(fly.name)}"),
    ]
    say_table(None, rows)
    say("".join(f"\n{note}" for note in notes))
