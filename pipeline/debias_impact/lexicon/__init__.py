"""Lexicons: word lists that pick out subsets of examples and swap words such as "he" and "she"."""
