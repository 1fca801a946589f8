"""Metrics, the jackknife, confidence intervals and power: pure functions of arrays."""
