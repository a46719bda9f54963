"""The fused CPU path."""
