"""Run the clinic: follow-ups, pathology, missing data and statistics."""
