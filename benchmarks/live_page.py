"""Starts `drosim live`, and uses its page as a person would. The browser tests share it."""

import contextlib
import json
import shutil
import signal
import subprocess
import sys

from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1366, "height": 768}


class Served:
    """The command, in a process of its own."""

    def __init__(self, *words, **options):
        command = [sys.executable, "-m", "drosim", "live", "--no-browser", "--json", *words]
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        text = ""
        while not text.rstrip().endswith("}"):
            line = self.process.stdout.readline()
            assert line, self.process.communicate()[1]
            text += line
        self.address = json.loads(text)["address"]

    def interrupt(self):
        """Presses Ctrl-C, and returns the exit status and what it has complained of."""
        self.process.send_signal(signal.SIGINT)
        errors = self.process.communicate(timeout=120)[1]
        return self.process.returncode, errors

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        with contextlib.closing(playwright.chromium.launch(executable_path=path)) as browser:
            yield browser


class Tab:
    """An open page. `problems` are its errors, and any request that leaves its own address."""

    def __init__(self, browser, address):
        self.problems = []
        self.page = page = browser.new_context(viewport=LAPTOP).new_page()
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", lambda m: m.type == "error" and self.problems.append(m.text))
        own = (address, "data:", "blob:")
        page.on("request", lambda r: r.url.startswith(own) or self.problems.append(r.url))
        page.goto(address)
        self.canvas = self["brain"].locator("canvas")
        page.wait_for_selector("canvas[data-frames]")
        page.wait_for_function("window.did_handshake")

    def __getitem__(self, name):
        return self.page.locator(f"[data-name={name}]")

    def drawn(self, what):
        return int(self.canvas.get_attribute(f"data-{what}"))

    def seconds(self):
        return float(self["time"].inner_text().split()[0])

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def type(self, selector):
        self["find"].fill(selector)
        self["find"].press("Enter")

    def find(self, selector):
        self.type(selector)
        self.wait("description", f"{selector} is ")

    def select(self, name, option):
        self[name].click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def wait(self, name, text, seconds=30):
        self[name].filter(has_text=text).wait_for(timeout=1000 * seconds)
