"""A faster forward pass and training step for BERT and RoBERTa. Any model trains without it too.

A batch is *packed*: its rows' tokens lie end to end in one [tokens, width] tensor, with no padding.
`encoder.py` runs the stock (transformers) model's own weights on such a batch, and `check.py`
compares the two before each run. On a GPU, `steps.py` records the whole step as a CUDA graph.

On a CPU the matrix products take three quarters of a step, so compiling the rest gains nothing.
"""
