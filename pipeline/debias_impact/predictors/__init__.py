"""Models that answer questions. Task scores and bias tests know them as `interface.Predictor`."""
