"""`em.jit`, `em.grad` and the others, on Python functions. Start at `function`.

decorators      the public names
function        what they return
calls           one call: which parameter each argument is, and what the front end is shown of it
variants        the translations of one function, and the choice among them
shortcuts       the generated code that serves a call like the last one
options         reading their keywords
programs        `check` and SciPy's solvers, which work on the `Program` of a variant

These are for a call inside a compiled function:

nested          a derivative or a batch
custom_rules    `custom_rule` and `stop_gradient`
implicit        `implicit` and `fixed_point`
crossings       the trees that those pass to an outlined function
"""
