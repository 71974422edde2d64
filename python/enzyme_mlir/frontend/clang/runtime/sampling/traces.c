/* The default trace runtime. A trace is a hash table from a kind and a name to some bytes.

   It may be recorded into again, even while it serves as the observations: it then holds the latest run only. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../include/enzyme_trace.h"

typedef enum { CHOICE, CALL, ARGUMENT, RETURN, CHOICE_GRADIENT, ARGUMENT_GRADIENT } Kind;

typedef struct Entry {
  struct Entry *next;
  Kind kind;
  uint64_t run, size;
  double score;
  char *name;
  char bytes[];
} Entry;

typedef struct {
  Entry **buckets;
  uint64_t capacity, count;
  uint64_t run; /* How many have started. The entries of one stay until the next has ended. */
} Trace;

static void fail(const char *message, const char *name) {
  fprintf(stderr, "enzyme: the trace entry '%s' %s\n", name, message);
  exit(1);
}

static void *allocate(size_t size, const char *name) {
  void *block = calloc(1, size);
  if (!block) fail("does not fit in memory", name);
  return block;
}

/* Where the entry is linked, or would be. */
static Entry **link_to(Trace *trace, Kind kind, const char *name) {
  uint64_t hash = kind;
  for (const char *each = name; *each; each++) hash = (hash ^ (unsigned char)*each) * 0x100000001b3;
  Entry **link = &trace->buckets[hash % trace->capacity];
  while (*link && ((*link)->kind != kind || strcmp((*link)->name, name))) link = &(*link)->next;
  return link;
}

static Entry *find(Trace *trace, Kind kind, const char *name) { return trace ? *link_to(trace, kind, name) : NULL; }

static Trace *subtrace_in(Entry *entry) {
  Trace *subtrace = NULL;
  if (entry && entry->kind == CALL) memcpy(&subtrace, entry->bytes, sizeof subtrace);
  return subtrace;
}

static void unlink_entry(Trace *trace, Entry **link) {
  Entry *entry = *link;
  *link = entry->next;
  trace->count--;
  __enzyme_freetrace(subtrace_in(entry));
  free(entry);
}

static void rehash(Trace *trace, uint64_t capacity) {
  Trace old = *trace;
  trace->buckets = allocate(capacity * sizeof(Entry *), "");
  trace->capacity = capacity;
  for (uint64_t bucket = 0; bucket < old.capacity; bucket++)
    for (Entry *entry = old.buckets[bucket], *next; entry; entry = next) {
      next = entry->next;
      entry->next = NULL;
      *link_to(trace, entry->kind, entry->name) = entry;
    }
  free(old.buckets);
}

static Entry *put(Trace *trace, Kind kind, const char *name, const void *bytes, uint64_t size) {
  Entry *entry = allocate(sizeof(Entry) + size + strlen(name) + 1, name);
  *entry = (Entry){.kind = kind, .run = trace->run, .size = size, .name = strcpy(entry->bytes + size, name)};
  memcpy(entry->bytes, bytes, size);
  if (find(trace, kind, name)) unlink_entry(trace, link_to(trace, kind, name));
  if (++trace->count > trace->capacity) rehash(trace, 2 * trace->capacity + 1);
  return *link_to(trace, kind, name) = entry;
}

static Entry *put_data(Trace *trace, Kind kind, const char *name, void *data, uint64_t size) {
  return put(trace, kind, name, size > sizeof data ? data : (void *)&data, size);
}

static bool copy_out(Entry *entry, void *out, uint64_t size) {
  if (entry && entry->size != size) fail("is read as a value of another size", entry->name);
  if (entry) memcpy(out, entry->bytes, size);
  return entry;
}

static void drop_runs_before(Trace *trace, uint64_t run) {
  for (uint64_t bucket = 0; bucket < trace->capacity; bucket++)
    for (Entry **link = &trace->buckets[bucket]; *link;)
      if ((*link)->run < run) unlink_entry(trace, link);
      else link = &(*link)->next;
}

void *__enzyme_newtrace(void) {
  Trace *trace = allocate(sizeof(Trace), "");
  rehash(trace, 7);
  return trace;
}

void __enzyme_freetrace(void *trace) {
  if (!trace) return;
  drop_runs_before(trace, UINT64_MAX);
  free(((Trace *)trace)->buckets);
  free(trace);
}

void __enzyme_insert_function(void *trace, void *function) { ((Trace *)trace)->run++; }

/* The interface has no word for the end of a run, so `runs.c` tells us apart from it. */
void enzyme_end_of_run(const enzyme_trace_interface *runtime, void *trace) {
  if (runtime->insert_function == __enzyme_insert_function) drop_runs_before(trace, ((Trace *)trace)->run);
}

void __enzyme_insert_choice(void *trace, const char *address, double score, void *data, uint64_t size) {
  Entry *earlier = find(trace, CHOICE, address);
  if (earlier && earlier->run == ((Trace *)trace)->run && earlier->run)
    fail("is chosen twice in one run: give each choice an address of its own", address);
  put_data(trace, CHOICE, address, data, size)->score = score;
}

void __enzyme_insert_call(void *trace, const char *address, void *subtrace) {
  if (subtrace != __enzyme_get_trace(trace, address)) put(trace, CALL, address, &subtrace, sizeof subtrace);
}

void __enzyme_insert_argument(void *trace, const char *name, void *data, uint64_t size) {
  put_data(trace, ARGUMENT, name, data, size);
}

void __enzyme_insert_return(void *trace, void *data, uint64_t size) { put_data(trace, RETURN, "", data, size); }

void __enzyme_insert_gradient_choice(void *trace, const char *address, void *data, uint64_t size) {
  put_data(trace, CHOICE_GRADIENT, address, data, size);
}

void __enzyme_insert_gradient_argument(void *trace, const char *name, void *data, uint64_t size) {
  put_data(trace, ARGUMENT_GRADIENT, name, data, size);
}

bool __enzyme_has_call(void *trace, const char *address) { return find(trace, CALL, address); }
bool __enzyme_has_choice(void *trace, const char *address) { return find(trace, CHOICE, address); }
void *__enzyme_get_trace(void *trace, const char *address) { return subtrace_in(find(trace, CALL, address)); }

uint64_t __enzyme_get_choice(void *trace, const char *address, void *out, uint64_t size) {
  return enzyme_read_choice(trace, address, out, size) ? size : 0;
}

void enzyme_set_choice(void *trace, const char *address, const void *value, uint64_t size) {
  put(trace, CHOICE, address, value, size);
}

bool enzyme_read_choice(void *trace, const char *address, void *out, uint64_t size) {
  return copy_out(find(trace, CHOICE, address), out, size);
}

bool enzyme_read_argument(void *trace, const char *name, void *out, uint64_t size) {
  return copy_out(find(trace, ARGUMENT, name), out, size);
}

bool enzyme_read_return(void *trace, void *out, uint64_t size) { return copy_out(find(trace, RETURN, ""), out, size); }

bool enzyme_read_choice_gradient(void *trace, const char *address, void *out, uint64_t size) {
  return copy_out(find(trace, CHOICE_GRADIENT, address), out, size);
}

bool enzyme_read_argument_gradient(void *trace, const char *name, void *out, uint64_t size) {
  return copy_out(find(trace, ARGUMENT_GRADIENT, name), out, size);
}

double enzyme_read_score(void *whole, const char *address) {
  Trace *trace = whole;
  if (address && !find(trace, CHOICE, address)) fail("has no score, as it is not a choice", address);
  if (address) return find(trace, CHOICE, address)->score;
  double total = 0;
  for (uint64_t bucket = 0; trace && bucket < trace->capacity; bucket++)
    for (Entry *entry = trace->buckets[bucket]; entry; entry = entry->next)
      total += entry->score + enzyme_read_score(subtrace_in(entry), NULL);
  return total;
}
