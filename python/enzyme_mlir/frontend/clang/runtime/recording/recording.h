/* A recording: the graph of the floats that one call has computed, and the table that says where they lie in memory.
   `recording/__init__.py` explains the method. `recording.c` builds the graph, `shadows.c` ties it to the
   caller's shadows, and `sweeps.c` evaluates it. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT(name) __asm__("enzyme.record_" #name) __attribute__((noinline))

/* The number of a node. No byte of one is 0 or 0xff, so an id that has lost or gained a byte is seen to be torn. */
typedef uint32_t Id;
#define NONE 0u
#define CONSTANT 0x01010101u /* From a constant argument. It differs from NONE only for a pointer. */
#define TORN 0x01010102u     /* The node that stands for every torn id. */

/* The ids of a value of up to eight bytes. A float has one. A double or a pointer has one in its upper half. */
typedef uint64_t Label;

/* What some bytes hold. The numbers of the floats are their sizes. `recording/labels.py` has the same list. */
enum Holds { UNKNOWN, INTEGER, BYTES, POINTER, FLOAT, ARRAY, DOUBLE = 8, LONG_DOUBLE = 16, HOLDS = 31 };
enum {
  OWN = 128,    /* The call has allocated these bytes, so they hold nothing from before it. */
  ON_HEAP = 64, /* ...and has not freed them. */
};

typedef struct {
  enum __attribute__((packed)) {
    UNUSED,
    OPERATION, /* The result of arithmetic on its operands, with the partial derivatives. */
    INPUT,     /* Four bytes of memory as the call found them, an argument, or a new block's address. */
    LOST,      /* Made from its operands by arithmetic on their bits. */
  } kind;
  uint8_t holds; /* UNKNOWN while it has only been copied. */
  Id operands[2]; /* An INPUT that may be a pointer keeps its value here. */
  union {
    double partials[2];
    struct { char *cell; uint32_t root, read_through; }; /* `root` is its own, if it has been used as a pointer. */
    const char *message;
  };
} Node;

/* A call of an allocator or a deallocator, which we can make again for a shadow. */
typedef struct { void *(*function)(uintptr_t, uintptr_t, uintptr_t); uintptr_t arguments[3]; } Call;

/* A pointer that is derived from no other, and the memory that the call has touched through it. */
typedef struct {
  char *base, *shadow, *start, *stop;
  Id input;
  enum __attribute__((packed)) { FOUND /* in memory, or a global */, ARGUMENT, NEW } origin;
  uint8_t is_array, has_borrowed, has_claimed, is_freed, freed_position;
  uint8_t element;      /* The floats that an ARGUMENT is declared to point to, or UNKNOWN. */
  uint8_t needs_shadow; /* If it leads to no floats, its shadow may be anything, and we must not follow that. */
  Call call;            /* What has allocated a NEW block, or is to free another. */
} Root;

/* Active memory that the call has written: one value, four unknown bytes, or a run of bytes that have no id. */
typedef struct {
  char *cell, *shadow;
  char *fetched; /* The shadow of a pointer, or of unknown bytes. */
  size_t size;
  Id id;
  int holds;
} Output;

enum { PAGE = 4096 };

typedef struct {
  char *start;
  uint8_t labels[PAGE];
  uint8_t states[PAGE]; /* What the call has last written there, if anything, and the flags. */
  union { Id inputs[PAGE / 4]; uint32_t roots[PAGE / 4]; }; /* The first while it runs, and the second afterwards. */
} Page;

typedef struct {
  uint32_t ticket; /* In split mode, what the tape is for. It must come first: see `autodiff/fallback.py`. */
  Node *nodes;
  Root *roots; /* Number 0 stands for none. */
  Page **pages, *latest; /* A hash table, whose capacity is a power of two. */
  Id *kept;
  Output *outputs;
  size_t node_count, node_room, root_count, root_room, page_count, page_room, kept_count, kept_room;
  size_t output_count, output_room;
  char **foreseen; /* For each root and lane, its shadow, if a container has needed that before `link`. */
  size_t foreseen_count, foreseen_room, width;
  double *derivatives;
  uint32_t *culprits; /* For each node: 0 if it is constant, 1 if it is active, or the LOST node that it depends on. */
  int has_lost;
  const char *place;
} Recording;

_Noreturn void fail(const char *) __asm__("enzyme.fail");

_Noreturn void stop(Recording *, const char *message) EXPORT(stop);
void *grown(void *items, size_t size) EXPORT(grown);
/* Null if the cell is constant. `root` is the one that it was reached through, if any. */
char *shadow_at(Recording *, char *cell, uint32_t root) EXPORT(shadow_at);
/* Stop if the node depends on a derivative that was lost. */
void require_followed(Recording *, Id) EXPORT(require_followed);
void mirror(Recording *) EXPORT(mirror), free_shadows(Recording *) EXPORT(free_shadows);

#define APPEND(items, count, room, item) \
  ((count) == (room) && ((items) = grown(items, ((room) = 2 * (room) + 64) * sizeof *(items))), \
   (items)[(count)++] = (item))

static inline void *checked(void *block) {
  if (!block) fail("error: cannot allocate the memory to record a derivative");
  return block;
}

static inline Node *node_of(Recording *r, Id id) { return &r->nodes[id - CONSTANT]; }
static inline int is_constant(Id id) { return !(id & ~CONSTANT); }
static inline int has_zero_byte(uint64_t word, int size) {
  uint64_t ones = 0x0101010101010101u >> (64 - 8 * size);
  return ((word - ones) & ~word & ones << 7) != 0;
}
static inline int is_whole(Id id) { return !has_zero_byte(id, 4) && !has_zero_byte(~id, 4); }
static inline int is_node(Recording *r, Id id) { return is_whole(id) && id - CONSTANT < r->node_count; }
static inline int is_float(int holds) { return holds == FLOAT || holds == DOUBLE || holds == LONG_DOUBLE; }
static inline int may_be_float(int holds) { return is_float(holds) || holds == BYTES; }
static inline int is_pointer(int holds) { return holds == POINTER || holds == ARRAY; }
static inline char *pointer_in(Node *node) { return (char *)((uintptr_t)node->operands[1] << 32 | node->operands[0]); }
static inline size_t offset_of(const char *at) { return (uintptr_t)at % PAGE; }
static inline void *repeat(Call call) { return call.function(call.arguments[0], call.arguments[1], call.arguments[2]); }

/* Where the page of an address is in the table, or would go. */
static inline Page **entry_of(Recording *r, const char *at) {
  size_t place = (uintptr_t)at / PAGE * 0x9e3779b97f4a7c15u >> 32;
  for (;; place++) {
    Page **entry = &r->pages[place & (r->page_room - 1)];
    if (!*entry || (*entry)->start == at - offset_of(at)) return entry;
  }
}

static inline Page *existing_page(Recording *r, const char *at) {
  return r->latest && r->latest->start == at - offset_of(at) ? r->latest : (r->latest = *entry_of(r, at));
}
