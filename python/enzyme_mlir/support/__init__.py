"""What every layer needs. Nothing here knows an op.

errors          the exceptions that users see, with their source positions
extras          how to install the optional packages, and which versions serve
files           writing a file atomically
garbage         pausing Python's collector of cycles
pipeline_text   parsing MLIR's textual pass pipelines
progress        telling a user at a terminal how a long compile is going
signatures      the names of the arguments of a user's function, and where it is defined
trees           taking nested tuples, dicts and dataclasses apart, and building them again
"""
