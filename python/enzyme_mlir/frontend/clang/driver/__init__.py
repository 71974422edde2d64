"""The command line of a C compiler, the programs that it runs, and its object files."""
