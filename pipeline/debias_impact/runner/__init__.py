"""From a study to run files."""
