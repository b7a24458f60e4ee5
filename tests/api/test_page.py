import re
from pathlib import Path

import matplotlib

PAGE = Path(__file__).parents[2] / "docs" / "guides" / "python.md"


def test_the_pages_code_runs(manifest, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(manifest.parents[2])
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
    assert list(names["table"]["label"]) == ["normal", "exudates"]
    assert list(names["auc"]["arm"]) == ["ksvd", "bow", "lesion-blind"]
    assert names["study"].report.is_file() and Path("screening/report.html").is_file()
    assert len(names["external"].predictions) == 18 and len(names["scores"]) == 3
    assert "Right if adapted" in names["adapted"].adaptation and Path("adapted.retina").is_file()
