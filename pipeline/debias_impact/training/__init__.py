"""Loading transformers models, fine-tuning them, and their forward passes."""
