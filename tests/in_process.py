import pickle

from retina._parallel.workers import Workers


class InProcess(Workers):
    """Stands in for the worker processes, which take seconds to start."""

    def map(self, function, tasks, *, timeout=None):
        function = pickle.loads(pickle.dumps(function))
        return ((task, function(task)) for task in tasks)
