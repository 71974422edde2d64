/* The heat equation on a rod that is divided among the ranks, and the gradient of its final energy.

       MPICH_CC=enzyme-cc mpicc -O2 examples/heat_mpi.c -o heat -lm
       mpiexec -n 2 ./heat [cells] [steps] [repetitions]

   Each rank compares its part of the gradient with that of the serial program. */

#include <enzyme.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static double update(const double *u, int i, double kappa) { return u[i] + kappa * (u[i - 1] - 2 * u[i] + u[i + 1]); }

/* The n cells of a rank are u[1] to u[n]. Beyond them is the halo, which stays zero at the ends of the rod. */
static double energy(const double *initial, double kappa, int n, int steps, MPI_Comm comm) {
  int rank, ranks;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  double *u = calloc(n + 2, sizeof *u), *next = calloc(n + 2, sizeof *next);
  for (int i = 0; i < n; i++) u[i + 1] = initial[i];

  for (int step = 0; step < steps; step++) {
    MPI_Request requests[4];
    MPI_Irecv(&u[0], 1, MPI_DOUBLE, left, 0, comm, &requests[0]);
    MPI_Irecv(&u[n + 1], 1, MPI_DOUBLE, right, 0, comm, &requests[1]);
    MPI_Isend(&u[1], 1, MPI_DOUBLE, left, 0, comm, &requests[2]);
    MPI_Isend(&u[n], 1, MPI_DOUBLE, right, 0, comm, &requests[3]);
    for (int i = 2; i < n; i++) next[i] = update(u, i, kappa);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    next[1] = update(u, 1, kappa);
    next[n] = update(u, n, kappa);
    double *old = u;
    u = next, next = old;
  }

  double own = 0, total = 0;
  for (int i = 1; i <= n; i++) own += u[i] * u[i];
  free(u), free(next);
  MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, comm);
  return total; /* What is differentiated is the sum of all ranks' results, and only rank 0 has one. */
}

static double serial_energy(const double *initial, double kappa, int n, int steps) {
  double *u = calloc(n + 2, sizeof *u), *next = calloc(n + 2, sizeof *next), total = 0;
  for (int i = 0; i < n; i++) u[i + 1] = initial[i];
  for (int step = 0; step < steps; step++) {
    for (int i = 1; i <= n; i++) next[i] = update(u, i, kappa);
    for (int i = 1; i <= n; i++) u[i] = next[i];
  }
  for (int i = 1; i <= n; i++) total += u[i] * u[i];
  free(u), free(next);
  return total;
}

static double over_all_ranks(double value, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
  return value;
}

int main(int count, char **words) {
  int rank, ranks;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int n = (count > 1 ? atoi(words[1]) : 1000) / ranks, cells = n * ranks;
  int steps = count > 2 ? atoi(words[2]) : 100, repetitions = count > 3 ? atoi(words[3]) : 0;
  if (n < 1) MPI_Abort(MPI_COMM_WORLD, 1);

  double *rod = malloc(cells * sizeof *rod), *own = rod + rank * n, kappa = 0.2;
  double *expected = calloc(cells, sizeof *rod), *gradient = calloc(n, sizeof *rod);
  for (int i = 0; i < cells; i++) rod[i] = 1 + sin(0.7 * i);
  double serial_slope = __enzyme_autodiff(serial_energy, rod, expected, kappa, cells, steps);
  /* Each rank has a copy of kappa, so the slope is the sum of theirs. */
  double own_slope = __enzyme_autodiff(energy, own, gradient, kappa, n, steps, enzyme_const, MPI_COMM_WORLD);
  double slope = over_all_ranks(own_slope, MPI_SUM);
  double error = fabs(slope / serial_slope - 1);
  for (int i = 0; i < n; i++) error += fabs(gradient[i] - expected[rank * n + i]) / cells;
  error = over_all_ranks(error, MPI_SUM);
  if (rank == 0) printf("slope %.12g\nerror %.1e\n", slope, error);

  const char *labels[] = {"primal", "gradient", "with_kappa"};
  for (int which = 0; which < 3 && repetitions; which++) {
    double least = INFINITY;
    for (int repetition = 0; repetition < repetitions; repetition++) {
      MPI_Barrier(MPI_COMM_WORLD);
      double start = MPI_Wtime();
      if (which == 0) energy(own, kappa, n, steps, MPI_COMM_WORLD);
      if (which == 1)
        __enzyme_autodiff(energy, own, gradient, enzyme_const, kappa, n, steps, enzyme_const, MPI_COMM_WORLD);
      if (which == 2) __enzyme_autodiff(energy, own, gradient, kappa, n, steps, enzyme_const, MPI_COMM_WORLD);
      least = fmin(least, over_all_ranks(MPI_Wtime() - start, MPI_MAX));
    }
    if (rank == 0) printf("%s %.7f\n", labels[which], least);
  }
  free(rod), free(expected), free(gradient);
  return MPI_Finalize();
}
