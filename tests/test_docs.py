import re
import subprocess
import sys
from pathlib import Path

import pytest

from planespotter.cli.main import main
from planespotter.schemas import columns

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("AIRCRAFT", "outputs"),
        ("SCENES", "outputs"),
        ("COUNTS", "analysis"),
        ("CHANGE", "analysis"),
    ],
)
def test_the_column_tables_are_the_schemas(name, page):
    schema = getattr(columns, f"{name}_SCHEMA")
    table = "".join(
        f"| `{name}` | {meaning} |\n" for name, meaning in columns.meanings(schema).items()
    )
    assert table in (ROOT / "docs" / f"{page}.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists()
    for name, words in re.findall(r"^planespotter ([\w-]+)(.*)", text, re.M):
        known = {flag for option in main.commands[name].params for flag in option.opts}
        assert set(re.findall(r" (--?[a-z][a-z\d-]*)", words.partition("--runner")[0])) <= known


def test_the_example_pipeline_runs(airport_file):
    script = ROOT / "examples" / "count_airliners.py"
    shown = subprocess.run(
        [sys.executable, script, airport_file], capture_output=True, text=True, check=True
    )
    assert re.search(r"\d airliners among 22 aircraft", shown.stdout)
