"""Prompted scoring beside lm-evaluation-harness. docs/performance.md has the method."""
