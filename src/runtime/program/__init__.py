"""The Program: a model lowered to a list of simple instructions, from pixels to probabilities.

    Plan ─lower→ Program ─layout→ tiles and addresses in scratch memory

``records`` defines it, and ``operations`` is the table of its arithmetic. Nothing here imports
torch or numba, or runs anything: ``runtime/machine`` does that.
"""
