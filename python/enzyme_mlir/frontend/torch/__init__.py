"""PyTorch programs, as `linalg` on tensors. Start at `tracer`.

program         the function `main` of a traced call
tracer          runs the user's code on tensors that hold no data, and builds IR for each op that PyTorch dispatches
contents        what each tensor holds, through views and writes
constants       the values of the tensors that depend on no argument
functions       `torch.autograd.Function`
state           buffers, and other tensors that the code finds for itself
sizes           dynamic sizes
source          the user's line, and refusals
table           the ways in which an op can be known
ops/            the ops
arrays          tensors of IR, and the loops over them
scalars         numbers of IR with Python's operators, and sizes that are symbols
tm_tensor       the output of torch-mlir, which needs no PyTorch
"""
