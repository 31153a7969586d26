"""The stored notebooks, as a reader meets them. notebooks/run.py executes them."""

import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize("number", range(1, 8))
def test_a_stored_notebook_was_run_in_order_and_shows_its_figures(number):
    (path,) = FOLDER.glob(f"{number}-*.ipynb")
    text = path.read_text(encoding="utf-8")
    cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        if re.search(r"^[^#\n]*\b(plot_\w+|pair)\(.*\);?$", "".join(cell["source"]), re.MULTILINE):
            assert any("image/png" in output.get("data", {}) for output in cell["outputs"])
        for output in cell["outputs"]:
            assert output["output_type"] != "error" and output.get("name") != "stderr"
    assert not re.search(r'[\s"\'(]/(home|Users|tmp|root)/|site-packages', text)
    assert len(text) < 600_000
    for link in re.findall(r"\]\(([\w./-]+)\)", text):
        assert (FOLDER / link).is_file()
