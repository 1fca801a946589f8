"""Tasks, file readers, templates and the generated sample."""
