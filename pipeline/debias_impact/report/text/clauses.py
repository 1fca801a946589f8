from debias_impact.report.titles import verdict_title as word_verdict  # noqa: F401
