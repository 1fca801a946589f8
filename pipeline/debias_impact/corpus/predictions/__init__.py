"""From files of predictions to tasks and their runs.

`files` reads each file, and `parts` cuts it into parts of one task, split and run. `joining` lines
up a split's parts by example, `classes` reads the labels, and `answers` reads each run's answers.
`scored_tasks` takes every task through those steps. `options` holds what the user said.

A *system* is one of the user's models, and a *run* is its predictions under one seed, rate and
setting. An *answer* is one prediction. An *attribute* is a column that describes the examples, such
as sex or region. The `Account` records how the files were read, to be shown to the user.
"""
