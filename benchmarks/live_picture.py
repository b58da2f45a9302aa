"""Makes the README's picture: FLYWIRE FILE. It needs `drosim data get` door and anatomy."""

import io
import sys
import tempfile
import time

from PIL import Image

from live_page import Served, Tab, chromium

if __name__ == "__main__":
    fly, file = sys.argv[1:]
    with (
        tempfile.TemporaryDirectory() as out,
        Served("-c", fly, "--profile", "adult-2", "-o", out) as served,
        chromium() as browser,
    ):
        tab = Tab(browser, served.address)
        for selector in ("class:ALPN", "giant fibre"):
            tab.find(selector)
            tab.press("Follow")
        tab.page.get_by_role("tab", name="Senses").click()
        tab["odour"].fill("ethyl acetate")
        time.sleep(1)
        tab.press("Give")
        time.sleep(3)
        tab.page.get_by_role("tab", name="Cells").click()
        tab.find("looming and side:R")
        tab.press("Drive")
        time.sleep(3)
        tab.find("giant fibre")
        tab.press("Why?")
        time.sleep(0.5)
        Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB").quantize(dither=0).save(file)
