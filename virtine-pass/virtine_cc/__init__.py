"""The driver of the virtine toolchain; see virtine-cc(1)."""
