/* The derivatives of MPI's calls, for Open MPI. Every handle is a pointer, and a predefined one points to a global. */

typedef struct Object *Comm, *Datatype, *Op, *Request;
typedef struct { int source, tag, error, is_cancelled; __SIZE_TYPE__ bytes; } Status;

#define PREDEFINED(name) ({ extern struct Object ompi_##name; &ompi_##name; })
#define MPI_BYTE PREDEFINED(mpi_byte)
#define MPI_PACKED PREDEFINED(mpi_packed)
#define MPI_FLOAT PREDEFINED(mpi_float)
#define MPI_DOUBLE PREDEFINED(mpi_double)
#define MPI_COMM_WORLD PREDEFINED(mpi_comm_world)
#define MPI_COMM_SELF PREDEFINED(mpi_comm_self)
#define MPI_SUM PREDEFINED(mpi_op_sum)
#define MPI_REQUEST_NULL PREDEFINED(request_null)
enum { MPI_TAG_UB = 0, MPI_PROC_NULL = -2, MPI_ANY_SOURCE = -1, MPI_ANY_TAG = -1 };
enum { MPI_COMBINER_NAMED = 0, MPI_COMBINER_STRUCT = 11 };
#define MPI_IN_PLACE ((void *)1)
#define MPI_STATUS_IGNORE ((Status *)0)

int MPI_Type_get_envelope(Datatype, int *, int *, int *, int *);

static _Bool is_derived(Datatype type) {
  int unused, combiner = MPI_COMBINER_NAMED;
  if (type && type != MPI_DOUBLE && type != MPI_FLOAT) MPI_Type_get_envelope(type, &unused, &unused, &unused, &combiner);
  return combiner != MPI_COMBINER_NAMED;
}

/* Integers wider than a byte, and bool. */
static _Bool is_integer(Datatype type) {
#define IS(name) (type == PREDEFINED(mpi_##name))
  return IS(c_bool) || IS(short) || IS(unsigned_short) || IS(int) || IS(unsigned) || IS(long) || IS(unsigned_long) ||
         IS(long_long_int) || IS(unsigned_long_long) || IS(2int) || IS(int16_t) || IS(uint16_t) || IS(int32_t) ||
         IS(uint32_t) || IS(int64_t) || IS(uint64_t);
}

#include "collectives.h"
#include "messages.h"
