"""Ways in for other languages. Each ends in the core dialects, with the user's source locations.

`clang` is C and C++, and `flang` is Fortran. `docs/contributing.md` says how to add another.
"""
