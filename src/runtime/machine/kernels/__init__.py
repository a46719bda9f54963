"""The interpreter, in numba. Addresses are plain integers, in bytes."""
