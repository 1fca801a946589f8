"""One file per figure. Each makes a `Figure`, which can draw itself as an Altair chart."""
