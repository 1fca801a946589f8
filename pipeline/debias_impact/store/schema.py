"""The tables and views of results.duckdb. docs/results.md describes them."""

from debias_impact.files import digest

DATABASE_FORMAT = 1

TABLES = """
CREATE TABLE study (format INTEGER, fingerprint VARCHAR, plan VARCHAR);
CREATE TABLE classes (task VARCHAR, class INTEGER, name VARCHAR);
CREATE TABLE provenance (run_id VARCHAR, measure VARCHAR, provenance VARCHAR);
CREATE TABLE examples (
    task VARCHAR, split VARCHAR, row INTEGER, id VARCHAR, label FLOAT, text_hash UBIGINT,
    text VARCHAR, text_pair VARCHAR, swapped_text VARCHAR, swapped_text_pair VARCHAR
);
CREATE TABLE subsets (
    subset_id INTEGER, view VARCHAR, task VARCHAR, split VARCHAR, subset VARCHAR, n BIGINT
);
CREATE TABLE members (subset_id INTEGER, row INTEGER);
CREATE TABLE output_sets (
    set_id INTEGER, run_id VARCHAR, measure VARCHAR, split VARCHAR, n BIGINT, classes INTEGER
);
CREATE TABLE outputs (set_id INTEGER, row INTEGER, prediction FLOAT, probabilities FLOAT[]);
"""

VIEWS = """
CREATE VIEW run_outputs AS
SELECT runs.id AS run_id, task, method, rate, setting, seed, measure, split,
       row, prediction, probabilities
FROM runs JOIN output_sets ON run_id = runs.id JOIN outputs USING (set_id);

CREATE VIEW predictions AS
SELECT run_id, task, split, method, rate, setting, seed, row, id, label, prediction, probabilities,
       text, text_pair
FROM run_outputs JOIN examples USING (task, split, row) WHERE measure IS NULL;

CREATE VIEW membership AS
SELECT view, task, split, subset, row FROM subsets JOIN members USING (subset_id)
UNION ALL
SELECT view, task, split, subset, row FROM subsets JOIN examples USING (task, split)
WHERE subset = 'all';

CREATE VIEW main_table AS
SELECT * EXCLUDE (view, against, is_main) FROM differences
WHERE is_main AND against = 'baseline'
  AND view = (SELECT arg_min(view, subset_id) FROM subsets);
"""


def measure_table(measure: str) -> str:
    """The name comes from a plan, so it only reaches SQL as it is when it is a plain word."""
    is_plain = measure.isascii() and measure.isidentifier() and measure.islower()
    return f"measure_{measure if is_plain else digest(measure)}"
