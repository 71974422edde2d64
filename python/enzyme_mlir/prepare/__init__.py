"""Simplifying a copy of a function before it is differentiated."""
