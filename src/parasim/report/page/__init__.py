"""A study's page, and the index of a folder's studies."""
