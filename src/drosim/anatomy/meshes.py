"""The downloaded shapes, and random points in them. A shape is its triangles' corners, in nm."""

import io
import zipfile
from pathlib import Path

import numpy as np

from drosim.anatomy.resource import ANATOMY, NEUROPILS
from drosim.base.arrays import Arrays, Doubles, runs_of
from drosim.base.disk_cache import kept_on_disk
from drosim.base.files import checksum_of

_GRID = 64  # rays across a shape, each way


def stored_shapes(prefix: str) -> Arrays:
    """Returns the shapes in the files that begin so, by name. Without the download, none."""
    if not ANATOMY.is_stored:
        return {}
    paths = [path for path in ANATOMY.opened("A picture")[0] if path.name.startswith(prefix)]
    return kept_on_disk("shapes", list(map(checksum_of, paths)), lambda: _read(paths))


def _read(paths: list[Path]) -> Arrays:
    import trimesh

    contents = {path.stem: path.read_bytes() for path in paths if path.name != NEUROPILS}
    for path in (path for path in paths if path.name == NEUROPILS):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if "__MACOSX" not in name]
            contents |= {Path(name).stem: archive.read(name) for name in names}
    meshes = {name: trimesh.load_mesh(io.BytesIO(own), "ply") for name, own in contents.items()}
    return {name: np.asarray(mesh.triangles, np.float32) for name, mesh in meshes.items()}


def points_inside(triangles: Doubles, count: int, random: np.random.Generator) -> Doubles:
    """Returns points that fill a closed shape evenly.

    Rays run through it along z. Each is inside from its first crossing to its second, and so on.
    """
    low = triangles.min(axis=(0, 1))
    step = np.ptp(triangles, axis=(0, 1))[:2] / _GRID
    flat = (triangles[:, :, :2] - low[:2]) / step - 0.5  # so that rays are at whole numbers
    first = np.ceil(flat.min(axis=1)).astype(np.int64)
    sizes = np.maximum(np.floor(flat.max(axis=1)).astype(np.int64) + 1 - first, 0)
    tries = sizes.prod(axis=1)
    whose = np.repeat(np.arange(len(flat)), tries)
    rays = first[whose] + np.transpose(np.divmod(runs_of(0 * tries, tries), sizes[whose, 1]))
    x, y = np.moveaxis(flat[whose] - rays[:, np.newaxis], 2, 0)
    # Twice the area between the ray and each corner's opposite side.
    areas = np.roll(x, 1, 1) * np.roll(y, 2, 1) - np.roll(x, 2, 1) * np.roll(y, 1, 1)
    crosses = (areas > 0).all(axis=1) | (areas < 0).all(axis=1)
    areas = areas[crosses]
    depth = (areas * triangles[whose[crosses], :, 2]).sum(axis=1) / areas.sum(axis=1)
    ray = rays[crosses] @ [_GRID + 1, 1]
    order = np.lexsort((depth, ray))
    ray, depth = ray[order], depth[order]
    is_entry = (np.arange(len(ray)) - np.searchsorted(ray, ray)) % 2 == 0
    entries = np.flatnonzero(is_entry[:-1] & (np.diff(ray) == 0))
    lengths = depth[entries + 1] - depth[entries]
    chosen = random.choice(len(entries), count, p=lengths / lengths.sum())
    across = np.transpose(np.divmod(ray[entries[chosen]], _GRID + 1)) + random.random((count, 2))
    along = depth[entries[chosen]] + lengths[chosen] * random.random(count)
    return np.column_stack([low[:2] + across * step, along])


def points_on(triangles: Doubles, count: int, random: np.random.Generator) -> Doubles:
    """Returns points that cover a surface evenly, each followed by its unit normal."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    chosen = random.choice(len(areas), count, p=areas / areas.sum())
    points = np.einsum("ij,ijk->ik", random.dirichlet(np.ones(3), count), triangles[chosen])
    return np.hstack([points, normals[chosen] / areas[chosen, np.newaxis]])
