"""The gate behind `check`: may a debiased model replace its baseline?

`limits` is what the user asks, and `evidence` what the study holds. `limit_checks` holds one
against the other. `search` looks where no limit was set, and `conditions` asks whether the
comparison can be trusted. Each gives `checks`, from which `signoff` draws the outcome.
"""
