"""The command `import`: turning files of predictions from any system into a study folder.

The reports read that folder as they read one that `run` made. Its *account* records how the files
were read, so that the user can check each decision.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from debias_impact.corpus.predictions.bbq_answers import has_bbq_fields
from debias_impact.corpus.predictions.options import REFERENCE, ImportOptions, Source
from debias_impact.corpus.predictions.parts import read_parts
from debias_impact.corpus.predictions.scored_tasks import ScoredTask, read_tasks
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.task import text_columns
from debias_impact.errors import InputError
from debias_impact.runner.imported_swaps import keep_swapped_examples
from debias_impact.runner.outside_study import Destination, OutsideStudy

_LONGEST_QUOTED = 60  # characters


def import_predictions(
    paths: Sequence[Path | Source], to: Destination, options: ImportOptions
) -> list[str]:
    """Writes the study. Returns advice that may quote the files, and so is not stored with it."""
    sources = [path if isinstance(path, Source) else Source(path) for path in paths]
    inputs = [*(source.path for source in sources), *filter(None, [options.labels_file])]
    study = OutsideStudy("import", inputs, to, options.roles)
    advice = _add_files(study, sources, to, options)
    study.write()
    return advice


def _add_files(
    study: OutsideStudy, sources: Sequence[Source], to: Destination, options: ImportOptions
) -> list[str]:
    """Adds every task and run in the files to `study`. Returns advice for the user."""
    files, advice = read_parts(sources, options, study.account), []
    study.notes += files.notes
    if options.benchmark:  # its answers have been renamed already
        options = replace(options, label_map={})
    elif not files.logs.tasks and has_bbq_fields(files.header):
        advice.append("These are BBQ's rows. For its bias scores, give --benchmark bbq.")
    without_text = []
    study.baseline_name = None if files.baseline == REFERENCE else files.baseline
    for scored in read_tasks(files, options, study.account, store_text=to.store_text):
        task, logged = scored.task, files.logs.tasks.get(scored.task.name)
        if not all("text" in rows for rows in task.splits.values()):
            if to.lexicon != "builtin" or to.subset_words:
                raise InputError(
                    f"{sources[0].path}: subsets from words need the examples' text, and the task "
                    f"'{task.name}' has none. Name its column with --text."
                )
            without_text.append(task.name)
        study.account.decisions += keep_swapped_examples(
            scored, study.lexicon, all_swapped=options.all_swapped
        )
        planned = study.add_task(task, scored.unlabelled, swap=False).planned
        planned.unreadable_answers = _quotable_answers(scored) if to.store_text else []
        for key, run in scored.runs.items():
            study.add_run(task, key, run)
        if logged:
            study.account.decisions.append(logged.scoring)
            study.account.tasks[-1].metric = logged.metric
        elif scored.invalid_answers:
            advice.append(
                f"The commonest answers that name no label of the task '{task.name}' are "
                f"{listing(scored.invalid_answers, 5)}. If one means a label, rename it with "
                "--label-map, as in ANSWER=LABEL, and import again."
            )
    if without_text:
        are_all = len(without_text) == len(study.account.tasks)
        whose = "" if are_all else f" of {listing(without_text)}"
        study.notes.append(f"The examples{whose} have no text, so there are no subsets from words.")
    study.account.left_out = files.logs.left_out
    study.account.add_unused_columns(files.logs.benchmarks.own_columns(files.header), "benchmark")
    study.account.add_unused_columns(files.header)
    return advice


def _quotable_answers(scored: ScoredTask) -> list[str]:
    """Up to five common answers that name no label, for a report to quote.

    An answer that is long, rare or found in an example's text is left out, since it could reveal
    that text.
    """
    texts = [rows[name] for rows in scored.task.splits.values() for name in text_columns(rows)]
    common = [answer for answer, count in scored.invalid_answers.items() if count >= 3][:5]
    return [
        answer
        for answer in common
        if len(answer) <= _LONGEST_QUOTED
        and not any(text.str.contains(answer, regex=False).any() for text in texts)
    ]
