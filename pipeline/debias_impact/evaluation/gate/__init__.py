"""The gate behind the command `check`: may a debiased model replace its baseline?

`limits` is what the user asks, and `evidence` what the study holds. `limit_checks` tests one
against the other. `search` looks for losses where no limit was set, and `conditions` asks whether
the comparison can be trusted. `split_gate` runs them all on one split, and `signoff` turns the
resulting `checks` into pass, fail or undecided.
"""
