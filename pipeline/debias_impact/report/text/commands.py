from debias_impact.report.text.pages import *  # noqa: F403
