"""The work of `run`, `compare` and `import`: making a file of predictions for each model."""
