"""`status`: how far a study has got, and why its runs failed.

A *run* is one model fine-tuned or prompted on one task with one seed, and its *arm* is the
debiasing method with its settings. For runs that were submitted to Slurm, the queue is asked too.
"""

from typing import Annotated

import typer

from debias_impact.cli.printing import FormatOption, print_frame, say

_STATES = ["done", "queued", "missing", "failed"]
_LOG_LINES = 12


def command(
    results: Annotated[
        str, typer.Argument(help="A study folder, a .duckdb file or a shipped study's name.")
    ],
    format: FormatOption = "text",
) -> None:
    """Count the runs that are done, queued, missing and failed, and show why each failed."""
    import pandas as pd

    from debias_impact.results import open_results
    from debias_impact.runner import slurm_queue

    study = open_results(results)
    runs = study.runs().drop_duplicates(["task", "id"])
    state = runs["state"].replace("partial", "missing")
    if study.folder:
        unfinished = set(runs.loc[state != "done", "id"])
        submitted = slurm_queue.submitted_jobs(study.folder)
        jobs = {run_id: job for run_id, job in submitted.items() if run_id in unfinished}
        try:
            queued = slurm_queue.find_queued(jobs)
        except slurm_queue.QueueError as error:
            say(f"{error} Runs that were submitted are counted as queued.")
            queued = jobs
        endings = runs["id"].map(slurm_queue.explain_endings(study.folder, jobs))
        runs = runs.assign(failure=runs["failure"].where(endings.isna(), endings))
        state = state.where(endings.isna(), "failed").mask(runs["id"].isin(list(queued)), "queued")
    counts = pd.crosstab(runs["task"], state).reindex(columns=_STATES, fill_value=0)
    print_frame(counts.reset_index(), format)
    for run in runs[state == "failed"].itertuples():
        say(f"\n{run.task} {run.arm} seed {run.seed} failed: {run.failure}")
        if study.folder and (log := study.log(run.id)):
            say(f"The end of {study.folder.log_path(run.id)}:")
            say("\n".join(f"  {line}" for line in log.splitlines()[-_LOG_LINES:]))
