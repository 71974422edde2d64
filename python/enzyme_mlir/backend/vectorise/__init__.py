"""Running many iterations of a loop side by side, one in each *lane* of a vector. The loop may be an outer one.

lanes       which values differ from lane to lane, and which cells an access touches
carried     carried values that allow it: running totals, and values of the previous iteration
search      one more kind of those: a maximum or minimum, with its position
splitting   a loop that is independent but for one iteration becomes three
wavefronts  where no loop is independent, several rows run side by side as scalars
short       or else an inner loop of a few trips is written out
planning    which loop of each nest to vectorise, and how wide
packing     copies of strided rows, made first so that the lanes need not gather
columns     the same for columns
records     adjacent fields of a gathered record move together
interleaving  the lanes of a wide derivative go side by side in a buffer that is gathered
partials    a cell that every lane adds to is summed across the lanes only after the loop
caches      alignment and prefetching
idle        a short loop with large private buffers runs as written
rewrite     the main loop and the tail that replace a loop
widening    their bodies
windows     pooling and depthwise convolutions, while they are still `linalg` ops
vectors     builders for the `vector` dialect
"""
