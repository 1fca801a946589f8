"""Sentences, tables and a figure for the app's Probe page, which runs models on typed text."""
