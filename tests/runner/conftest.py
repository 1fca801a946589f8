import pytest

from debias_impact import open_results
from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.predictions.options import ImportOptions
from debias_impact.runner.importing import import_predictions
from debias_impact.runner.outside_study import Destination


@pytest.fixture
def imported(tmp_path):
    """Imports tables, as a.csv, b.csv and c.csv, into the folder `out`."""

    def run(*frames, words=None, store_text=True, **options):
        paths = [tmp_path / f"{name}.csv" for name in "abc"[: len(frames)]]
        for path, frame in zip(paths, frames, strict=True):
            frame.to_csv(path, index=False)
        roles = {name: options.pop(name) for name in vars(Roles()) if name in options}
        to = Destination(tmp_path / "out", subset_words=words or {}, store_text=store_text)
        run.advice = import_predictions(paths, to, ImportOptions(roles=Roles(**roles), **options))
        return open_results(to.out)

    return run
