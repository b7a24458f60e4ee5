"""`retina run`."""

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
    from retina.study.config.schema import load_config

    study = load_config(config)  # before the slow imports, so that a typing slip is answered at once

    from retina.study.run import run_study

    with studies.resumable():
        studies.present(run_study(study, out, data, jobs, scheduler), out)
