import re
import sys

import pytest

import drosim
from support.data import ROOT
from support.processes import succeed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [pytest.param(code, id=p.name) for p in PAGES for code in pattern.findall(p.read_text())]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(standin, tmp_path, code):
    assert succeed(sys.executable, "-c", code, cwd=tmp_path).out


@pytest.mark.parametrize(
    "text", [*blocks("toml"), pytest.param((ROOT / "examples/sugar.toml").read_text(), id="sugar")]
)
def test_experiment_examples_run(standin, tmp_path, text):
    (tmp_path / "example.toml").write_text(text)
    assert drosim.run(experiment=tmp_path / "example.toml", trials=1).trials[0].n_spikes > 0


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_example_scripts_run(standin, tmp_path, script):
    assert succeed(sys.executable, script, cwd=tmp_path).out


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_whole_public_api_is_documented():
    page = (ROOT / "docs/reference/python.md").read_text()
    assert [name for name in drosim.__all__ if f"`{name}" not in page] == []
