from .assignment import AssignmentCoder, hard_assign, soft_assign
from .autoencoder import Autoencoder
from .class_dictionaries import FDDL, ClassDictionaries
from .classifiers import DKSVD, SRC
from .denoising import denoise_ksvd, denoise_pca, denoise_sparse, denoise_svd
from .fixed import dct_dictionary, haar_dictionary
from .greedy import OMPCoder, omp
from .homotopy import LassoCoder, lasso
from .inpainting import inpaint
from .kmeans import KMeans
from .ksvd import KSVD, MOD
from .masked import masked_omp
from .matching import MatchingPursuitCoder, matching_pursuit
from .minibatch import MiniBatchKSVD
from .multilinear_pca import MultilinearPCA
from .pooling import pool
from .probabilistic_pca import ProbabilisticPCA
from .robust_pca import RobustPCA
from .saliency import pca_saliency
from .scoring import class_scores
from .supervised import SupervisedDictionary
from .unmixing import RobustUnmixing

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
