"""Encrypt values and files, and keep their keys."""
