"""Building the entry function of each transformation. Start at `recipe`.

transformations, jacobians, batching    the body of the entry, for each method of `Program`
sparse                                  the same for `sparse=True`
nesting                                 the same for the derivatives of any order that PyTorch and JAX ask for
primal, storage, values                 how a body runs the user's function and its two derivatives
effects, footprint                      what that function does to its arguments, and to anything else
"""
