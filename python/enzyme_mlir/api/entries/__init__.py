"""Building the entry function of each transformation. Start at `recipe`."""
