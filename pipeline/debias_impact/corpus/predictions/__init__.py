"""From files of predictions to tasks and their runs.

`files` reads each file and cuts it into parts of one task, split and run. `joining` lines up the
parts of a split by example. `classes` reads the labels, `answers` reads each run's answers, and
`scored_tasks` takes every task through those steps. `options` holds what the user said.
"""
