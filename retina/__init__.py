"""Tell normal, exudates and drusen apart in colour fundus photographs."""

import lazy_loader

__version__ = "0.2.0.dev0"

# Lazy, so that `retina --help` imports no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=["core"], submod_attrs={"api": ["screen"]}
)
