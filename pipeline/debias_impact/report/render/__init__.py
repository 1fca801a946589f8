"""Writes figures and tables as files, and escapes text for each file format."""
