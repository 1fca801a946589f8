"""The names of the two subsets of examples that exist whichever lexicon (word lists) is used."""

ALL = "all"  # every example
NO_GROUP = "none"  # the examples that have no word of the lexicon's groups
