"""What a spec sees in an image."""
