/* Linking a recording to the caller's shadows, for one lane.

   1. Each root gets the shadow that belongs to it, and claims the memory that was touched through it. What a global or
      a stored pointer has named of that memory is thereby active too.
   2. What the call has written to claimed memory becomes a list of outputs. If one of those points to a new block, that
      block gets a shadow, and its contents are outputs too.
   3. `mirror` gives the shadows the integers and pointers of their primals, as a compiled derivative does. */

#include <stdio.h>

#include "recording.h"

void set_shadow(Recording *, Id argument, char *shadow) EXPORT(set_shadow);
void link(Recording *) EXPORT(link);
void require_constant(Recording *, char *global, size_t size) EXPORT(require_constant);
char *returned_shadow(Recording *, Id, char *pointer) EXPORT(returned_shadow);

#define DOUBTFUL UINT32_MAX /* Memory that follows an active argument in one array, and may or may not belong to it. */

_Noreturn void stop(Recording *r, const char *message) {
  char line[4096];
  snprintf(line, sizeof line, "%s: error: %s", r->place, message);
  fail(line);
}

/* Roots. */

static uint32_t claimant_of(Recording *r, char *cell) {
  Page *page = existing_page(r, cell);
  return page ? page->roots[offset_of(cell) / 4] : 0;
}

static int is_active(Root *root) { return root->shadow && root->shadow != root->base; }

char *shadow_at(Recording *r, char *cell, uint32_t number) {
  if (!r->roots[number].shadow) number = claimant_of(r, cell);
  if (number == DOUBTFUL)
    stop(r, "an active argument points into an array that the function also uses under another name, beyond the part "
            "that it reaches through the argument; pass the whole array as an enzyme_dup argument");
  Root *root = &r->roots[number];
  return is_active(root) ? root->shadow + (cell - root->base) : 0;
}

static void claim(Recording *r, char *start, char *stop, uint32_t number) {
  for (char *at = start - offset_of(start); at < stop; at += PAGE) {
    Page *page = existing_page(r, at);
    size_t first = at < start ? offset_of(start) : 0, last = stop - at < PAGE ? offset_of(stop) : PAGE;
    for (size_t cell = first / 4; page && 4 * cell < last; cell++)
      if (!page->roots[cell] || page->roots[cell] == DOUBTFUL) page->roots[cell] = number;
  }
}

/* The shadow of a pointer that has none of its own, but starts where an active argument does, or inside one. */
static char *borrowed_shadow(Recording *r, Root *root) {
  uint32_t claimant = claimant_of(r, root->base);
  if (root->is_array && claimant && claimant != DOUBTFUL) return shadow_at(r, root->base, claimant);
  for (Root *each = r->roots + 1; each < root && each->origin == ARGUMENT; each++) {
    int is_end = !each->start && claimant_of(r, each->base - 1);
    if (!is_active(each) || is_end) continue;
    if (each->base == root->base && (root->is_array || !each->is_array)) return each->shadow;
    if (root->is_array && root->start && root->base < each->base && each->base < root->stop)
      claim(r, each->base, root->stop, DOUBTFUL), root->has_claimed = 1;
  }
  return 0;
}

enum { RECENT = 256, WIDE = 256 };

/* Many roots may name one array, as when each element of a mesh points to its coordinates. Going over that array for
   each of them would take quadratic time, so a wide root joins a recent one that is like it. */
static void claim_for(Recording *r, uint32_t number, uint32_t recent[RECENT]) {
  Root *root = &r->roots[number];
  uint32_t *other = &recent[((uintptr_t)root->base * 0x9e3779b97f4a7c15u >> 32) % RECENT];
  Root *like = &r->roots[*other];
  int is_wide = root->stop - root->start > WIDE;
  if (is_wide && like->base == root->base && like->shadow == root->shadow) {
    if (root->start < like->start) claim(r, root->start, like->start, *other), like->start = root->start;
    if (root->stop > like->stop) claim(r, like->stop, root->stop, *other), like->stop = root->stop;
    return;
  }
  claim(r, root->start, root->stop, number), root->has_claimed = 1;
  if (is_wide) *other = number;
}

static void find_shadows(Recording *r, int may_borrow) {
  uint32_t recent[RECENT] = {0};
  for (uint32_t number = 1; number < r->root_count; number++) {
    Root *root = &r->roots[number];
    if (root->origin == FOUND && !root->shadow && root->needs_shadow) {
      Node *holder = root->input ? node_of(r, root->input) : 0;
      int is_held = holder && (may_borrow || r->roots[holder->read_through].shadow);
      char *cell = is_held ? shadow_at(r, holder->cell, holder->read_through) : 0;
      if (cell) memcpy(&root->shadow, cell - 4, sizeof root->shadow);
      if (cell && !root->shadow) root->shadow = root->base;
      if (!cell && may_borrow) root->shadow = borrowed_shadow(r, root);
      root->has_borrowed = !cell;
    } else if (may_borrow) continue;
    if (is_active(root)) claim_for(r, number, recent);
  }
}

/* Lost derivatives. They matter only if they come from active memory, and something active depends on them. */

static int is_active_input(Recording *r, Node *node) {
  Root *through = &r->roots[node->read_through];
  if (!node->cell) return r->roots[node->root].origin != NEW;
  return through->shadow ? is_active(through) : claimant_of(r, node->cell) != 0;
}

static void find_culprits(Recording *r) {
  uint32_t *culprits = r->culprits = checked(realloc(r->culprits, r->node_count * sizeof *culprits));
  for (uint32_t at = 0; at < r->node_count; at++) {
    Node *node = &r->nodes[at];
    uint32_t worst = node->kind == INPUT && is_active_input(r, node);
    for (int side = 0; side < 2 && node->kind != INPUT; side++) {
      uint32_t culprit = node->operands[side] ? culprits[node->operands[side] - CONSTANT] : 0;
      worst = culprit > worst ? culprit : worst;
    }
    culprits[at] = node->kind == LOST && (worst == 1 || CONSTANT + at == TORN) ? CONSTANT + at : worst;
  }
}

void require_followed(Recording *r, Id id) {
  if (id != TORN && (!r->has_lost || r->culprits[id - CONSTANT] <= 1)) return;
  const char *message = id == TORN ? 0 : node_of(r, r->culprits[id - CONSTANT])->message;
  if (message) fail(message);
  stop(r, "the result depends on bytes of active memory that are read as another type, or only in part, and a "
          "derivative cannot follow those");
}

/* Outputs. */

static Id id_at(Recording *r, char *at) {
  Id id = 0;
  for (int byte = 0; byte < 4; byte++) {
    Page *page = existing_page(r, at + byte);
    if (page) id |= (Id)page->labels[offset_of(at + byte)] << 8 * byte;
  }
  return id;
}

/* What a root's declaration says of the value whose id would be in this cell. */
static int declared_at(Root *root, char *cell) {
  return root->element && (cell + 4 - root->base) % root->element == 0 ? root->element : UNKNOWN;
}

/* Bytes that have only been copied are what their source or their target is declared to hold. */
static void heed_declarations(Recording *r, Node *node, Root *target, char *at) {
  if (node->kind != INPUT || node->holds != UNKNOWN || node->root) return;
  int holds = declared_at(&r->roots[node->read_through], node->cell);
  if (holds == UNKNOWN) holds = declared_at(target, at);
  Id lower = id_at(r, at - 4);
  int is_half_taken = holds == DOUBLE && is_node(r, lower) && node_of(r, lower)->holds != UNKNOWN;
  if (!is_half_taken) node->holds = holds;
}

/* The value whose id starts at this byte, or else just the byte. Nothing need be aligned. */
static Output value_at(Recording *r, Root *root, char *at, int holds) {
  Id id = holds == INTEGER || !existing_page(r, at)->labels[offset_of(at)] ? NONE : id_at(r, at);
  if (id == CONSTANT) return (Output){at, .size = 4, .holds = holds};
  if (is_constant(id)) return (Output){at, .size = 1, .holds = holds};
  if (!is_node(r, id)) return (Output){at, .size = 4, .holds = BYTES, .id = TORN};
  Node *node = node_of(r, id);
  heed_declarations(r, node, root, at);
  if (node->kind == INPUT && node->root) holds = POINTER;
  else if (node->holds != UNKNOWN) holds = node->holds;
  else if (is_float(holds)) holds = BYTES;
  if (holds == FLOAT || holds == BYTES) return (Output){at, .size = 4, .holds = holds, .id = id};
  return (Output){at - 4, .size = holds == LONG_DOUBLE ? 10 : 8, .holds = holds, .id = id};
}

/* Bytes without an id join into runs. A double or a pointer takes back its lower half, which came before its id. */
static void add_output(Recording *r, size_t first, Output output) {
  for (; r->output_count > first; r->output_count--) {
    Output *last = &r->outputs[r->output_count - 1];
    if (last->cell >= output.cell) continue;
    if (last->cell + last->size > output.cell) last->size = output.cell - last->cell;
    if (is_pointer(last->holds) && last->size == sizeof(char *)) break;
    if (last->id || output.id || last->holds != output.holds || last->cell + last->size != output.cell) break;
    last->size += output.size;
    return;
  }
  APPEND(r->outputs, r->output_count, r->output_room, output);
}

/* Of the roots that have touched a byte, one lists it. */
static int is_listed_by(Recording *r, char *at, uint32_t number) {
  uint32_t claimant = claimant_of(r, at);
  if (claimant == DOUBTFUL) shadow_at(r, at, 0);
  Root *other = &r->roots[claimant];
  return is_active(&r->roots[number]) && (claimant == number || at < other->start || at >= other->stop);
}

static void list_outputs(Recording *r, uint32_t number) {
  Root *root = &r->roots[number];
  size_t first = r->output_count;
  for (char *at = root->start, *next; at < root->stop; at = next) {
    Page *page = existing_page(r, at);
    int state = page ? page->states[offset_of(at)] : 0;
    next = page ? at + 1 : at - offset_of(at) + PAGE;
    if (!(state & HOLDS) || (state & OWN && root->origin != NEW)) continue;
    Output output = value_at(r, root, at, state & HOLDS);
    next = output.cell + output.size;
    if (root->origin != NEW && !is_listed_by(r, at, number)) continue;
    output.shadow = root->shadow + (output.cell - root->base);
    add_output(r, first, output);
  }
}

static char *shadow_of_block(Recording *r, uint32_t number) {
  Root *root = &r->roots[number];
  if (root->shadow || root->is_freed) return root->is_freed ? root->base : root->shadow;
  if (!root->call.function)
    stop(r, "this leaves new memory behind an active argument, and a recorded derivative cannot call its allocator; "
            "give outputs their final sizes before the call");
  root->shadow = memset(checked(repeat(root->call)), 0, root->stop - root->start);
  list_outputs(r, number);
  return root->shadow;
}

/* Whether this is in a block of the call's own, or the call has stored a computed float here. */
static int holds_results(Recording *r, char *pointer) {
  Page *page = existing_page(r, pointer);
  int state = page ? page->states[offset_of(pointer)] : 0;
  if (state & OWN || !is_float(state & HOLDS)) return state & ON_HEAP;
  return is_node(r, id_at(r, (state & HOLDS) == FLOAT ? pointer : pointer + 4));
}

/* For a pointer that outlives the call. A constant one is its own shadow, unless the caller has left it out. */
static char *shadow_of_pointer(Recording *r, Id id, char *pointer) {
  Node *node = is_node(r, id) ? node_of(r, id) : 0;
  char *shadow = pointer;
  if (node && node->kind == INPUT) {
    Root *root = &r->roots[node->root];
    char *holder = node->cell ? shadow_at(r, node->cell, node->read_through) : 0;
    char *base = root->origin == NEW ? shadow_of_block(r, node->root) : root->shadow ? root->shadow : pointer_in(node);
    if (holder) memcpy(&base, holder - 4, sizeof base);
    shadow = base ? base + (pointer - pointer_in(node)) : 0;
  } else if (node) require_followed(r, id);
  if (shadow == pointer && holds_results(r, pointer))
    stop(r, "this hands back a pointer to memory that has no shadow, such as a static buffer; write the results to an "
            "enzyme_dup argument, or to new memory");
  return shadow;
}

/* Pointers and unknown bytes take their shadows along. Those are fetched before any shadow is written. */
static char *fetched_for(Recording *r, Output output) {
  char *fetched = 0;
  Node *node = output.id ? node_of(r, output.id) : 0;
  if (is_pointer(output.holds) && output.size == sizeof fetched) {
    memcpy(&fetched, output.cell, sizeof fetched);
    return shadow_of_pointer(r, output.id, fetched);
  }
  if (!node || node->kind != INPUT || output.holds != BYTES) return 0;
  char *source = shadow_at(r, node->cell, node->read_through);
  if (source) memcpy(&fetched, source, 4);
  return fetched;
}

/* The list grows, and so may move, as new blocks are reached. */
static void fetch_from(Recording *r, size_t first) {
  for (size_t at = first; at < r->output_count; at++) {
    char *fetched = fetched_for(r, r->outputs[at]);
    r->outputs[at].fetched = fetched;
  }
}

void set_shadow(Recording *r, Id argument, char *shadow) {
  Root *root = &r->roots[node_of(r, argument)->root];
  root->shadow = shadow ? shadow : root->base;
}

void link(Recording *r) {
  for (size_t at = 0; at < r->page_room; at++)
    if (r->pages[at]) memset(r->pages[at]->roots, 0, sizeof r->pages[at]->roots);
  for (Root *root = r->roots + r->root_count - 1; root > r->roots; root--) {
    if (root->origin != ARGUMENT) root->shadow = 0;
    root->has_claimed = 0;
    if (root->input) r->roots[node_of(r, root->input)->read_through].needs_shadow |= root->needs_shadow;
  }
  find_shadows(r, 0), find_shadows(r, 1);
  if (r->has_lost) find_culprits(r);
  r->output_count = 0;
  for (uint32_t number = 1; number < r->root_count; number++)
    if (r->roots[number].has_claimed) list_outputs(r, number);
  fetch_from(r, 0);
  free(r->derivatives);
  r->derivatives = checked(calloc(r->node_count, sizeof *r->derivatives));
}

void require_constant(Recording *r, char *global, size_t size) {
  for (char *at = global; at < global + size; at += 4)
    if (claimant_of(r, at))
      stop(r, "an active argument is a global that a function with no body may use; give that function a body, or "
              "mark it inactive");
}

char *returned_shadow(Recording *r, Id id, char *pointer) {
  size_t first = r->output_count;
  char *shadow = shadow_of_pointer(r, id, pointer);
  return fetch_from(r, first), shadow;
}

void mirror(Recording *r) {
  for (Output *each = r->outputs; each < r->outputs + r->output_count; each++)
    if (!may_be_float(each->holds)) memcpy(each->shadow, each->id ? (char *)&each->fetched : each->cell, each->size);
}

void free_shadows(Recording *r) {
  for (Root *root = r->roots; root < r->roots + r->root_count; root++)
    if (root->is_freed && is_active(root) && !root->has_borrowed) {
      Call call = root->call;
      call.arguments[root->freed_position] += root->shadow - root->base;
      repeat(call);
    }
}
