"""The sections of the benchmark, and the ways in which they take samples."""
