/* The run-time system of sparse Jacobians, as one unit. Only a program that asks for such a matrix gets it.

   `sparse/__init__.py` explains the method, and `sparse/runtime.py` builds the calls. */

#include "../runtime.h"

/* A `memref<?xT>` as MLIR passes it. Ours are contiguous. */
#define ARRAY(T, name) \
  [[maybe_unused]] T *name##_base, T *name, [[maybe_unused]] int64_t name##_offset, \
      [[maybe_unused]] int64_t name##_size, [[maybe_unused]] int64_t name##_stride

#include "patterns.h"
#include "sets.h"
#include "traces.h"
#include "colours.h"
#include "plans.h"
