"""Wrappers through which task scores and bias tests question a model. See `interface.Predictor`."""
