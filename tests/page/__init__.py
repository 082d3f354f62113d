"""A package, so that the browser and the servers of its fixtures end with its last test."""
