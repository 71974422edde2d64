"""Python's statements and expressions. Start at `statements`.

sources/, syntax            find a function's syntax tree; its variables, and where each is live
foreign                     what the interpreter holds in a form of its own
state, frames               the containers that a path changes; the variables of a call
forms, channels, control    what differs where paths meet; how it gets there; branches and loops
items, lists                lists whose length varies
instances, iteration        the user's classes; what `for` runs over
objects                     attributes, items, operators and calls
repetition                  whether a loop is peeled or unrolled
expressions, statements     the interpreter
comprehensions, closures    generators; functions as values. A call is inlined
"""
