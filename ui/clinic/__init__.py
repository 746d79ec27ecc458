"""The Clinic and Statistics pages: follow-ups, pathology, missing data and the audit."""
