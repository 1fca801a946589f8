"""The training loop, the unpadded encoder and prediction."""
