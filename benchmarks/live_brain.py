"""The live brain with Chromium on the same cores: FLYWIRE BALANCED_PROFILE [MINUTES]"""

import statistics
import sys
import tempfile
import time

import psutil

from live_page import Served, Tab, chromium

POKED = ("LC4", "LPLC2", "LC6", "LC9", "LC11", "LC16", "sugar")
# From a click until the frame is drawn that has the brain's first steps with that poke.
TIMED_CLICK = """async (button) => {
    const canvas = document.querySelector("canvas[data-frames]");
    const before = +canvas.dataset.answered, began = performance.now();
    button.click();
    while (+canvas.dataset.answered == before) await new Promise((go) => setTimeout(go, 2));
    return performance.now() - began;
}"""


def watch(name, tab, seconds=10):
    time.sleep(2)
    before = time.perf_counter(), tab.seconds(), tab.drawn("frames")
    time.sleep(seconds)
    after = time.perf_counter(), tab.seconds(), tab.drawn("frames")
    clock, simulated, frames = (b - a for a, b in zip(before, after, strict=True))
    delays = []
    for selector in POKED:
        tab.find(selector)
        time.sleep(0.7)
        delays.append(tab.page.get_by_role("button", name="Drive").evaluate(TIMED_CLICK))
        time.sleep(0.7)
        tab["pokes"].get_by_label("End").last.click()
    print(
        f"{name}: {simulated / clock:.2f} times real time, {frames / clock:.0f} updates a second; "
        f"a poke of new cells shows in {statistics.median(delays):.0f} ms (at most "
        f"{max(delays):.0f})",
        flush=True,
    )


def main(fly, profile, minutes=10):
    with chromium() as browser, tempfile.TemporaryDirectory() as out:
        starts = []
        for _ in range(5):
            began = time.perf_counter()
            with Served("-c", fly, "-o", out) as served:
                tab = Tab(browser, served.address)
                starts.append(time.perf_counter() - began)
                tab.page.close()
        print(
            f"Ready in {statistics.median(starts):.1f} s ({', '.join(f'{s:.1f}' for s in starts)})"
        )
        with Served("-c", fly, "-o", out, "--profile", profile) as served:
            watch("At rest", tab := Tab(browser, served.address))
            tab.page.close()
        with Served("-c", fly, "-o", out) as served:
            began = time.perf_counter()
            watch("Quiet", tab := Tab(browser, served.address))
            tab.find("olfactory")
            tab.press("Drive")
            tab.press("Follow")
            tab.wait("storm", "storm")
            watch("In an odour storm", tab)
            time.sleep(max(0, 60 * float(minutes) - (time.perf_counter() - began)))
            held = psutil.Process(served.process.pid).memory_info().rss
            print(
                f"After {minutes} minutes, and {tab.seconds():.0f} simulated s: {held / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
