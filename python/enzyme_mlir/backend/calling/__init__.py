"""How compiled code is entered and left, from Python and from C."""
