"""Bias measures that need a model."""
