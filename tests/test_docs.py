"""The examples in the manual run, each page from top to bottom."""

import re
import shlex

import pytest
from typer.testing import CliRunner

from oobforest.cli.main import app
from tests.samples import ROOT

PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if re.search(r"```python|^oobforest ", page.read_text(), re.MULTILINE)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_they_show(page, tmp_path, monkeypatch, capsys):
    """A `text` block right after an example holds lines that it must print."""
    if "import onnxruntime" in page.read_text():
        pytest.importorskip("onnxruntime")
    for folder in ("examples", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, code, shown in re.findall(
        r"```(python|sh)\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text(), re.DOTALL
    ):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^oobforest (.*)", code if language == "sh" else "", re.MULTILINE):
            result = CliRunner().invoke(app, shlex.split(line))
            assert result.exit_code == 0, result.output
            print(result.stdout)
        assert " ".join(shown.split()) in " ".join(capsys.readouterr().out.split())
