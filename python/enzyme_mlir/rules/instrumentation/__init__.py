"""Calls that we put into a function in order to observe or stop its derivative."""
