"""Word lists, subset matching and swapping."""
