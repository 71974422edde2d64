"""Arrays that a function allocates for its own use. In these forms they need less tape, and hide no parallelism.

uses              finds them, and their loads and stores
scalars           a small array becomes a value for each cell, once the short loops over it are unrolled
fusing            a chain of loops that hand on arrays becomes one loop that hands on values
privatising       an array that each iteration writes before it reads is allocated by that iteration
invariant_loads   a cell of such an array is loaded before an inner loop, and so is taped once
"""
