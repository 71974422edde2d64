"""Recording: the slow and general way to a derivative, for C that uses memory in ways that no analysis follows.

A compiled derivative gives each pointer a shadow, so it must know where every pointer leads and what every byte holds.
A recorded one needs neither. A twin of the function runs once. It gives each float that it computes an *id*, and
appends a node with the float's partial derivatives to a graph. Either mode is then one sweep over that graph.

    y = a * b                      y = a * b;   Y = operation(A, b, B, a)
    *p = y                         *p = y;      store(p, P, Y)
    memcpy(q, p, n)                memcpy(q, p, n);   copy(q, Q, n, p, P)
    w = *(long *)q                 w = *(long *)q;    W = load(q, Q)

Every value has a *label* of its own size, written in capitals above. A float's label holds its id. A table gives each
byte of memory a byte of label, and labels move just as their values do. So a derivative survives unions, integers and
copies of any kind, and it does not matter how many names an array has.

The label of a pointer says which argument, cell or allocation it came from. That serves only to find its shadow, after
the twin has run.

    fallback     decides when to record
    calls        what stands in the place of a request
    twins        copies the functions that a request reaches
    instrument   makes those copies record
    statements   the nodes for an expression
    labels       labels in the IR, and the calls of `runtime/recording/recording.c`
    partials     the partial derivatives of one op, which the ordinary rules supply
"""
