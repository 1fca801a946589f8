from debias_impact.report.text.words import *  # noqa: F403
