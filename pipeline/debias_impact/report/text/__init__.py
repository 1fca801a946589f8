"""The sentences that reports, pages and the terminal print about a study's results.

`leads` picks rows of the result tables, `findings` groups them by verdict, and `sentences`,
`bias_sentences` and `ratio_sentences` put them in words. In names such as `word_bias` and
`state_progress`, the first word is a verb. *Clear* means significant after correction for multiple
tests.
"""
