/* What the derivatives of MPI calls share. `rules/llvm/mpi.py` turns `MPI_X(buffer, ...)` into

       steps = enzyme_MPI_X(where, is_reverse, buffer, shadow, ...)      the call, and in forward mode its tangents
       enzyme_MPI_reverse(steps)                                         in the reverse sweep

   A null shadow stands for zeros that nobody needs. The rank takes part in the exchange all the same.

   `mpich.c` and `open_mpi.c` each define the handles and constants of one ABI, and then include these files. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int MPI_Abort(Comm, int), MPI_Barrier(Comm), MPI_Comm_rank(Comm, int *), MPI_Comm_size(Comm, int *);
int MPI_Comm_test_inter(Comm, int *), MPI_Comm_get_attr(Comm, int, void *, int *);
int MPI_Isend(const void *, int, Datatype, int, int, Comm, Request *);
int MPI_Irecv(void *, int, Datatype, int, int, Comm, Request *);
int MPI_Wait(Request *, Status *), MPI_Waitall(int, Request *, Status *);
int MPI_Get_elements_x(const Status *, Datatype, long *), MPI_Status_set_elements_x(Status *, Datatype, long);
int MPI_Bcast(void *, int, Datatype, int, Comm), MPI_Reduce(const void *, void *, int, Datatype, Op, int, Comm);
int MPI_Allreduce(const void *, void *, int, Datatype, Op, Comm);
int MPI_Reduce_scatter_block(const void *, void *, int, Datatype, Op, Comm);
int MPI_Gather(const void *, int, Datatype, void *, int, Datatype, int, Comm);
int MPI_Scatter(const void *, int, Datatype, void *, int, Datatype, int, Comm);
int MPI_Allgather(const void *, int, Datatype, void *, int, Datatype, Comm);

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
