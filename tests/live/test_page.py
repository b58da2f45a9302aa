"""`drosim live` in Chromium, on FlyWire's real wiring."""

import http.client
import os
import shutil
import socket
import time
import urllib.parse

import numpy as np
import psutil
import pytest
from PIL import Image

import drosim
from drosim.connectome import store
from support.networks import connectome
from support.results import SCRIPT

pytestmark = pytest.mark.slow


@pytest.fixture
def live(tmp_path, monkeypatch):
    """Starts the command and opens a tab. No page may have had an error, or fetched elsewhere."""
    from live_page import Served, Tab, chromium

    if not (shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    monkeypatch.chdir(tmp_path)
    servers, tabs = [], []
    with chromium() as browser:

        def start(*words):
            servers.append(Served("-o", "out", *words))
            return servers[-1], open_tab(servers[-1])

        def open_tab(served):
            tabs.append(Tab(browser, served.address))
            return tabs[-1]

        start.another_tab = open_tab
        yield start
        problems = [problem for tab in tabs for problem in tab.problems]
    for served in servers:
        served.__exit__()
    assert problems == []


def until(holds, seconds=30):
    end = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < end
        time.sleep(0.05)


def followed_hz(tab):
    return float((tab["followed"].locator(".level").inner_text() or "nan").split()[0])


def stop(served, *tabs):
    for tab in tabs:
        tab.page.close()
    assert served.interrupt() == (0, "")


def test_a_newcomer_finds_pokes_follows_asks_why_and_saves(live, flywire, anatomy, tmp_path):
    served, tab = live("-c", "fw")
    assert tab.drawn("lit") == 0
    assert "Places are made up" in tab.page.inner_text("body")
    tab.type("LPCL2")
    with pytest.raises(drosim.InputError) as usual:
        flywire.select("LPCL2")
    tab.wait("cells-message", str(usual.value).partition("\n")[0])
    tab.find("looming and side:R")
    tab.press("Drive")
    until(lambda: tab.drawn("lit") > 200)
    tab.find("giant fibre")
    tab.wait("inputs", "LPLC2")
    tab.press("Follow")
    until(lambda: followed_hz(tab) > 30)
    tab.press("Why?")
    tab.wait("causes", "LC4")
    tab.wait("changes", "DNp04")
    slider = tab["pokes"].locator(".q-slider").bounding_box()
    tab.page.mouse.click(slider["x"] + 0.95 * slider["width"], slider["y"] + slider["height"] / 2)
    until(lambda: followed_hz(tab) > 90)
    tab.press("Hold")
    until(lambda: followed_hz(tab) == 0)
    tab["pokes"].get_by_label("End").last.click()
    until(lambda: followed_hz(tab) > 90)
    tab.find("looming")
    tab.press("Silence")
    until(lambda: followed_hz(tab) == 0)
    tab["name"].fill("../away")
    tab.press("Save")
    tab.wait("bar-message", "not a path")
    tab["name"].fill("escape")
    tab.press("Save")
    tab.wait("saved", "the very spikes")
    stop(served, tab)
    assert drosim.verify("out/escape/result").passed
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    drives = drosim.read_result("out/escape/result").record["experiment"]["drive"]
    assert [(drive["rate"] > 250, bool(drive["stop"])) for drive in drives] == [(0, 1), (1, 0)]


def test_it_is_turned_clicked_paused_stepped_slowed_and_started_again(live, flywire, anatomy):
    served, tab = live("-c", "fw", "--drive", "looming and side:R@50")
    tab.wait("background", "looming and side:R")
    tab.press("Pause")
    tab.page.get_by_role("button", name="Go on").wait_for()
    paused, picture = tab.seconds(), tab.canvas.screenshot()
    box = tab.canvas.bounding_box()
    tab.canvas.click(position={"x": 0.68 * box["width"], "y": 0.46 * box["height"]})
    tab.wait("description", "is 1 cell")
    assert "side R" in tab["description"].inner_text()
    tab.press("All of its type")
    tab.wait("description", "type:")
    tab.canvas.drag_to(
        tab.canvas, source_position={"x": 99, "y": 300}, target_position={"x": 300, "y": 330}
    )
    until(lambda: tab.canvas.screenshot() != picture)
    assert tab.seconds() == paused
    tab.press("Step 10 ms")
    until(lambda: tab.seconds() == pytest.approx(paused + 0.01, abs=0.001))
    tab.select("speed", "0.01×")
    tab.press("Go on")
    until(lambda: tab.seconds() > paused + 0.02)
    assert tab.seconds() < paused + 0.3
    tab.press("Start again")
    until(lambda: tab.seconds() < paused)
    stop(served, tab)


def test_a_storm_is_named_and_the_senses_work_with_a_profile(live, flywire, door, flyvis, tmp_path):
    served, tab = live("-c", "fw")
    tab.page.get_by_role("tab", name="Senses").click()
    tab["odour"].fill("geosmn")
    tab.press("Give")
    tab.wait("senses-message", "geosmin")
    tab["odour"].fill("ethyl acetate")
    tab.press("Give")
    tab.wait("storm", "storm")
    tab.select("profile", "adult-2")
    tab["storm"].wait_for(state="hidden")
    tab.wait("changes", "PN")
    tab["pokes"].get_by_label("End").click()
    tab.press("Play")
    tab.wait("pokes", "Sound pulse")
    tab.press("Show")
    tab.wait("remarks", "eyes open", 60)
    tab.wait("pokes", "Picture looming")
    stripes = np.tile(np.arange(64) // 8 % 2 * 255, (32, 1)).astype(np.uint8)
    Image.fromarray(stripes).save("stripes.png")
    tab["light-upload"].locator("input").set_input_files("stripes.png")
    tab.page.get_by_text("stripes.png", exact=True).first.wait_for()
    tab.press("Show")
    tab.wait("pokes", "Picture stripes.png", 60)
    for button in ("Save", "Save the last session"):
        tab.press(button)
    stop(served, tab)  # at once: it waits for what is being saved
    sensed = [
        {drive.get("sense") for drive in drosim.read_result(run).record["experiment"]["drive"]}
        for run in ("out/session/result", "out/session-2/result")
    ]
    assert sensed == [{"light"}, {"odour", "sound"}]
    assert drosim.verify("out/session/result").passed


@pytest.fixture
def hostile():
    types = [SCRIPT] * 20 + ["<img src=x onerror=window.hacked=1>{{7*7}}"] * 2 + [None] * 300
    edges = [(n, 20 + n % 2, 60) for n in range(20)]
    store.save(connectome(range(322), edges, name="hostile", type=types), force=True)
    yield "hostile"
    store.remove("hostile")


def test_names_stay_text_tabs_share_one_brain_and_it_comes_to_rest(live, hostile):
    served, tab = live("-c", hostile)
    assert "A schematic" in tab.page.inner_text("body")
    tab.find("type:*script*")
    for button in ("Drive", "Follow"):
        tab.press(button)
    tab.wait("changes", "{{7*7}}")
    tab["changes"].locator("tbody tr").first.click()
    tab.wait("description", "<img src=x")
    tab.press("Why?")
    tab.wait("causes", SCRIPT)
    second = live.another_tab(served)
    second.wait("pokes", "Drive type:*script*")
    assert [each.page.evaluate("window.hacked") for each in (tab, second)] == [None, None]
    tab.press("Save")
    second.wait("saved", "Saved")
    tab.page.close()
    second.select("profile", "at rest")
    second.page.get_by_role("button", name="Save the last session").wait_for()
    second.press("Save")
    second.wait("saved", "session-2, with the very spikes")
    stop(served, second)
    results = [drosim.read_result(f"out/{name}/result") for name in ("session", "session-2")]
    assert ["rest" in result.record["experiment"] for result in results] == [False, True]


def test_it_says_when_it_cannot_keep_up(live, standin):
    served, tab = live("-c", "standin", "--backend", "reference", "--drive", "sugar@100")
    tab.wait("slowed", "Cannot keep up")
    assert "synthetic" in tab.page.inner_text("body")
    stop(served, tab)


def test_only_its_own_address_host_and_origin_are_served(live, hostile):
    served, tab = live("-c", hostile)
    address = urllib.parse.urlsplit(served.address)
    process = psutil.Process(served.process.pid)
    listening = [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
        "Sec-WebSocket-Version": "13",
    }

    def status(path, **headers):
        connection = http.client.HTTPConnection(address.hostname, address.port, timeout=10)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            connection.close()
            return response.status

    engine = "_nicegui_ws/socket.io/?EIO=4&transport=polling"
    for tail, headers in (("", {}), ("places", {}), (engine, {}), ("frames", upgrade)):
        assert status(address.path + tail, **headers) in (200, 101)
        refused = [
            status(f"/{tail}", **headers),
            status(f"{address.path[:-2]}/{tail}", **headers),
            status(address.path + tail, **headers, Host=f"other.example:{address.port}"),
            status(address.path + tail, **headers, Origin="http://other.example"),
            status(address.path + tail, **headers, Origin=f"http://127.0.0.1:{address.port + 1}"),
        ]
        assert refused == [403] * 5
    stop(served, tab)


def test_a_port_in_use_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("live", "--no-browser", "--port", taken.getsockname()[1])
    assert (outcome.status, "cannot be used" in outcome.err) == (2, True)
