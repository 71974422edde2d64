/* What the derivatives of MPI calls share. `rules/llvm/mpi.py` turns `MPI_X(buffer, ...)` into

       steps = enzyme_MPI_X(where, is_reverse, buffer, shadow, ...)      the call, and in forward mode its tangents
       enzyme_MPI_reverse(steps)                                         in the reverse sweep

   A null shadow stands for zeros that nobody needs. The rank takes part in the exchange all the same. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPICH's ABI, in which every handle is an int. */

typedef struct { int count[2], source, tag, error; } Status;
enum { MPI_FLOAT = 0x4c00040a, MPI_DOUBLE = 0x4c00080b, MPI_SUM = 0x58000003, MPI_REQUEST_NULL = 0x2c000000 };
enum { MPI_COMM_WORLD = 0x44000000, MPI_TAG_UB = 0x64400001, MPI_PROC_NULL = -1, MPI_ANY_SOURCE = -2, MPI_ANY_TAG = -1 };
#define MPI_IN_PLACE ((void *)-1)
#define MPI_STATUS_IGNORE ((Status *)1)

int MPI_Abort(int, int), MPI_Barrier(int), MPI_Comm_rank(int, int *), MPI_Comm_size(int, int *);
int MPI_Comm_test_inter(int, int *), MPI_Comm_get_attr(int, int, void *, int *);
int MPI_Isend(const void *, int, int, int, int, int, int *), MPI_Irecv(void *, int, int, int, int, int, int *);
int MPI_Wait(int *, Status *), MPI_Get_elements_x(const Status *, int, long *);
int MPI_Status_set_elements_x(Status *, int, long);
int MPI_Bcast(void *, int, int, int, int), MPI_Reduce(const void *, void *, int, int, int, int, int);
int MPI_Allreduce(const void *, void *, int, int, int, int);
int MPI_Reduce_scatter_block(const void *, void *, int, int, int, int);
int MPI_Gather(const void *, int, int, void *, int, int, int, int);
int MPI_Scatter(const void *, int, int, void *, int, int, int, int);
int MPI_Allgather(const void *, int, int, void *, int, int, int);

#define CALL const char *where, int is_reverse

static inline void require(bool condition, const char *where, const char *message) {
  if (condition) return;
  fprintf(stderr, "%s: error: %s\n", where, message);
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

static inline void succeed(const char *where, int code) {
  require(!code, where, "this MPI call has failed, and its derivative cannot go on");
}

static inline void *allocate(const char *where, size_t size) {
  void *block = malloc(size + !size);
  require(block, where, "cannot allocate a buffer for the derivative of this call");
  return block;
}

/* What the reverse sweep has to do, first to last. It is kept as an integer, behind which no analysis looks. */

typedef struct Step {
  struct Step *next;
  void (*undo)(void *subject);
  void *subject;
} Step;

static inline uint64_t before(uint64_t steps, const char *where, void (*undo)(void *), void *subject) {
  Step *step = allocate(where, sizeof *step);
  *step = (Step){(Step *)steps, undo, subject};
  return (uint64_t)step;
}
