/* The derivatives of collective calls. Each is a linear map from every rank's input to every rank's output.

   Forward mode applies the same map to the tangents. Reverse mode takes the outputs' adjoints, applies the transpose,
   and adds that to the inputs' shadows. MPI_IN_PLACE only says where the input lies, so neither mode has a case for it. */

#include "buffers.h"

typedef enum { BARRIER, BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER, ALLGATHER, REDUCE_SCATTER } Kind;

static const Kind TRANSPOSE[] = {
    [BARRIER] = BARRIER, [BCAST] = REDUCE,   [REDUCE] = BCAST,             [ALLREDUCE] = ALLREDUCE,
    [GATHER] = SCATTER,  [SCATTER] = GATHER, [ALLGATHER] = REDUCE_SCATTER,
};

typedef struct {
  const char *where;
  Kind kind;
  int root;
  Comm comm;
  Buffer block; /* What all ranks agree on: the cells of one rank's share. */
  Buffer input, output; /* This rank's shadows. */
} Collective;

static int apply(Kind kind, const Collective *call, void *from, void *to) {
  Datatype type = type_of(call->block.cell);
  Comm comm = call->comm;
  int count = kind == BARRIER ? 0 : call->block.size / width_of(call->block.cell), root = call->root, rank;
  MPI_Comm_rank(comm, &rank);
  switch (kind) {
  case BARRIER: return MPI_Barrier(comm);
  case BCAST: return MPI_Bcast(rank == root ? memcpy(to, from, call->block.size) : to, count, type, root, comm);
  case REDUCE: return MPI_Reduce(from, to, count, type, MPI_SUM, root, comm);
  case ALLREDUCE: return MPI_Allreduce(from, to, count, type, MPI_SUM, comm);
  case GATHER: return MPI_Gather(from, count, type, to, count, type, root, comm);
  case SCATTER: return MPI_Scatter(from, count, type, to, count, type, root, comm);
  case ALLGATHER: return MPI_Allgather(from, count, type, to, count, type, comm);
  case REDUCE_SCATTER: return MPI_Reduce_scatter_block(from, to, count, type, MPI_SUM, comm);
  }
}

static void transmit(const Collective *call, bool is_reverse) {
  Buffer source = is_reverse ? call->output : call->input, target = is_reverse ? call->input : call->output;
  char *from = allocate(call->where, source.size), *to = allocate(call->where, target.size);
  if (is_reverse) take_row(from, source, source.size);
  else read_row(from, source);
  succeed(call->where, apply(is_reverse ? TRANSPOSE[call->kind] : call->kind, call, from, to));
  if (is_reverse) add_row(target, to);
  else write_row(target, to, target.size);
  free(from), free(to);
}

static void undo(void *subject) {
  Collective *call = subject;
  transmit(call, true);
  release(&call->input), release(&call->output), free(call);
}

static uint64_t differentiate(Collective call, bool is_reverse) {
  size_t width = width_of(call.block.cell);
  if (call.kind != BARRIER && !width) return 0;
  int is_between_groups;
  MPI_Comm_test_inter(call.comm, &is_between_groups);
  require(call.kind == BARRIER || !is_between_groups, call.where, "cannot differentiate this on an intercommunicator");
  require(!width || call.block.size / width <= INT_MAX, call.where, "this message is too long to carry its derivative");
  if (!is_reverse && call.kind != BARRIER) transmit(&call, false);
  if (!is_reverse) return 0;
  retain(&call.input), retain(&call.output);
  return before(0, call.where, undo, memcpy(allocate(call.where, sizeof call), &call, sizeof call));
}

static int rank_in(Comm comm) {
  int rank;
  return MPI_Comm_rank(comm, &rank), rank;
}

static int ranks_in(Comm comm) {
  int ranks;
  return MPI_Comm_size(comm, &ranks), ranks;
}

/* A rank that has no blocks of a buffer may have passed anything for it. */
static Buffer side(const char *where, void *buffer, char *shadow, int count, Datatype type, int blocks) {
  return shadow_of(buffer_of(where, buffer, (long)count * blocks, type), shadow);
}

/* The rank's own block, which for MPI_IN_PLACE lies among those of `all`. */
static Buffer own_side(const Collective *call, void *buffer, char *shadow, int count, Datatype type, Buffer all) {
  Buffer own = call->block;
  if (buffer != MPI_IN_PLACE) own = side(call->where, buffer, shadow, count, type, 1);
  else if ((own.start = all.start)) {
    long extent;
    MPI_Type_get_extent(own.type, &(long){0}, &extent);
    own.start += extent * (long)own.count * rank_in(call->comm);
  }
  require(width_of(own.cell) == width_of(call->block.cell), call->where, "floats must be sent and received as floats");
  return own;
}

uint64_t enzyme_MPI_Barrier(CALL, Comm comm) {
  succeed(where, MPI_Barrier(comm));
  return differentiate((Collective){where, BARRIER, .comm = comm}, is_reverse);
}

uint64_t enzyme_MPI_Bcast(CALL, void *buffer, char *shadow, int count, Datatype type, int root, Comm comm) {
  succeed(where, MPI_Bcast(buffer, count, type, root, comm));
  Buffer output = side(where, buffer, shadow, count, type, 1), input = rank_in(comm) == root ? output : (Buffer){0};
  return differentiate((Collective){where, BCAST, root, comm, output, input, output}, is_reverse);
}

#define SUM void *terms, char *terms_shadow, void *sum, char *sum_shadow, int count, Datatype type, Op op

static uint64_t reduction(CALL, SUM, Kind kind, int root, Comm comm) {
  Buffer output = side(where, sum, sum_shadow, count, type, kind == ALLREDUCE || rank_in(comm) == root);
  Buffer input = terms == MPI_IN_PLACE ? output : side(where, terms, terms_shadow, count, type, 1);
  if (op == MPI_SUM) return differentiate((Collective){where, kind, root, comm, input, input, output}, is_reverse);
  require(!input.start && !output.start, where, "active data can be reduced only with MPI_SUM");
  return 0;
}

uint64_t enzyme_MPI_Reduce(CALL, SUM, int root, Comm comm) {
  succeed(where, MPI_Reduce(terms, sum, count, type, op, root, comm));
  return reduction(where, is_reverse, terms, terms_shadow, sum, sum_shadow, count, type, op, REDUCE, root, comm);
}

uint64_t enzyme_MPI_Allreduce(CALL, SUM, Comm comm) {
  succeed(where, MPI_Allreduce(terms, sum, count, type, op, comm));
  return reduction(where, is_reverse, terms, terms_shadow, sum, sum_shadow, count, type, op, ALLREDUCE, 0, comm);
}

#define OWN void *own, char *own_shadow, int own_count, Datatype own_type
#define ALL void *all, char *all_shadow, int all_count, Datatype all_type

static uint64_t blocks(CALL, OWN, ALL, Kind kind, int root, Comm comm) {
  bool has_all = kind == ALLGATHER || rank_in(comm) == root;
  Buffer block = has_all ? buffer_of(where, all, all_count, all_type) : buffer_of(where, own, own_count, own_type);
  Collective call = {where, kind, root, comm, block};
  Buffer whole = side(where, all, all_shadow, all_count, all_type, has_all ? ranks_in(comm) : 0);
  Buffer part = own_side(&call, own, own_shadow, own_count, own_type, whole);
  call.input = kind == SCATTER ? whole : part;
  call.output = kind == SCATTER ? part : whole;
  return differentiate(call, is_reverse);
}

#define BOTH where, is_reverse, own, own_shadow, own_count, own_type, all, all_shadow, all_count, all_type

uint64_t enzyme_MPI_Gather(CALL, OWN, ALL, int root, Comm comm) {
  succeed(where, MPI_Gather(own, own_count, own_type, all, all_count, all_type, root, comm));
  return blocks(BOTH, GATHER, root, comm);
}

uint64_t enzyme_MPI_Scatter(CALL, ALL, OWN, int root, Comm comm) {
  succeed(where, MPI_Scatter(all, all_count, all_type, own, own_count, own_type, root, comm));
  return blocks(BOTH, SCATTER, root, comm);
}

uint64_t enzyme_MPI_Allgather(CALL, OWN, ALL, Comm comm) {
  succeed(where, MPI_Allgather(own, own_count, own_type, all, all_count, all_type, comm));
  return blocks(BOTH, ALLGATHER, 0, comm);
}
