"""Tell normal, exudates and drusen apart in colour fundus photographs."""

import lazy_loader

__version__ = "0.2.0"

# Lazy, so that `import retina` loads no numerical library. The names are listed in `__init__.pyi`.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
