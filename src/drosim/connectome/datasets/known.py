"""The list of known releases."""

from drosim.connectome.datasets import flywire, larva, lee_lab, malecns, shiu
from drosim.connectome.datasets.release import Traits

RELEASES = {
    release.name: release
    for release in (
        malecns.RELEASE,
        flywire.RELEASE,
        shiu.RELEASE_630,
        shiu.RELEASE_783,
        lee_lab.BANC,
        lee_lab.MANC,
        larva.RELEASE,
    )
}
# For own data, which may be annotated as any of these is. Exact labels come first, since a
# release's looser selectors would also match in another's tables, and take the wrong cells.
ADULT_GROUPS = [
    *malecns.GROUPS.items(),
    *flywire.GROUPS.items(),
    *(group for release in RELEASES.values() for group in release.groups),
]


def traits_of(dataset: str) -> Traits:
    return RELEASES[dataset].traits if dataset in RELEASES else Traits()
