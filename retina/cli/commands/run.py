"""`retina run`."""

import retina
from retina.cli import options, studies


def command(
    config: studies.ConfigFile,
    out: options.Out,
    data: options.Data = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare methods on labelled images by cross-validation, and write the tables and a report.

    If it is interrupted, run the same command again to carry on.
    """
    with studies.resumable():
        studies.present(retina.run(config, data, out, jobs=jobs, scheduler=scheduler))
