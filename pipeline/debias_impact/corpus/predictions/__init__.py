"""Predictions made elsewhere: one row per example and run."""
