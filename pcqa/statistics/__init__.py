"""Agreement between objective scores and opinion scores."""
