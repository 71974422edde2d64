/* The derivatives of MPI's calls, for MPICH and the libraries that share its ABI. Every handle is an int. */

typedef int Comm, Datatype, Op, Request;
typedef struct { int count[2], source, tag, error; } Status;

enum { MPI_BYTE = 0x4c00010d, MPI_PACKED = 0x4c00010f, MPI_FLOAT = 0x4c00040a, MPI_DOUBLE = 0x4c00080b };
enum { MPI_COMM_WORLD = 0x44000000, MPI_COMM_SELF = 0x44000001, MPI_SUM = 0x58000003, MPI_REQUEST_NULL = 0x2c000000 };
enum { MPI_TAG_UB = 0x64400001, MPI_PROC_NULL = -1, MPI_ANY_SOURCE = -2, MPI_ANY_TAG = -1, MPI_COMBINER_STRUCT = 12 };
#define MPI_IN_PLACE ((void *)-1)
#define MPI_STATUS_IGNORE ((Status *)1)

/* The pairs for MPI_MINLOC have the first five of the handles that MPI allocates. */
static _Bool is_derived(Datatype type) { return (unsigned)type > 0x8c000004; }

/* Integers wider than a byte, and bool. */
static _Bool is_integer(Datatype type) {
  int number = type & 0xff;
  return type >> 16 == 0x4c00 && number < 64 && 0xf7000000024003f8 >> number & 1;
}

#include "collectives.h"
#include "messages.h"
