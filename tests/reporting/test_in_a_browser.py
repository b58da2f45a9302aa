import os
import shutil

import pytest

import drosim
from support.results import FORMULA, SCRIPT, UNTYPED_ID

pytestmark = pytest.mark.slow


@pytest.fixture
def visit():
    """Opens a file with the network off. At the end nothing may have gone wrong or been fetched."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def visit(path, width=1280, folder=None):
            page = browser.new_context(
                offline=True, viewport={"width": width, "height": 800}
            ).new_page()
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", problems.append)
            own = ("data:", (folder or path).as_uri())
            page.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
            page.goto(path.as_uri())
            return page

        yield visit
        browser.close()
    assert problems == []


def column(page, number):
    return page.locator(f"#all tbody td:nth-child({number})").all_text_contents()


@pytest.mark.parametrize("kind", ["run", "compare", "screen", "sweep", "calibrate"])
def test_each_kind_opens_sorts_and_searches_at_both_widths(visit, folders, tmp_path, kind):
    path = drosim.report(folders / kind, tmp_path / "report.html")
    for width in (1280, 375):
        page = visit(path, width)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert (
            page.evaluate("[...document.images].map((image) => image.naturalWidth)").count(0) == 0
        )
    assert page.title().endswith("on <i>odd</i>")
    headings = page.locator("#all th").all_text_contents()
    number = next(i for i, text in enumerate(headings, 1) if text.endswith(", Hz"))
    for reverse in (False, True):
        page.click(f"#all th:nth-child({number}) button")
        values = list(map(float, column(page, number)))
        assert values == sorted(values, reverse=reverse)
        assert len(values) > 3
    page.fill("#search", "no such thing")
    assert (column(page, 1), page.inner_text("#count")) == ([], "0 of 0 rows")
    page.fill("#search", "OUT" if kind == "calibrate" else "<SCRIPT>")
    assert ("out" if kind == "calibrate" else SCRIPT) in page.inner_text("#all tbody")
    assert page.evaluate("window.hacked") is None


def test_a_runs_names_stay_text_its_ids_exact_and_its_slider_moves(visit, folders, tmp_path):
    page = visit(drosim.report(folders / "run", tmp_path / "report.html"))
    page.click("#more")
    assert {SCRIPT, FORMULA, str(UNTYPED_ID)} <= set(column(page, 1))
    quiet = page.locator("#soma").screenshot()
    page.locator("#time").fill("10")
    assert page.inner_text("#when") == "135 to 150 ms"
    assert page.locator("#soma").screenshot() != quiet


def test_no_page_of_the_site_is_wider_than_a_phone(visit, site):
    pages = [path for path in site.rglob("*.html") if path.stem not in ("search", "genindex")]
    assert len(pages) > 25
    for path in pages:
        page = visit(path, 375, site)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
        page.context.close()
