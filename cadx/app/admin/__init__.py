"""Look after the workspace: accounts, backup, disk, health and sharing."""
