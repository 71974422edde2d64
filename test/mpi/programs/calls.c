/* Every call in both modes. Each case changes x on all ranks, and is checked along one random direction:
   its tangent against finite differences, and its gradient against that tangent. */

#include <enzyme.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "../../frontend/programs/check.h"

#define WORLD MPI_COMM_WORLD
enum { N = 8 };
static int rank, ranks, next, previous;

static void chain(double *x) {
  MPI_Status status;
  int count = 2;
  /* There is room for more than comes, and the ends of the chain talk to nobody. */
  MPI_Recv(x + 4, 4, MPI_DOUBLE, rank ? previous : MPI_PROC_NULL, MPI_ANY_TAG, WORLD, &status);
  if (rank) MPI_Get_count(&status, MPI_DOUBLE, &count);
  x[0] *= x[4] * count;
  MPI_Send(x, 2, MPI_DOUBLE, next ? next : MPI_PROC_NULL, 5, WORLD);
  x[0] *= x[1];
}

static void any_source(double *x) {
  if (rank) MPI_Send(x, 1, MPI_DOUBLE, 0, 1, WORLD);
  for (int i = 1; !rank && i < ranks; i++) {
    MPI_Status status;
    double term;
    MPI_Recv(&term, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, WORLD, &status);
    x[status.MPI_SOURCE] *= term;
  }
  MPI_Barrier(WORLD);
}

__attribute__((noinline)) static void begin(double *x, MPI_Request *requests) {
  for (int i = 0; i < 2; i++) MPI_Irecv(x + 4 + 2 * i, 2, MPI_DOUBLE, MPI_ANY_SOURCE, 2, WORLD, requests + i);
  for (int i = 0; i < 2; i++) MPI_Isend(x + 2 * i, 2, MPI_DOUBLE, next, 2, WORLD, requests + 2 + i);
}

/* Two messages with one tag, for which the sender and the receiver wait in opposite orders. */
static void overtaking(double *x) {
  MPI_Request requests[4];
  MPI_Status statuses[3];
  begin(x, requests);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  x[6] *= x[7];
  MPI_Waitall(3, requests, statuses);
  MPI_Wait(&requests[3], MPI_STATUS_IGNORE);
  x[0] *= x[4] + statuses[0].MPI_SOURCE;
}

/* The datatype is known only at run time, and may be an integer. */
__attribute__((noinline)) static void shift(void *out, void *in, int count, MPI_Datatype type) {
  MPI_Sendrecv(out, count, type, next, 3, in, count, type, previous, 3, WORLD, MPI_STATUS_IGNORE);
}

static void ring(double *x) {
  int from;
  float out[2] = {x[2], x[3]}, in[2];
  shift(&rank, &from, 1, MPI_INT);
  shift(x, x + 4, 2, MPI_DOUBLE);
  shift(out, in, 2, MPI_FLOAT);
  x[1] *= x[4] * (from + 1) + 1e-2 * in[0] * in[1];
}

/* What one rank sends is constant, and what another receives is unused. Both must answer. */
static void lopsided(double *x) {
  double constant = 3, unused;
  if (rank == 0) MPI_Send(&constant, 1, MPI_DOUBLE, 1, 4, WORLD), MPI_Recv(&unused, 1, MPI_DOUBLE, 1, 4, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Recv(x, 1, MPI_DOUBLE, 0, 4, WORLD, MPI_STATUS_IGNORE), MPI_Send(x + 1, 1, MPI_DOUBLE, 0, 4, WORLD);
  double slowest = rank;
  MPI_Allreduce(&constant, &unused, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
  x[2] *= slowest;
}

static void sums(double *x) {
  float single = x[7];
  MPI_Bcast(x, 2, MPI_DOUBLE, 1, WORLD);
  MPI_Bcast(x, 0, rank ? MPI_DOUBLE : MPI_INT, 0, WORLD);
  x[2] *= x[0];
  MPI_Reduce(x + 1, x + 4, 2, MPI_DOUBLE, MPI_SUM, 1, WORLD);
  MPI_Reduce(rank ? x + 3 : MPI_IN_PLACE, rank ? NULL : x + 3, 2, MPI_DOUBLE, MPI_SUM, 0, WORLD);
  MPI_Allreduce(x + 3, x + 5, 2, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &single, 1, MPI_FLOAT, MPI_SUM, WORLD);
  x[0] += 1e-2 * single;
}

static void blocks(double *x) {
  double all[N];
  MPI_Gather(x, 2, MPI_DOUBLE, all, 2, MPI_DOUBLE, 1, WORLD);
  for (int i = 0; rank == 1 && i < 2 * ranks; i++) all[i] *= x[7] + i;
  MPI_Scatter(all, 2, MPI_DOUBLE, x + 1, 2, MPI_DOUBLE, 1, WORLD);
  MPI_Allgather(x + 2, 1, MPI_DOUBLE, x + 4, 1, MPI_DOUBLE, WORLD);
}

static void blocks_in_place(double *x) {
  if (rank == 1) MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, x, 1, MPI_DOUBLE, 1, WORLD);
  else MPI_Gather(x + 6, 1, MPI_DOUBLE, NULL, 0, MPI_DATATYPE_NULL, 1, WORLD);
  x[0] *= x[1];
  MPI_Scatter(x, 2, MPI_DOUBLE, rank == 1 ? MPI_IN_PLACE : x + 3, 2, MPI_DOUBLE, 1, WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, x + 4, 1, MPI_DOUBLE, WORLD);
}

/* Too long to be buffered, and between the ranks of another communicator. */
static MPI_Comm backwards;

static void long_message(double *x) {
  enum { LONG = 20000 };
  double *out = malloc(LONG * sizeof *out), *in = malloc(LONG * sizeof *in);
  MPI_Request request;
  for (int i = 0; i < LONG; i++) out[i] = x[i % N];
  MPI_Irecv(in, LONG, MPI_DOUBLE, ranks - 1 - previous, 0, backwards, &request);
  MPI_Send(out, LONG, MPI_DOUBLE, ranks - 1 - next, 0, backwards);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  x[0] *= in[1] * in[LONG - 1];
  free(out), free(in);
}

/* An empty message matches any datatype. */
static void empty_messages(double *x) {
  int nothing;
  MPI_Sendrecv(x, 0, MPI_BYTE, next, 6, x + 1, 2, MPI_DOUBLE, previous, 6, WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(x, 0, MPI_DOUBLE, next, 6, &nothing, 1, MPI_INT, previous, 6, WORLD, MPI_STATUS_IGNORE);
  MPI_Bcast(x, 0, rank ? MPI_INT : MPI_DOUBLE, 0, WORLD);
  x[0] *= x[1];
}

/* Cells 0 and 2 of three; cells 1, 0 and 1 again; two ints. */
static MPI_Datatype spaced, repeating, two_ints;

static void derived_messages(double *x) {
  MPI_Status status;
  MPI_Datatype pair;
  int count, numbers[2] = {rank, 1}, got[2];
  MPI_Type_contiguous(2, MPI_DOUBLE, &pair), MPI_Type_commit(&pair);
  MPI_Sendrecv(x, 1, pair, next, 7, x + 2, 2, MPI_DOUBLE, previous, 7, WORLD, MPI_STATUS_IGNORE);
  MPI_Type_free(&pair);
  x[0] *= x[3];
  /* Three cells come, where there is room for four. */
  MPI_Sendrecv(x, 1, repeating, next, 7, x + 2, 2, spaced, previous, 7, WORLD, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  MPI_Sendrecv(numbers, 1, two_ints, next, 7, got, 2, MPI_INT, previous, 7, WORLD, MPI_STATUS_IGNORE);
  x[1] *= x[5] * x[7] * count * got[1];
}

static void derived_blocks(double *x) {
  double all[3 * 4] = {0};
  MPI_Bcast(x, rank ? 2 : 1, rank ? MPI_DOUBLE : spaced, 0, WORLD);
  MPI_Gather(x + 1, rank ? 1 : 2, rank ? spaced : MPI_DOUBLE, all, 1, spaced, 0, WORLD);
  all[3 * rank] += x[4] * x[5];
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, spaced, WORLD);
  all[0] *= all[5];
  MPI_Scatter(all, 1, repeating, x + 4, 3, MPI_DOUBLE, 1, WORLD);
}

#define CASES \
  X(long_message) X(chain) X(any_source) X(overtaking) X(ring) X(lopsided) X(sums) X(blocks) X(blocks_in_place) \
  X(empty_messages) X(derived_messages) X(derived_blocks)

static void run(int which, double *x) {
  int number = 0;
#define X(name) if (which == number++) name(x);
  CASES
}

/* No input of the odd ranks is active. */
static double product(double factor) {
  double all[N], result = 1;
  MPI_Allgather(&factor, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, WORLD);
  for (int i = 0; i < ranks; i++) result *= all[i];
  return result;
}

/* A communicator beside active data, whose shadow has none. */
typedef struct { double *cells; MPI_Comm comm; } Field;

static double share(Field *field) {
  int size, last;
  double sum;
  MPI_Comm_size(field->comm, &size);
  MPI_Scan(&size, &last, 1, MPI_INT, MPI_MAX, field->comm);
  MPI_Allreduce(field->cells, &sum, 1, MPI_DOUBLE, MPI_SUM, field->comm);
  return sum * sum / last;
}

static double dot(const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum += a[i] * b[i];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return sum;
}

void __enzyme_autodiff_void(void *, ...), __enzyme_fwddiff_void(void *, ...);

static void check_case(int which, const char *name) {
  double x[N], direction[N], weights[N], above[N], below[N], y[N], z[N], tangent[N], gradient[N], step = 1e-4;
  for (int i = 0; i < N; i++) {
    y[i] = z[i] = x[i] = 0.5 + drand48(), tangent[i] = direction[i] = drand48(), gradient[i] = weights[i] = drand48();
    above[i] = x[i] + step * direction[i], below[i] = x[i] - step * direction[i];
  }
  run(which, above), run(which, below);
  __enzyme_fwddiff_void(run, which, y, tangent);
  __enzyme_autodiff_void(run, which, z, gradient);
  for (int i = 0; i < N; i++) {
    check(tangent[i], (above[i] - below[i]) / (2 * step), 1e-4, name, i);
    check(y[i], (above[i] + below[i]) / 2, 1e-6, name, i);
    check(z[i], y[i], 1e-8, name, i);
  }
  check(dot(gradient, direction), dot(weights, tangent), 1e-8, name, __LINE__);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &ranks);
  next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
  MPI_Comm_split(WORLD, 0, -rank, &backwards);
  MPI_Type_vector(2, 1, 2, MPI_DOUBLE, &spaced), MPI_Type_commit(&spaced);
  MPI_Type_create_indexed_block(3, 1, (int[]){1, 0, 1}, MPI_DOUBLE, &repeating), MPI_Type_commit(&repeating);
  MPI_Type_contiguous(2, MPI_INT, &two_ints), MPI_Type_commit(&two_ints);
  srand48(rank);
  int which = 0;
#undef X
#define X(name) check_case(which++, #name);
  CASES

  if (rank % 2) __enzyme_autodiff_void(product, enzyme_const, 2.0);
  else EQUAL(__enzyme_autodiff(product, 2.0), ranks * pow(2, ranks - 1));

  double cell = 1.5, slope = 0;
  __enzyme_autodiff_void(share, &(Field){&cell, backwards}, &(Field){&slope});
  EQUAL(slope, 2 * cell * ranks);

  typedef struct { void *tape; double value; } Swept;
  Swept __enzyme_augmentfwd(void *, ...), first = __enzyme_augmentfwd(product, 2.0), second = __enzyme_augmentfwd(product, 3.0);
  EQUAL(__enzyme_reverse(product, 2.0, 1.0, first.tape), ranks * pow(2, ranks - 1));
  EQUAL(__enzyme_reverse(product, 3.0, rank ? 0.0 : 1.0, second.tape), pow(3, ranks - 1));
  MPI_Type_free(&spaced), MPI_Type_free(&repeating), MPI_Type_free(&two_ints);
  MPI_Finalize();
  return report();
}
