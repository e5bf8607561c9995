"""Limits that stop a run: the hook, the wrapper and the verdict that they share."""
