"""Each metric once, as SQL with a thin typed wrapper."""
