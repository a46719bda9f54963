"""From data to a page, the most accurate model and a report. It uses every package below cli."""
