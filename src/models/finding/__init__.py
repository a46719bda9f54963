"""Pages that find things: their answers, their fitting and their measures."""
