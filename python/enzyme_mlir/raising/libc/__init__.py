"""Calls of the C and C++ libraries."""
