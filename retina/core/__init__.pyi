from .classifiers.class_dictionaries import FDDL, ClassDictionaries
from .classifiers.estimators import DKSVD, SRC
from .classifiers.scoring import class_scores
from .coders.assignment import AssignmentCoder, hard_assign, soft_assign
from .coders.greedy import OMPCoder, omp
from .coders.homotopy import LassoCoder, lasso
from .coders.masked import masked_omp
from .coders.matching import MatchingPursuitCoder, matching_pursuit
from .decompositions.autoencoder import Autoencoder
from .decompositions.multilinear_pca import MultilinearPCA
from .decompositions.probabilistic_pca import ProbabilisticPCA
from .decompositions.robust_pca import RobustPCA
from .decompositions.unmixing import RobustUnmixing
from .dictionaries.fixed import dct_dictionary, haar_dictionary
from .dictionaries.kmeans import KMeans
from .dictionaries.ksvd import KSVD, MOD
from .dictionaries.minibatch import MiniBatchKSVD
from .images.denoising import denoise_ksvd, denoise_pca, denoise_sparse, denoise_svd
from .images.inpainting import inpaint
from .images.saliency import pca_saliency
from .pooling import pool
from .supervised import SupervisedDictionary

__all__ = [
    "DKSVD",
    "FDDL",
    "KSVD",
    "MOD",
    "SRC",
    "AssignmentCoder",
    "Autoencoder",
    "ClassDictionaries",
    "KMeans",
    "LassoCoder",
    "MatchingPursuitCoder",
    "MiniBatchKSVD",
    "MultilinearPCA",
    "OMPCoder",
    "ProbabilisticPCA",
    "RobustPCA",
    "RobustUnmixing",
    "SupervisedDictionary",
    "class_scores",
    "dct_dictionary",
    "denoise_ksvd",
    "denoise_pca",
    "denoise_sparse",
    "denoise_svd",
    "haar_dictionary",
    "hard_assign",
    "inpaint",
    "lasso",
    "masked_omp",
    "matching_pursuit",
    "omp",
    "pca_saliency",
    "pool",
    "soft_assign",
]
