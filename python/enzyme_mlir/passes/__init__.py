"""The named passes, and pipelines that mix them with MLIR's.

`registry` is the table of passes, `pipeline` checks and runs a list of them, and `extensions` loads users' rules.
`differentiate` is `--enzyme`, with `binding`, `fallback`, `repeats`, `versions`, `split_mode` and `requests_in_kernels`
as its helpers. `lowering/` holds what follows it. Each other module is a pass, or a few that belong together.
"""
