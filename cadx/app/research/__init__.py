"""Export de-identified data: choose a cohort, review it, and release it."""
