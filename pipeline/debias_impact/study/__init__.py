"""The study file and its arms."""
