"""`drosim data get anatomy`."""

from drosim.connectome.datasets.release import ReleaseFile
from drosim.connectome.resources import Resource, on_github

NEUROPILS = "JFRC2NP.surf.fw.zip"


def _outline(name: str, sha256: str, size: int) -> ReleaseFile:
    commit = "468664aa6fdd881e81ab063c96e15008538092d9"
    return on_github("navis-org/navis-flybrains", commit, f"flybrains/meshes/{name}", sha256, size)


ANATOMY = Resource(
    name="anatomy",
    title="The shapes of FlyWire's neuropils, and the outlines of MaleCNS and BANC",
    files=(
        on_github(
            "navis-org/fafbseg-py",
            "d114e29733f5b24a5823384009c3c5ba5cbfffeb",
            f"fafbseg/data/{NEUROPILS}",
            "75637dc4aee119211ab20788da0cb6c5a0495cc4bdaf9ae09cd17a7a44cf34b1",
            1_081_524,
        ),
        _outline(
            "JRCFIB2022M_brain.ply",
            "13ea41a7ce2677eae00738c23b2be3c2f29ac17c6976c2209998a85efccaa427",
            1_255_587,
        ),
        _outline(
            "JRCFIB2022M_vnc.ply",
            "79b8affe4a728bf485f365b4c936b0405191c303574dc4d0237d33c8a6a0eb03",
            692_765,
        ),
        _outline(
            "BANC_brain.ply",
            "a2c1ffe68d6468a6b98dcbc6bfc4f96f3e06d1fc33533d2aa0992b102cc1e2f5",
            172_471,
        ),
        _outline(
            "BANC_vnc.ply",
            "9a1b14212a277a112de35d567f7295a6826868f5711837e7f3d0cc141d037252",
            84_842,
        ),
    ),
    disk_bytes=8_000_000,
    citation="Meshes from navis-org/fafbseg-py and navis-org/navis-flybrains (GPL-3)",
)
