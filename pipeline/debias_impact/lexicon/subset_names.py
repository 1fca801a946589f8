"""The two subsets that no lexicon has to name."""

ALL = "all"  # every example
NO_GROUP = "none"  # the examples that have no word of the lexicon's groups
