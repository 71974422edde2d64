"""What C declares of types, read while the unoptimised code and its debug information still show it.

signatures       which parameters are the pieces of a struct
static_types     the type that a `memcpy` copies, and where a node of a container has its value
pointees         which parameters point to floats
c_types          what the others use to read LLVM's types
declared_types   what they use to read debug information
"""
