import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from retina.cli.app import app
from retina.data.synthetic.samples import make_samples
from tests.review.grader import Grader

GUIDES = [Path(__file__).parents[2] / "docs" / "guides" / name for name in ("tutorial.md", "studies.md")]
LESS_WORK = "[defaults]\nsamples = 1000\niterations = 2\nstride = 6\nscales = [1]\n"
FEWER_STEPS = "\n[arms.supervised]\nmembers = 2\nsteps = 10\nviews = 0\n"


def test_the_tutorials_commands_lead_from_photographs_to_a_screening(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (folder, patients) in enumerate([("photos", 5), ("other-clinic", 1)]):
        make_samples(Path(folder), patients, seed).rename(Path(folder, "labels.csv"))
    shutil.copytree("other-clinic/images", "new-photos")
    grades = {}
    for row in pd.read_csv("photos/labels.csv").query("eye == 'left'").itertuples():
        name = f"{row.label}-{row.Index}/baseline/{row.eye}.jpg"  # each patient is named after their lesion
        Path("cohort", name).parent.mkdir(parents=True)
        shutil.copy(Path("photos", row.path), Path("cohort", name))
        grades[name] = row.label
    grades |= dict(zip(grades, ["other", "both", "cannot grade"], strict=False))

    pages = "".join(guide.read_text(encoding="utf-8") for guide in GUIDES)
    for block in re.findall(r"```sh\n(.*?)```", pages, re.DOTALL):
        for line in block.splitlines():
            program, *arguments = shlex.split(line)
            if arguments[0] == "review":  # it would serve until stopped
                grader = Grader(Path(arguments[1]))
                for name, label in grades.items():
                    grader.grade(name, label)
                grader.catch_up()
                continue
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert program == "retina" and result.exit_code == 0, result.output
            if arguments[0] == "adapt":
                assert re.search(r"normal +4 +4.*drusen +4 +4.*exudates +4 +4", result.output, re.DOTALL)
            if arguments[0] == "init":
                config = Path("study.toml")
                text = config.read_text().replace("\n[defaults]\n", f"\n{LESS_WORK}")
                config.write_text(text.replace("\n[arms.supervised]\n", FEWER_STEPS))

    for folder in ("study", "study-to-share", "external", "screening"):
        assert Path(folder, "report.html").is_file()
    assert set(pd.read_csv("study/predictions.csv").arm) == {"ksvd", "bow", "supervised", "lesion-blind"}
    # The new photographs are the other clinic's, so screening and evaluation must agree on them.
    evaluated = pd.read_csv("external/predictions.csv").sort_values("path", ignore_index=True)
    screened = pd.read_csv("screening/results.csv")
    assert len(screened) == 6 and list(screened.label) == list(evaluated.predicted)
    pd.testing.assert_frame_equal(screened.filter(regex="^p_"), evaluated.filter(regex="^p_"), atol=1e-4)
    referred = pd.read_csv("results/referrals.csv", index_col="patient").query("refer == 'yes'")
    assert {"exudates-2", "drusen-4"} <= set(referred.index) and referred.exudate_mm2["exudates-2"] > 0
    assert len(pd.read_csv("results/grades.csv")) == len(grades)
