"""What a search is after: one Objective for each kind of model."""
