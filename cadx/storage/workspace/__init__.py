"""The workspace as a whole: its folder, manifest, backup file and move to a server."""
