/* The run-time system of sparse Jacobians, as one unit. Only a program that asks for such a matrix gets it.

   `sparse/__init__.py` explains the method, and `sparse/runtime.py` builds the calls. */

#include "../runtime.h"

#include "patterns.h"
#include "sets.h"
#include "traces.h"
#include "colours.h"
#include "plans.h"
