/* OpenMP inside each rank. Only the first thread calls MPI. */

#include <mpi.h>

#include "../../frontend/programs/check.h"

void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

enum { CELLS = 500 };

/* Scales the cells by the sum of their squares over all ranks. */
static void scale(double *x) {
  double own = 0, all;
#pragma omp parallel
  {
#pragma omp for reduction(+ : own)
    for (int i = 0; i < CELLS; i++) own += x[i] * x[i];
#pragma omp master
    MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#pragma omp barrier
#pragma omp for
    for (int i = 0; i < CELLS; i++) x[i] *= all;
  }
}

int main(void) {
  int granted, ranks;
  MPI_Init_thread(0, 0, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double x[CELLS], dx[CELLS];
  for (int is_reverse = 0; is_reverse < 2; is_reverse++) {
    for (int i = 0; i < CELLS; i++) x[i] = 2, dx[i] = 1;
    if (is_reverse) __enzyme_autodiff(scale, x, dx);
    else __enzyme_fwddiff(scale, x, dx);
    EQUAL(x[CELLS - 1], 8 * CELLS * ranks), EQUAL(dx[0], 12 * CELLS * ranks), EQUAL(dx[CELLS - 1], dx[0]);
  }
  MPI_Finalize();
  return report();
}
