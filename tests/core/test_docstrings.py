"""Every public name documents its parameters and results, and has an example that runs."""

import ast
import doctest
import inspect
import re

import pytest
from sklearn.base import BaseEstimator

from retina import core

# scikit-learn documents these, unless a class gives them parameters of its own.
STANDARD_METHODS = {"fit", "transform", "inverse_transform", "predict", "predict_proba"}
STANDARD_METHODS |= {"decision_function", "score", "score_samples"}

pytestmark = pytest.mark.parametrize("name", core.__all__)


def entries(documented, heading):
    """Name to type for one numpydoc section. An entry counts only if it has a description too."""
    section = re.search(rf"^{heading}\n-+\n(.*?)(?:\n\n|\Z)", inspect.getdoc(documented), re.M | re.S)
    return dict(re.findall(r"^(\w+) : (.+)\n    \S", section[1], re.M)) if section else {}


def check_parameters(documented):
    parameters = dict(inspect.signature(documented).parameters)
    parameters.pop("self", None)
    types = entries(documented, "Parameters")
    assert list(types) == list(parameters), documented
    for key, parameter in parameters.items():
        kind, _, default = types[key].partition(", default=")
        assert (ast.literal_eval(default) if default else parameter.empty) == parameter.default, key
        assert "array" not in kind or "shape" in kind, key
    if "n_jobs" in parameters:
        assert "None means every core" in inspect.getdoc(documented)


def test_parameters_and_results_are_documented(name):
    public = getattr(core, name)
    check_parameters(public)
    if inspect.isfunction(public):
        assert entries(public, "Returns")
        return
    assert entries(public, "Attributes")
    for key, method in inspect.getmembers(public, inspect.isfunction):
        if not method.__module__.startswith("retina") or (key.startswith("_") and key != "__call__"):
            continue
        unusual = set(inspect.signature(method).parameters) - {"self", "X", "bags", "y"}
        if unusual or key not in STANDARD_METHODS:
            check_parameters(method)
            assert entries(method, "Returns"), key


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_the_example_runs_and_leaves_the_documented_attributes(name):
    public = getattr(core, name)
    _, _, text = inspect.getdoc(public).partition("\nExamples\n--------\n")
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    assert f"{name}(" in text and any(step.want for step in example.examples)
    assert not doctest.DocTestRunner(verbose=False).run(example, clear_globs=False).failed
    if inspect.isclass(public):
        [built] = [value for value in example.globs.values() if isinstance(value, public)]
        settings = built.get_params() if isinstance(built, BaseEstimator) else {}
        results = {key for key in vars(built) if not key.startswith("_") and key not in settings}
        documented = set(entries(public, "Attributes"))
        assert results <= documented <= set(dir(built))
