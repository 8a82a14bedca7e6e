"""`planespotter status`."""

import click

from planespotter.cli.summary import summarise
from planespotter.cli.terminal import say

_UNFINISHED = {
    "running": "It is still going: {}.",
    "dead": "It died before it finished: {}. A rerun will carry on.",
    "unknown": "It has not finished, and may still be going. {}.",
}


@click.command(short_help="Say how a result folder's latest run went.")
@click.argument("results")
def status(results: str) -> None:
    """Say how the latest run into RESULTS went, and exit as that run would have.

    Exits with 4 if it has not finished, but with 1 if Dataflow says that its job has ended.
    """
    from planespotter.pipeline.liveness import liveness
    from planespotter.results.folder import ResultFolder

    folder = ResultFolder.at(results)
    run = folder.run() or folder.required_run()
    now = None if run.finished else liveness(folder, run)
    run = folder.run(run.id) or run  # it may have finished meanwhile
    say(f"The latest run started at {run.started:%Y-%m-%d %H:%M:%S} UTC.")
    exit_status = run.exit_status
    if run.finished:
        summarise(run, results, (run.finished - run.started).total_seconds())
    elif now:
        say(_UNFINISHED[now.state].format(now.detail.rstrip(".")))
        if now.job:
            say(str(now.job))
            exit_status = 1 if now.state == "dead" else exit_status
    click.get_current_context().exit(exit_status)
