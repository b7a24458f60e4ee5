"""The table and the figure that compare outlines with the user's masks."""

import pandas as pd
from matplotlib.figure import Figure

from retina.data.listing import counted
from retina.study.report.figures.drawing import COLOURS, GREY, WIDTH, Drawing
from retina.study.report.tables.table import Table, in_blocks
from retina.study.results.numbers import fraction, percent, with_interval

_METRICS = {
    "dice": ("Dice", fraction),
    "area_precision": ("Outlined area within the marks, %", percent),
    "lesion_sensitivity": ("Lesion-level sensitivity, %", percent),
    "lesion_precision": ("Lesion-level precision, %", percent),
    "area_icc": ("Intraclass correlation of areas", fraction),
    "area_bias_mm2": ("Outlined less marked area, mean, mm²", fraction),
    "area_lower_limit_mm2": ("Lower limit of agreement, mm²", fraction),
    "area_upper_limit_mm2": ("Upper limit of agreement, mm²", fraction),
}
METHOD = (
    "Lesions were outlined by a small U-Net, trained on IDRiD's training masks, on synthetic drusen, and on "
    "eyes from IDRiD, ODIR-5K and a Mexican clinic that were normal or had model-labelled outlines. "
    "An eye that the model called normal had no outlines. Images without a mask were not compared. Dice was "
    "pooled over all pixels, at the masks' resolution. A marked lesion counted as found, and an outline as "
    "right, if the two shared a pixel. Limits of agreement are the mean difference ± 1.96 SD (Bland "
    "and Altman)."
)
# Only the classifier's training images are recognised and left out.
_IF_SEEN = "Eyes that the U-Net was trained on are not recognised: any in this set inflate these figures."


def outline_table(agreement: pd.DataFrame) -> Table:
    rows = []
    for row in agreement.to_dict("records"):
        name, show = _METRICS[row["metric"]]
        rows.append([f"{row['kind']} ({counted(row['images'], 'image')})", name, with_interval(row, show)])
    notes = ["In brackets: 95% intervals from resampling patients.", METHOD, _IF_SEEN]
    header = ["Lesions", "Measure", "Value"]
    return Table("outlines", "Outlines against the masks", header, in_blocks(rows), 2, notes)


def bland_altman(overlaps: pd.DataFrame, agreement: pd.DataFrame) -> Drawing:
    kinds = agreement["kind"].unique()
    figure = Figure((WIDTH, 3 * len(kinds)))
    colour = COLOURS[0]
    for kind, (axes,) in zip(kinds, figure.subplots(len(kinds), squeeze=False), strict=True):
        eyes = overlaps[overlaps["kind"] == kind]
        found = agreement[agreement["kind"] == kind].set_index("metric")
        outlined, marked = eyes["outlined_mm2"], eyes["marked_mm2"]
        axes.plot((outlined + marked) / 2, outlined - marked, "o", color=colour, markersize=3.5, alpha=0.7)
        for metric, dashes in (("bias", "-"), ("lower_limit", "--"), ("upper_limit", "--")):
            line = found.loc[f"area_{metric}_mm2"]
            axes.axhline(line["value"], color=GREY, linestyle=dashes, linewidth=1)
            if pd.notna(line["ci_low"]):
                axes.axhspan(line["ci_low"], line["ci_high"], color=GREY, alpha=0.12, linewidth=0)
        axes.set(
            title=kind.capitalize(), xlabel="Mean of the two areas, mm²", ylabel="Outlined less marked, mm²"
        )
    caption = (
        "Bland-Altman plot of each eye's area. The lines are the mean difference and the limits of "
        "agreement, and the bands their 95% intervals."
    )
    return Drawing("bland-altman", figure, caption)
