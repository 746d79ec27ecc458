"""The Admin and Settings pages."""
