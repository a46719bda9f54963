"""Data sets and image files, read into one validated array form."""
