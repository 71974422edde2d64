/* Solving with a sparse matrix that is known only by its products, for `rules/implicit/sparse_lu.py`.

       lu = begin(size)
       while seed(lu, v):  read(lu, the matrix times v)
       if factorise(lu):  solve(lu, b, x), as often as needed
       end(lu) */

#include "../runtime.h"

#pragma clang diagnostic ignored "-Wunused-function" // We need only a part of the first two.
#include "patterns.h"
#include "colours.h"
#include "recovery.h"
#include "dissection.h"
#include "factors.h"

typedef struct {
  Recovery matrix;
  Factors factors;
} Lu;

Lu *begin(int64_t size) SYMBOL(sparse_lu.begin);
Lu *begin(int64_t size) {
  Lu *lu = allocate(sizeof(Lu));
  *lu = (Lu){.matrix = new_recovery(size)};
  return lu;
}

/* Returns whether one more product is needed. If so, `v` is what to multiply. */
int64_t seed(Lu *lu, ARRAY(double, v)) SYMBOL(sparse_lu.seed);
int64_t seed(Lu *lu, ARRAY(double, v)) { return next_seed(&lu->matrix, v); }

void read_(Lu *lu, ARRAY(double, product)) SYMBOL(sparse_lu.read);
void read_(Lu *lu, ARRAY(double, product)) { read_product(&lu->matrix, product); }

/* Returns false if the matrix or its factors have too many entries. */
int64_t factorise(Lu *lu) SYMBOL(sparse_lu.factorise);
int64_t factorise(Lu *lu) {
  return !lu->matrix.is_too_large && find_factors(&lu->factors, lu->matrix.blocks, lu->matrix.values);
}

/* Add the solution to `x`, and overwrite `b`. */
void solve(Lu *lu, ARRAY(double, b), ARRAY(double, x)) SYMBOL(sparse_lu.solve);
void solve(Lu *lu, ARRAY(double, b), ARRAY(double, x)) { substitute(&lu->factors, b, x); }

void end(Lu *lu) SYMBOL(sparse_lu.end);
void end(Lu *lu) {
  drop(lu->matrix.blocks);
  release(lu->matrix.values);
  drop_factors(&lu->factors);
  release(lu);
}
