"""``sightword edit``: a spec in the browser, beside what it does."""
