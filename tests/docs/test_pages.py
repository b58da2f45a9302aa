import json
import re
import sys
from pathlib import Path

import pytest

import drosim
from support.data import ROOT
from support.processes import succeed

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
NOTEBOOKS = sorted((ROOT / "docs/notebooks").glob("*.ipynb"))
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if BLOCK.search(p.read_text())],
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_a_pages_blocks_run_in_order(clone, page):
    for language, code in BLOCK.findall(page.read_text()):
        if language == "toml":
            Path("example.toml").write_text(code)
            assert drosim.run(experiment="example.toml", trials=1).trials[0].n_spikes > 0
        else:
            program = ("bash", "-e") if language == "sh" else (sys.executable,)
            assert succeed(*program, "-c", code).out or code.startswith("cat >")
    if page.name == "tutorial.md":
        finding = drosim.read_analysis("runs/who").table.iloc[0]
        assert f"The first row is `{finding['candidate']}`" in page.read_text()
        assert (finding["ratio"], finding["q"]) == pytest.approx((2.65, 0), abs=0.03)
        held = 5 * drosim.robust("runs/who", wirings=5).table["share"].iloc[0]
        assert f"holds in only {held:g} of the 5" in page.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("example", sorted(path.name for path in (ROOT / "examples").glob("*.*")))
def test_the_examples_run(clone, example):
    if example.endswith(".py"):
        assert succeed(sys.executable, Path("examples", example)).out
    else:
        assert drosim.run(experiment=Path("examples", example), trials=1).trials[0].n_spikes > 0


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_without_a_warning(clone, monkeypatch, path):
    import nbclient
    import nbformat

    monkeypatch.delenv("MPLBACKEND")
    done = nbclient.execute(nbformat.read(path, 4))
    outputs = [output for cell in done.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", ()) for output in outputs)


def test_notebooks_are_stored_without_output():
    cells = [cell for path in NOTEBOOKS for cell in json.loads(path.read_text("utf-8"))["cells"]]
    assert len(NOTEBOOKS) == 3
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
