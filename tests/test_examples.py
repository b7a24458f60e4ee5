"""Each example, run small, beats its baselines by a clear margin."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
PATCHES = {"n_atoms": 96, "n_patches": 4000, "size": 192}

# Script: (settings, [(the higher figure, the lower figure, the least gap)]).
# Where the figure is an error, the baseline's is the higher.
CASES = {
    "super_resolution": (PATCHES, [("coupled dictionaries", "bicubic", 0.2)]),
    "inverse_halftoning": (PATCHES, [("coupled dictionaries", "best Gaussian blur", 0.5)]),
    "demosaicing": (PATCHES | {"size": 64}, [("learnt dictionary", "bilinear", 2)]),
    "compressed_sensing": (
        {"n_signals": 10, "length": 256},
        [("OMP", "minimum norm", 15), ("basis pursuit", "minimum norm", 15)],
    ),
    "energy_disaggregation": ({"n_days": 200}, [("sparse coding", "usual shares", 0.25)]),
    "spectral_unmixing": (
        {"n_pixels": 500},
        [("NMF", "robust unmixing", 4), ("sparse NMF", "robust unmixing", 4)],
    ),
    "document_retrieval": (
        {"n_documents": 600, "n_topics": 5},
        [("latent semantic indexing", "TF-IDF", 0.2), ("NMF", "TF-IDF", 0.2)],
    ),
    "dynamic_mri": (
        {"size": 32, "n_frames": 30, "n_iter": 50},
        [("low rank", "view sharing", 3), ("blind compressed sensing", "view sharing", 3)],
    ),
    "video_saliency": (
        {"size": 96},
        [("multilinear PCA", "frame difference", 0.15), ("multilinear PCA", "PCA of one frame", 0.15)],
    ),
    "face_recognition": ({"n_people": 20}, [("SRC", "nearest neighbour", 0.1), ("SRC", "nearest mean", 0.1)]),
    "two_view_geometry": (
        {"n_matches": 30},
        [("affine map", "homography", 3), ("affine epipolar lines", "fundamental matrix", 3)],
    ),
}


@pytest.mark.parametrize("script", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_example_beats_its_baselines(script):
    settings, comparisons = CASES[script]
    figures = runpy.run_path(str(EXAMPLES / f"{script}.py"))["run"](**settings)
    for higher, lower, gap in comparisons:
        assert figures[higher] - figures[lower] > gap, figures
