"""Runs a Program on the CPU, by one compiled interpreter that serves every spec.

    Program, Layout ─encoding→ a table of integers ─executable→ kernels, on threads

numba compiles ``kernels`` once after installing. From then on ``native`` loads the stored machine
code, and numba is not imported.
"""
