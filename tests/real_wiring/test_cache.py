"""A run from the shell gives the same files whatever the store's cache holds."""

import json
import shutil
import sys

import pytest

from support.processes import succeed

EXPERIMENT = """
profile = "adult-2"
duration = "60ms"
[[light]]
source = "grating"
[[odour]]
name = "ethyl acetate"
"""


@pytest.mark.slow
@pytest.mark.usefixtures("flywire", "flyvis", "door")
def test_an_empty_a_full_and_a_damaged_cache_give_the_same_files(shared_home, empty_home, tmp_path):
    for part in ("connectomes/fw", "resources/flyvis", "resources/door"):
        shutil.copytree(shared_home / part, empty_home / part)
    (tmp_path / "x.toml").write_text(EXPERIMENT)

    def run():
        words = "-X", "importtime", "-m", "drosim", "run", "x.toml", "-c", "fw", "--json"
        outcome = succeed(sys.executable, *words, cwd=tmp_path)
        return json.loads(outcome.out)["files"], outcome.err

    first, _ = run()
    again, imports = run()
    assert again == first
    assert not [name for name in ("scipy", "pandas", "matplotlib") if f" {name}\n" in imports]
    assert " drosim.engine.runs\n" in imports
    kept = list((empty_home / "cache").iterdir())
    assert 5e6 < sum(path.stat().st_size for path in kept) < 50e6
    for path in kept:
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    assert run()[0] == first
