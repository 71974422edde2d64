typedef double Real;
#define CONTRACT SYMBOL(contract.f64)

#include "tiles.h"
