/* The floats of a buffer, whatever its datatype. MPI matches "1 of two doubles" with "2 MPI_DOUBLE", so all that two
   ranks agree on is a row of cells of one type. Derivatives travel as such rows. */

#pragma once

#include <limits.h>

#include "exchanges.h"

int MPI_Type_get_envelope(Datatype, int *, int *, int *, int *), MPI_Type_size_x(Datatype, long *);
int MPI_Type_get_contents(Datatype, int, int, int, int *, long *, Datatype *);
int MPI_Type_get_extent(Datatype, long *, long *), MPI_Type_dup(Datatype, Datatype *), MPI_Type_free(Datatype *);
int MPI_Pack(const void *, int, Datatype, void *, int, int *, Comm);
int MPI_Unpack(const void *, int, int *, void *, int, Datatype, Comm);

/* What a datatype holds. */
typedef enum { NOTHING, INTEGERS, FLOATS, DOUBLES, OTHER } Cell;

static inline size_t width_of(Cell cell) { return cell == DOUBLES ? 8 : cell == FLOATS ? 4 : 0; }

static inline Datatype type_of(Cell cell) { return cell == DOUBLES ? MPI_DOUBLE : MPI_FLOAT; }

static inline Cell cell_of(const char *where, Datatype type) {
  if (type == MPI_DOUBLE || type == MPI_FLOAT) return type == MPI_DOUBLE ? DOUBLES : FLOATS;
  if (!is_derived(type)) return is_integer(type) ? INTEGERS : OTHER;
  int numbers, addresses, types, combiner;
  Cell cell = NOTHING;
  succeed(where, MPI_Type_get_envelope(type, &numbers, &addresses, &types, &combiner));
  long *address = allocate(where, (addresses + numbers + types) * sizeof *address);
  Datatype *part = (Datatype *)(address + addresses);
  int *number = (int *)(part + types);
  succeed(where, MPI_Type_get_contents(type, numbers, addresses, types, number, address, part));
  for (int i = 0; i < types; i++) {
    Cell held = combiner == MPI_COMBINER_STRUCT && !number[1 + i] ? NOTHING : cell_of(where, part[i]);
    if (held != NOTHING) cell = cell == NOTHING || cell == held ? held : OTHER;
    if (is_derived(part[i])) MPI_Type_free(part + i);
  }
  free(address);
  return types ? cell : OTHER;
}

typedef struct {
  const char *where;
  char *start;  /* Null stands for zeros that nobody needs. */
  size_t count; /* Of `type`. */
  Datatype type;
  Cell cell;
  size_t size; /* Of the row, in bytes. */
} Buffer;

static inline Buffer buffer_of(const char *where, void *start, long count, Datatype type) {
  Buffer buffer = {where, start, 0, MPI_BYTE, NOTHING};
  if (count <= 0) return buffer;
  long size;
  succeed(where, MPI_Type_size_x(type, &size));
  return size ? (Buffer){where, start, count, type, cell_of(where, type), count * size} : buffer;
}

/* Under enzyme_runtime_activity, memory that is its own shadow is constant. */
static inline Buffer shadow_of(Buffer primal, char *shadow) {
  require(primal.start || !primal.size, primal.where, "cannot tell whether the data at MPI_BOTTOM is active");
  if (shadow == primal.start || primal.cell == NOTHING || primal.cell == INTEGERS) shadow = NULL;
  require(!shadow || primal.cell != OTHER, primal.where,
          "active data can travel only as MPI_DOUBLE or MPI_FLOAT, or as a datatype made of one of them");
  return primal.start = shadow, primal;
}

/* The program may free its datatype before the reverse sweep. */
static inline void retain(Buffer *buffer) {
  if (is_derived(buffer->type)) succeed(buffer->where, MPI_Type_dup(buffer->type, &buffer->type));
}

static inline void release(Buffer *buffer) {
  if (is_derived(buffer->type)) MPI_Type_free(&buffer->type);
}

/* Between like machines, packed data is just the row. */
static inline void read_row(void *row, Buffer from) {
  if (!from.start) memset(row, 0, from.size);
  else if (!is_derived(from.type)) memcpy(row, from.start, from.size);
  else {
    require(from.size <= INT_MAX, from.where, "this message is too long to carry its derivative");
    succeed(from.where, MPI_Pack(from.start, from.count, from.type, row, from.size, &(int){0}, MPI_COMM_SELF));
  }
}

static inline void unpack_row(Buffer to, const void *row) {
  succeed(to.where, MPI_Unpack(row, to.size, &(int){0}, to.start, to.count, to.type, MPI_COMM_SELF));
}

/* The row, to be changed and then closed. */
static inline char *open_row(Buffer buffer) {
  if (!is_derived(buffer.type)) return buffer.start;
  char *row = allocate(buffer.where, buffer.size);
  return read_row(row, buffer), row;
}

static inline void close_row(Buffer buffer, char *row) {
  if (is_derived(buffer.type)) unpack_row(buffer, row), free(row);
}

/* A message may be shorter than its buffer, so these take the size of the part that counts. */

static inline void write_row(Buffer to, const void *from, size_t size) {
  if (to.start && size) close_row(to, memcpy(open_row(to), from, size));
}

/* What was overwritten has no part in the result, so its adjoint is zero. */
static inline void take_row(void *to, Buffer shadow, size_t size) {
  if (!shadow.start) return (void)memset(to, 0, size);
  char *row = open_row(shadow);
  memcpy(to, row, size);
  close_row(shadow, memset(row, 0, size));
}

static inline void add_cells(void *sums, const void *terms, size_t size, Cell cell) {
  if (cell == DOUBLES)
    for (size_t i = 0; i < size / sizeof(double); i++) ((double *)sums)[i] += ((const double *)terms)[i];
  else
    for (size_t i = 0; i < size / sizeof(float); i++) ((float *)sums)[i] += ((const float *)terms)[i];
}

/* What is sent may list a cell twice. Writing their positions to the cells, and reading them back, finds one position
   for each cell, where its terms are summed. */
static inline void add_row(Buffer shadow, const char *terms) {
  if (!shadow.start) return;
  if (!is_derived(shadow.type)) return add_cells(shadow.start, terms, shadow.size, shadow.cell);
  size_t width = width_of(shadow.cell);
  char *row = open_row(shadow), *positions = allocate(shadow.where, shadow.size);
  for (size_t at = 0; at < shadow.size; at += width) *(uint32_t *)(positions + at) = at;
  unpack_row(shadow, positions), read_row(positions, shadow);
  for (size_t at = 0; at < shadow.size; at += width)
    add_cells(row + *(uint32_t *)(positions + at), terms + at, width, shadow.cell);
  for (size_t at = 0; at < shadow.size; at += width) memmove(row + at, row + *(uint32_t *)(positions + at), width);
  close_row(shadow, row), free(positions);
}
