"""The commands.

    enzyme-mlir    `main` parses the command line, and `commands` does the work
    enzyme-opt     `opt`, with `opt_flags`, `opt_driver` and `diagnostics`
    enzyme-cc      `cc`

Each runs under `supervisor`, which turns a crash into a message, as `reporting` does an exception.
"""
