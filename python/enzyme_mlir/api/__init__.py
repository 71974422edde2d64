"""What users of Python touch: programs, their transformations, and compiled functions."""
