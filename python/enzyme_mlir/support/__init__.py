"""Errors, files and texts: what every layer needs, and nothing that knows an op."""
