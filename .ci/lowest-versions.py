"""Print each dependency pinned to the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
for requirement in project["project"]["dependencies"]:
    declared = re.match(r"([\w-]+)>=([\w.]+)", requirement)
    if declared is None:
        raise SystemExit(f"{requirement} declares no lowest version")
    print(f"{declared[1]}=={declared[2]}")
