/* One run of a model: what traced code calls, and the order in which the trace runtime hears of it.

   A run may lack a trace, observations or both; the runtime is called only about what there is. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../include/enzyme_trace.h"

/* The address of one of the structs below, or of a cell. Derivatives do not look behind an integer. */
typedef uint64_t Handle;

typedef struct Name {
  struct Name *next;
  long visits;
  char text[];
} Name;

typedef struct Gradient {
  struct Gradient *next;
  void (*insert)(void *, const char *, void *, uint64_t);
  void *trace;
  Name *name;
  uint64_t size;
  _Alignas(16) char cell[];
} Gradient;

typedef struct Run {
  const enzyme_trace_interface *runtime;
  void *trace, *observations;
  struct Run *root, *caller;
  const char *address;
  Name *callees;
  /* Of the root only. Names last until the gradients are reported. */
  Name *selected, *names;
  Gradient *gradients;
} Run;

/* Only the default runtime has this. */
__attribute__((weak)) void enzyme_end_of_run(const enzyme_trace_interface *runtime, void *trace);

static void *allocate(size_t size) {
  void *block = calloc(1, size);
  if (!block) {
    fputs("enzyme: no memory for a trace\n", stderr);
    abort();
  }
  return block;
}

static Name *add_name(Name **list, const char *text, size_t room) {
  Name *name = allocate(sizeof(Name) + strlen(text) + 1 + room);
  strcpy(name->text, text);
  name->next = *list;
  return *list = name;
}

static Name *find_name(Name *list, const char *text) {
  while (list && strcmp(list->text, text)) list = list->next;
  return list;
}

static void free_names(Name *list) {
  for (Name *next; list; list = next) next = list->next, free(list);
}

/* A value that fits in a pointer is passed in its place. */
static void *as_data(void *bytes, uint64_t size) {
  void *bits = NULL;
  if (size > sizeof bits) return bytes;
  memcpy(&bits, bytes, size);
  return bits;
}

Handle enzyme_run_start(const enzyme_trace_interface *runtime, void *trace, void *observations) {
  Run *run = allocate(sizeof(Run));
  *run = (Run){runtime, trace, observations, .root = run};
  return (Handle)run;
}

void enzyme_run_finish(Handle handle) {
  Run *run = (Run *)handle;
  for (Gradient *each = run->gradients, *next; each; each = next) {
    if (each->insert) each->insert(each->trace, each->name->text, as_data(each->cell, each->size), each->size);
    next = each->next;
    free(each);
  }
  if (run->trace && enzyme_end_of_run) enzyme_end_of_run(run->runtime, run->trace);
  free_names(run->callees), free_names(run->selected), free_names(run->names);
  free(run);
}

/* A call that a loop repeats is at `address`, then at `address#1`, and so on. */
Handle enzyme_run_enter(Handle handle, const char *address) {
  Run *caller = (Run *)handle, *run = allocate(sizeof(Run));
  const enzyme_trace_interface *runtime = caller->runtime;
  Name *callee = find_name(caller->callees, address);
  if (!callee) callee = add_name(&caller->callees, address, 0);
  if (callee->visits++) {
    char *numbered = add_name(&caller->root->names, address, 24)->text;
    snprintf(numbered + strlen(address), 24, "#%ld", callee->visits - 1);
    address = numbered;
  }
  *run = (Run){runtime, .root = caller->root, .caller = caller, .address = address};
  if (caller->observations && runtime->has_call(caller->observations, address))
    run->observations = runtime->get_trace(caller->observations, address);
  if (caller->trace) run->trace = runtime->newtrace();
  return (Handle)run;
}

void enzyme_run_leave(Handle handle) {
  Run *run = (Run *)handle;
  if (run->trace) run->runtime->insert_call(run->caller->trace, run->address, run->trace);
  free_names(run->callees);
  free(run);
}

void enzyme_run_function(Handle handle, void *function) {
  Run *run = (Run *)handle;
  if (run->trace) run->runtime->insert_function(run->trace, function);
}

void enzyme_run_argument(Handle handle, const char *name, void *bytes, uint64_t size) {
  Run *run = (Run *)handle;
  if (run->trace) run->runtime->insert_argument(run->trace, name, as_data(bytes, size), size);
}

void enzyme_run_return(Handle handle, void *bytes, uint64_t size) {
  Run *run = (Run *)handle;
  if (run->trace) run->runtime->insert_return(run->trace, as_data(bytes, size), size);
}

int64_t enzyme_run_look_up(Handle handle, const char *address, void *bytes, uint64_t size) {
  Run *run = (Run *)handle;
  if (!run->observations || !run->runtime->has_choice(run->observations, address)) return 0;
  run->runtime->get_choice(run->observations, address, bytes, size);
  return 1;
}

void enzyme_run_choice(Handle handle, const char *address, double score, void *bytes, uint64_t size) {
  Run *run = (Run *)handle;
  if (run->trace) run->runtime->insert_choice(run->trace, address, score, as_data(bytes, size), size);
}

/* Gradients. */

void enzyme_run_select(Handle handle, const char *address) { add_name(&((Run *)handle)->selected, address, 0); }

int64_t enzyme_run_is_selected(Handle handle, const char *address) {
  Name *selected = ((Run *)handle)->root->selected;
  return !selected || find_name(selected, address);
}

/* The name is copied, as the model may write its next address over it. */
static Gradient *add_gradient(Run *run, const char *name, uint64_t size) {
  Gradient *gradient = allocate(sizeof(Gradient) + size);
  *gradient = (Gradient){run->root->gradients, NULL, run->trace, add_name(&run->root->names, name, 0), size};
  return run->root->gradients = gradient;
}

Handle enzyme_run_choice_gradient(Handle handle, const char *address, uint64_t size) {
  Run *run = (Run *)handle;
  Gradient *gradient = add_gradient(run, address, size);
  if (run->trace && enzyme_run_is_selected(handle, address)) gradient->insert = run->runtime->insert_gradient_choice;
  return (Handle)gradient->cell;
}

Handle enzyme_run_argument_gradient(Handle handle, const char *name, uint64_t size) {
  Run *run = (Run *)handle;
  Gradient *gradient = add_gradient(run, name, size);
  if (run->trace) gradient->insert = run->runtime->insert_gradient_argument;
  return (Handle)gradient->cell;
}
