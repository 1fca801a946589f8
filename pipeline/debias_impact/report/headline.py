from debias_impact.report.rows import *  # noqa: F403
