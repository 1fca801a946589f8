"""Training and prediction beside Hugging Face's Trainer. docs/performance.md has the method."""
