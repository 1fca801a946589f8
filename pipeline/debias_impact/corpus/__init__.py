"""The data that models are scored on: tasks, file readers, NLI templates and the demo's sample."""
