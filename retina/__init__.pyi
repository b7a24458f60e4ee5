from . import core as core
from . import errors as errors
from .api.features import Features as Features
from .api.model import Model as Model
from .api.model import load_model as load_model
from .api.screening import screen as screen
from .api.studies import Study as Study
from .api.studies import adapt as adapt
from .api.studies import evaluate as evaluate
from .api.studies import run as run
from .api.studies import train as train

__version__: str
