"""Opens a connectome by its name or its content hash."""

import contextlib
from dataclasses import replace

from drosim.base import downloads
from drosim.base.atomic import AlreadyThereError
from drosim.base.errors import DrosimError, InputError
from drosim.base.memo import Memo
from drosim.connectome import store
from drosim.connectome.connectome import Connectome, Origin, fitting_groups
from drosim.connectome.provenance import ConnectomeIdentity

DEFAULT_CONNECTOME = "malecns"
_LATEST = Memo[Connectome](1)


def load(name: str = DEFAULT_CONNECTOME) -> Connectome:
    """Open a connectome from the store, after checking that it is undamaged.

    Args:
        name: As `drosim data list` shows it. The synthetic "standin" is always there, and takes a
            few seconds to generate on its first use.

    Returns:
        The connectome.

    Examples:
        >>> drosim.load("standin").n_neurons
        166700
    """
    if not store.has(name):
        # Late, because the importers' libraries would slow the start of every run.
        from drosim.connectome.datasets import catalogue, standin

        if name != standin.NAME:
            raise InputError(catalogue.how_to_get(name))
        with contextlib.suppress(AlreadyThereError):  # another process was quicker
            catalogue.get(name)
    return _brought_up_to_date(store.open_stored(name))


def _brought_up_to_date(fly: Connectome) -> Connectome:
    """Returns a stored connectome with the groups and caveats that today's import gives."""
    if fly.origin.dataset == "malecns" and "tactile" not in fly.groups:
        origin = _malecns_origin(fly)
    elif fly.origin.dataset in ("banc", "manc"):
        origin = _lee_lab_origin(fly)
    else:
        return fly
    return Connectome(fly.name, fly.graph, fly.annotations, origin, fly.facts)


def _malecns_origin(fly: Connectome) -> Origin:
    """Returns a MaleCNS's origin with the groups that did not exist when it was stored."""
    from drosim.connectome.datasets.malecns import OWN_GROUPS

    new = [(name, selector) for name, selector in OWN_GROUPS if name not in fly.groups]
    groups = fly.groups | fitting_groups(fly.graph.ids, fly.annotations, new)
    return replace(fly.origin, groups=groups)


def _lee_lab_origin(fly: Connectome) -> Origin:
    """Returns the origin of a BANC or MANC with today's groups, and any caveat on its signs.

    An earlier drosim gave these wrong groups, and ignored their verified transmitters.
    """
    from drosim.connectome.datasets import lee_lab

    origin = replace(
        fly.origin, groups=fitting_groups(fly.graph.ids, fly.annotations, lee_lab.GROUPS)
    )
    columns = fly.annotations.column_names
    if lee_lab.VERIFIED in columns and "transmitter_rule" not in columns:
        stale = (
            f"{fly.name} was imported with predicted transmitters, also where they are verified. "
            "Import it again under a new name; its stored results need this one."
        )
        origin = replace(origin, assumptions=(*origin.assumptions, stale))
    return origin


def opened(connectome: Connectome | str) -> Connectome:
    """Returns the same object as last time if the same files are sound, since runs share work by
    it.
    """
    if isinstance(connectome, Connectome):
        return connectome
    fly = load(connectome)
    files = [*store.folder_of(connectome).iterdir(), *downloads.records()]
    states = frozenset((path, (found := path.stat()).st_ino, found.st_mtime_ns) for path in files)
    return _LATEST.get((fly.content_hash, states), lambda: fly)


def same_connectome(
    identity: ConnectomeIdentity, given: Connectome | str | None, user: object
) -> Connectome:
    """Returns the connectome with the `name` and `content_hash` that `user`, such as a result, was
    made with.
    """
    wanted = identity["content_hash"]
    fly = opened(given) if given else _load_by_hash(wanted, identity["name"])
    if fly.content_hash != wanted:
        raise InputError(
            f"{user} was run on a connectome with the content hash {wanted[:16]}, and "
            f"{fly.name} here has {fly.content_hash[:16]}.\nImport the same data, under any name."
        )
    return fly


def _load_by_hash(content_hash: str, usual_name: str) -> Connectome:
    """Returns the connectome with this content, whatever it is called in this store."""
    for name in sorted(store.names(), key=lambda name: name != usual_name):
        with contextlib.suppress(DrosimError):  # damage to another connectome does not matter
            if store.read_manifest(name)["content_hash"] == content_hash:
                break
    else:
        name = usual_name
    return load(name)
