"""Text to Graph. Only ``syntax`` imports lark, and only once there is text to read."""
