"""Benchmarks, and the simulator that makes their input."""
