"""Counted loops: how their adjoints are scheduled, and built."""
