"""The fused CPU path: one compiled interpreter that runs any Plan on 16 images at a time.

    Plan ─program, words→ instructions ─layout→ addresses and tiles ─machine, formulas→ features

A cell of a map is one vector that holds that cell of 16 images (``lanes``). Importing any module
here imports numba, so ``extract`` does it only for jobs that repay the wait.
"""
