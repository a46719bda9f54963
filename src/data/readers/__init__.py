"""One reader a format, each yielding Chunks."""
