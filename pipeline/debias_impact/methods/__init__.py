"""Debiasing methods, one per file."""
