"""The rules of running a clinic: the outcome audit, follow-ups and laboratory results."""
