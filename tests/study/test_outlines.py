import retina
from retina.study.report.page import write_report
from retina.study.results.sharing import copy_to_share


def test_an_evaluation_compares_outlines_with_the_masks_that_it_can_read(desk):
    sheet = desk.sheet[:12].copy()
    masked = sheet.index[sheet["mask"] != ""]
    sheet.loc[masked[0], "mask"] = "manifest.csv"
    study = retina.evaluate(desk.save(sheet), data=desk.samples, out=desk.folder / "out", quiet=True)

    found = study.outlines.set_index("metric")
    assert set(found["kind"]) == {"exudates"} and set(found["images"]) == {3}
    assert 0.4 < found.loc["dice", "value"] < found.loc["dice", "ci_high"] <= 1
    assert "Outlines of exudates against 3 masks: Dice" in repr(study)
    assert "manifest.csv: It is not a picture" in study.report.read_text(encoding="utf-8")

    copy_to_share(desk.folder / "out", desk.folder / "copy")
    assert "Lesion-level precision" in write_report(desk.folder / "copy").read_text(encoding="utf-8")
    assert (desk.folder / "copy/figures/bland-altman.pdf").exists()
