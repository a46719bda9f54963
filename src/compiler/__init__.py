"""Text to Graph and back. Nothing here imports torch."""
