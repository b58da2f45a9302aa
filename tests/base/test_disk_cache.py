"""Whatever happens to the cache, it gives what would have been worked out."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from drosim.base import disk_cache
from drosim.base.disk_cache import cache_folder, kept_on_disk


class Work:
    def __init__(self):
        self.calls = 0

    def get(self, key=1, size=100):
        def make():
            self.calls += 1
            return {"values": np.arange(size) * key, "names": np.array(["T4a", "Mi1"])}

        arrays = kept_on_disk("test", key, make)
        assert list(arrays) == ["values", "names"]
        assert arrays["values"].tolist() == [key * n for n in range(size)]
        assert arrays["names"].tolist() == ["T4a", "Mi1"]


@pytest.fixture
def work(empty_home):
    return Work()


def test_each_key_is_worked_out_once(work):
    for key in (1, 2, 1, 2):
        work.get(key)
    assert work.calls == 2


def test_other_code_finds_nothing(work, monkeypatch):
    work.get()
    monkeypatch.setattr(disk_cache, "_this_code", lambda: "another drosim")
    work.get()
    assert work.calls == 2


def test_no_damage_to_a_file_changes_what_is_given(work):
    work.get(size=3)
    (path,) = cache_folder().iterdir()
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        flipped = whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :]
        for damaged in (flipped, whole[:place]):
            path.write_bytes(damaged)
            work.get(size=3)
    calls = work.calls
    work.get(size=3)
    assert work.calls == calls > len(whole) // 7, "a damaged file is replaced"


def test_a_file_under_another_keys_name_is_not_believed(work):
    work.get(1)
    (first,) = cache_folder().iterdir()
    work.get(2)
    (second,) = set(cache_folder().iterdir()) - {first}
    shutil.copyfile(first, second)
    work.get(2)


@pytest.mark.parametrize("obstacle", ["a file in its place", "a full disk"])
def test_a_cache_that_cannot_be_written_fails_nothing(work, monkeypatch, obstacle):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    cache_folder().parent.mkdir()
    if obstacle == "a full disk":
        monkeypatch.setattr(np, "savez", full)
    else:
        cache_folder().touch()
    work.get()
    work.get()
    assert work.calls == 2
    assert not list(cache_folder().glob("*"))


def test_writers_at_once_leave_one_whole_file(work):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: work.get(size=50_000), range(16)))
    calls = work.calls
    work.get(size=50_000)
    assert (work.calls, len(list(cache_folder().iterdir()))) == (calls, 1)


def test_it_is_bounded_keeps_what_was_used_last_and_deletes_nothing_else(work, monkeypatch):
    monkeypatch.setattr(disk_cache, "MOST_BYTES", 40_000)
    work.get(1, 1000)
    (notes := cache_folder() / "notes.txt").touch()
    os.utime(notes, (0, 0))
    for key in range(2, 12):
        for path in cache_folder().glob("*.npz"):
            os.utime(path, (path.stat().st_mtime - 10,) * 2)
        work.get(1, 1000)
        work.get(key, 1000)
    work.get(99, 5000)  # too large to keep
    assert sum(path.stat().st_size for path in cache_folder().iterdir()) <= 42_000
    assert (work.calls, notes.exists()) == (12, True)
