"""Numbers and arrays that only the run can know. Nothing here knows Python's syntax.

linear, facts           sums of integer symbols, and what can be proved or assumed of them
lessons, ledger         what one attempt at a translation teaches the next; the record of reads and writes
emitter                 the function being built, and its open blocks
dispatch                the operators of a `Value`, which lead to the library
scalars, integers       numbers
loops                   nests over the cells of a shape
arrays, broadcasting    storage, views and formulas
indexing, assignment    subscripts, and writing through them
strides, columns        a view as a memref; buffers that grow
orders                  which arrays NumPy may hold in columns
masks                   the true cells of a mask, and loops over them
tables                  arguments that are arrays of indices
signs                   what can be seen of a float's sign
guarding                finite derivatives where a NaN is computed and thrown away
"""
