"""`data get`, with a made-up release on a server on loopback."""

import dataclasses
import hashlib
import random
import socket
import types

import pytest
from filelock import FileLock

from drosim.connectome import download, store
from drosim.connectome.datasets import catalogue, fetching
from drosim.connectome.datasets.release import Release, ReleaseFile
from support.data import public_file
from support.networks import chain
from support.server import serving

BYTES = random.Random(0).randbytes(2_000_000)


def read(path):
    assert path.read_bytes() in (BYTES, BYTES[::-1], BYTES[::-1] + b"more")
    fly = chain()
    return fly.graph, fly.annotations, fly.origin


@pytest.fixture
def server(empty_home, monkeypatch):
    for name in ("DROSIM_MIRROR", "http_proxy", "HTTP_PROXY", "all_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with serving({"data.bin": BYTES}) as server:
        server.waits = []
        monkeypatch.setattr(download, "time", types.SimpleNamespace(sleep=server.waits.append))
        monkeypatch.setattr(download, "STALL_SECONDS", 0.5)

        def publish(**changes):
            file = ReleaseFile(
                f"{server.url}/v1/data.bin", hashlib.sha256(BYTES).hexdigest(), len(BYTES), "*"
            )
            release = Release(
                "made-up", "", (dataclasses.replace(file, **changes),), 10**6, {"neurons": 3}, read
            )
            monkeypatch.setitem(catalogue.RELEASES, "made-up", release)
            monkeypatch.setitem(catalogue.TITLES, "made-up", "")

        server.publish = publish
        publish()
        yield server


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


GET = ("data", "get", "made-up")


@pytest.mark.parametrize("size", [len(BYTES), None])
@pytest.mark.parametrize(
    "faults",
    [
        [],
        ["cut"] * 8,
        ["stall"],
        ["silent", "hang up"],
        ["cut", "no ranges"],
        ["cut", "wrong range"],
        ["cut", 416],
        ["cut unannounced"],
        [429, 503, 503],
        ["wrong"],
        ["cut", "wrong"],
    ],
    ids=str,
)
def test_a_download_gets_through(cli, server, faults, size):
    server.publish(size=size)
    server.faults += faults
    outcome = cli(*GET)
    assert (outcome.status, server.faults) == (0, [])
    assert "totals agree" in outcome.out
    assert not store.downloads_of("made-up").exists()


def test_it_backs_off_obeys_retry_after_and_goes_on_later_from_what_it_has(cli, server):
    server.faults += ["cut", *[503] * 5]
    failed = cli(*GET)
    assert (failed.status, server.waits) == (1, [1, 7, 7, 8, 16])
    assert "503" in failed.err
    assert cli(*GET).status == 0
    assert int(server.requests[-1][1][6:-1]) > 100_000


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([404], "/v1/data.bin: the server answered 404"),
        ([403], "403"),
        (["html"], "a web page"),
        (["wrong"] * 2, "not the published file"),
        (["long"], "longer than"),
    ],
    ids=str,
)
def test_a_hopeless_answer_stops_at_once_and_is_not_kept(cli, server, faults, message):
    server.faults += faults
    outcome = cli(*GET)
    assert (outcome.status, len(server.requests), store.names()) == (1, len(faults), [])
    assert all(text in outcome.err for text in (message, "DROSIM_MIRROR", "--from"))
    assert list(store.downloads_of("made-up").iterdir()) == []


def test_offline_it_prints_the_urls_and_the_command(cli, server, closed_port):
    outcome = cli(*GET, "--mirror", closed_port)
    assert (outcome.status, server.waits) == (1, [1])
    assert "offline" in outcome.err
    assert f"  {server.url}/v1/data.bin\n" in outcome.err
    assert "drosim data get made-up --from FOLDER" in outcome.err


def test_a_mirror_is_reached_through_the_proxy(cli, server, closed_port, monkeypatch):
    monkeypatch.setenv("DROSIM_MIRROR", f"{closed_port}/flies/")
    monkeypatch.setenv("http_proxy", server.url)
    assert cli(*GET).status == 0
    assert server.requests == [(f"{closed_port}/flies/data.bin", None)]


def test_getting_it_again_downloads_only_with_force(cli, server):
    assert [cli(*GET).status, cli(*GET).status, len(server.requests)] == [0, 0, 1]
    assert [cli(*GET, "--force").status, len(server.requests)] == [0, 2]


def test_free_disk_is_checked_before_any_request(cli, server, monkeypatch):
    monkeypatch.setattr(fetching, "free_disk", lambda _: 1000)
    assert "DROSIM_HOME" in cli(*GET).err
    assert server.requests == []


def test_a_second_getter_leaves_the_first_alone(cli, server):
    (folder := store.downloads_of("made-up")).mkdir(parents=True)
    with FileLock(folder.with_suffix(".lock")):
        assert "Another drosim is getting" in cli(*GET).err
    assert server.requests == []


def test_a_file_that_its_publisher_refreshes_is_imported_once_with_its_hash(cli, server):
    server.publish(refreshed=True)
    server.files["data.bin"] = patched = BYTES[::-1] + b"more"
    outcome = cli(*GET)
    assert (outcome.status, len(server.requests)) == (0, 1)
    assert "results may differ" in outcome.err
    assert hashlib.sha256(patched).hexdigest() in cli("data", "info", "made-up").out


def test_half_of_an_older_version_is_never_joined_to_a_patched_file(cli, server):
    server.publish(refreshed=True)
    (folder := store.downloads_of("made-up")).mkdir(parents=True)
    (folder / "data.bin.part").write_bytes(BYTES[:100])
    server.files["data.bin"] = patched = BYTES[::-1]
    assert hashlib.sha256(patched).hexdigest() in cli(*GET).err


def test_another_publishers_changed_file_is_taken_only_when_that_is_asked_for(cli, server):
    server.files["data.bin"] = BYTES[::-1]
    assert cli(*GET).status == 1
    assert "results may differ" in cli(*GET, "--accept-changed").err


def test_the_real_larva_downloads_through_a_cut(cli, server):
    path = public_file("data/larva/Supplementary-Data-S1.zip")
    server.files[path.name] = path.read_bytes()
    server.faults.append("cut")
    assert cli("data", "get", "larva", "--mirror", server.url, "--json").json["edges"] == 110_677
