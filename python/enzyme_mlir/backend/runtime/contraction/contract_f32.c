typedef float Real;
#define CONTRACT SYMBOL(contract.f32)

#include "tiles.h"
