"""Matrices only: coders, dictionary learners and decompositions. Samples and atoms are rows.

Unlike in scikit-learn, `n_jobs=None` means every core that the process may use. So does -1; -2 spares one.
"""

import lazy_loader

# Lazy, so that coding signals does not wait for scikit-learn to be imported. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
