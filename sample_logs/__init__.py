"""Synthetic logs in the real formats, for the demo."""
