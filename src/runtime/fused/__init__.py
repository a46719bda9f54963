"""The fused CPU path: one compiled interpreter that runs any Plan on vectors of 16 floats.

    Plan ─program, words→ instructions ─layout→ addresses and tiles ─machine, formulas→ features

A vector (``lanes``) holds one cell of a block of 16 images, or 16 cells in a row of a lone image.
Importing any module here imports numba, so ``extract`` does it only for jobs that repay the wait.
"""
