"""What a candidate would add: estimated in bulk, tried singly, confirmed by a refit."""
