"""Python's statements and expressions. Start at `statements`.

sources, syntax             find a function's syntax tree; its variables, and where each is live
state, frames               the containers that a path changes; the variables of a call
forms, channels, control    what differs where paths meet; how it gets there; branches and loops
iteration, objects          what `for` runs over; attributes, items and calls
expressions, statements     the interpreter
closures                    functions as values. A call is inlined
"""
