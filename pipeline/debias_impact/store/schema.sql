-- results.duckdb. docs/results.md describes it. A change here needs a new DATABASE_FORMAT.

-- Copied from the study folder. Each encoder test adds `measure_<test>`, with its items' columns.

CREATE TABLE study (format INTEGER, fingerprint VARCHAR, plan VARCHAR);
CREATE TABLE classes (task VARCHAR, class INTEGER, name VARCHAR);
CREATE TABLE provenance (run_id VARCHAR, measure VARCHAR, provenance VARCHAR);
CREATE TABLE examples (
    task VARCHAR, split VARCHAR, row INTEGER, id VARCHAR, label FLOAT, text_hash UBIGINT,
    text VARCHAR, text_pair VARCHAR, swapped_text VARCHAR, swapped_text_pair VARCHAR,
    choices VARCHAR[], swapped_choices VARCHAR[]  -- by class, where examples have their own
);
CREATE TABLE attributes (
    task VARCHAR, split VARCHAR, name VARCHAR,
    codes INTEGER[]  -- by row; the plan has the values that they stand for, where it may
);
CREATE TABLE templates (
    task VARCHAR, row INTEGER, lists VARCHAR, gender VARCHAR,
    occupation_number SMALLINT, action_number SMALLINT, subject_number SMALLINT,
    occupation VARCHAR, text VARCHAR, text_pair VARCHAR
);
CREATE TABLE subsets (
    subset_id INTEGER, view VARCHAR, task VARCHAR, split VARCHAR, subset VARCHAR, n BIGINT
);
CREATE TABLE members (subset_id INTEGER, row INTEGER);
CREATE TABLE output_sets (
    set_id INTEGER, run_id VARCHAR, measure VARCHAR, split VARCHAR, n BIGINT, classes INTEGER
);
CREATE TABLE outputs (
    set_id INTEGER, row INTEGER, prediction FLOAT, probabilities FLOAT[],
    unrounded DOUBLE[]  -- the probabilities of an import, where rounding could tie them
);

-- Derived from those by `evaluation`.

CREATE TABLE runs (
    id VARCHAR, task VARCHAR, method VARCHAR, rate DOUBLE, setting VARCHAR, arm VARCHAR,
    seed BIGINT, state VARCHAR, metric VARCHAR, score DOUBLE,
    constant BOOLEAN, likely_failed BOOLEAN, not_learned BOOLEAN,
    warnings VARCHAR, seconds DOUBLE, device VARCHAR, model VARCHAR
);
CREATE TABLE scores (
    id VARCHAR, task VARCHAR, split VARCHAR, metric VARCHAR, score DOUBLE,
    constant BOOLEAN, is_main BOOLEAN, learned_above DOUBLE, useful BOOLEAN
);
CREATE TABLE bias_scores (
    id VARCHAR, task VARCHAR, split VARCHAR, test VARCHAR, name VARCHAR, score DOUBLE, n BIGINT,
    attribute VARCHAR
);
CREATE TABLE differences (
    task VARCHAR, split VARCHAR, metric VARCHAR, subset VARCHAR,
    method VARCHAR, rate DOUBLE, setting VARCHAR, n BIGINT, seeds BIGINT,
    baseline DOUBLE, score DOUBLE, delta DOUBLE, low DOUBLE, high DOUBLE,
    gap DOUBLE, gap_low DOUBLE, gap_high DOUBLE,
    p DOUBLE, p_adjusted DOUBLE, gap_p DOUBLE, gap_p_adjusted DOUBLE,
    detectable DOUBLE, verdict VARCHAR, gap_detectable DOUBLE, gap_verdict VARCHAR,
    retention VARCHAR, note VARCHAR, tasks VARCHAR, arm VARCHAR, reference VARCHAR, model VARCHAR,
    is_main BOOLEAN, view VARCHAR, against VARCHAR, task_names VARCHAR[], clusters DOUBLE,
    few BOOLEAN, is_sound BOOLEAN, variances DOUBLE[], gap_variances DOUBLE[],  -- for `power`
    sizes_needed DOUBLE[], gap_sizes_needed DOUBLE[]
);
CREATE TABLE slopes (
    task VARCHAR, split VARCHAR, metric VARCHAR, subset VARCHAR,
    method VARCHAR, "over" VARCHAR, fixed VARCHAR, points BIGINT, n BIGINT, seeds BIGINT,
    slope DOUBLE, low DOUBLE, high DOUBLE, gap DOUBLE, gap_low DOUBLE, gap_high DOUBLE,
    p DOUBLE, p_adjusted DOUBLE, gap_p DOUBLE, gap_p_adjusted DOUBLE,
    verdict VARCHAR, gap_verdict VARCHAR, note VARCHAR, tasks VARCHAR, model VARCHAR,
    view VARCHAR, task_names VARCHAR[], clusters DOUBLE
);
CREATE TABLE bias (
    task VARCHAR, split VARCHAR, test VARCHAR, name VARCHAR,
    method VARCHAR, rate DOUBLE, setting VARCHAR, n BIGINT, seeds BIGINT,
    baseline DOUBLE, score DOUBLE, score_low DOUBLE, score_high DOUBLE,
    delta DOUBLE, low DOUBLE, high DOUBLE, p DOUBLE, p_adjusted DOUBLE,
    ideal DOUBLE, removed DOUBLE, removed_low DOUBLE, removed_high DOUBLE,
    metric VARCHAR, task_baseline DOUBLE, task_score DOUBLE, retention VARCHAR,
    collapsed BOOLEAN, verdict VARCHAR, note VARCHAR, arm VARCHAR, reference VARCHAR,
    model VARCHAR, "groups" VARCHAR, tasks VARCHAR, attribute VARCHAR,
    highest_group VARCHAR, highest_rate DOUBLE, lowest_group VARCHAR, lowest_rate DOUBLE,
    fall_from VARCHAR, behind VARCHAR, task_names VARCHAR[], clusters DOUBLE
);
CREATE TABLE bias_occupations (
    task VARCHAR, method VARCHAR, rate DOUBLE, setting VARCHAR, arm VARCHAR, lists VARCHAR,
    occupation_number BIGINT, occupation VARCHAR, seeds BIGINT,
    difference DOUBLE, low DOUBLE, high DOUBLE, model VARCHAR
);

-- For people who write SQL. The program never reads a view.

CREATE VIEW run_outputs AS
SELECT runs.id AS run_id, task, method, rate, setting, seed, measure, split,
       row, prediction, probabilities, arm, model
FROM runs JOIN output_sets ON run_id = runs.id JOIN outputs USING (set_id);

CREATE VIEW predictions AS
SELECT run_id, examples.task, split, method, rate, setting, seed, row, id, label, prediction,
       probabilities, text, text_pair, arm, model,
       gold.name AS label_name, answer.name AS prediction_name
FROM run_outputs JOIN examples USING (task, split, row)
LEFT JOIN classes AS gold ON gold.task = examples.task AND gold.class = label
LEFT JOIN classes AS answer ON answer.task = examples.task AND answer.class = prediction
WHERE measure IS NULL;

CREATE VIEW run_scores AS
SELECT id AS run_id, task, split, method, rate, setting, arm, model, seed,
       scores.metric, scores.score
FROM runs JOIN scores USING (id, task);

CREATE VIEW run_bias AS
SELECT id AS run_id, task, split, method, rate, setting, arm, model, seed,
       test, name, bias_scores.score, n, attribute
FROM runs JOIN bias_scores USING (id, task);

CREATE VIEW membership AS
SELECT view, task, split, subset, row FROM subsets JOIN members USING (subset_id)
UNION ALL
SELECT view, task, split, subset, row FROM subsets JOIN examples USING (task, split)
WHERE subset = 'all';

CREATE VIEW main_table AS
SELECT * EXCLUDE (
    view, against, is_main, task_names, clusters, few, is_sound, variances, gap_variances,
    sizes_needed, gap_sizes_needed
) FROM differences
WHERE is_main AND against = 'baseline'
  AND view = (SELECT arg_min(view, subset_id) FROM subsets);
