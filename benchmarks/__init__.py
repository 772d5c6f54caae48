"""Benchmarks. Each figure is a ratio from interleaved runs on one machine."""
