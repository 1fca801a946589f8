"""The study file: the TOML that names the models, tasks, seeds and debiasing methods to run."""
