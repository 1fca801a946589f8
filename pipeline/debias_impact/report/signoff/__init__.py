"""The sign-off report: the outcome of `debias-impact check` as one HTML file for an outsider."""
