/* What an instrumented function calls as it runs. `recording/instrument.py` puts the calls in. */

#include <sys/mman.h>

#include "recording.h"

Recording *begin(const char *place) EXPORT(begin);
void end(Recording *) EXPORT(end);
void suspend(Recording *, uint32_t ticket) EXPORT(suspend), resume(Recording *) EXPORT(resume);
void keep(Recording *, Id) EXPORT(keep);
Id kept(Recording *, size_t number) EXPORT(kept);
Id scalar(Recording *, long holds) EXPORT(scalar);
Id argument(Recording *, char *base, long element) EXPORT(argument);
void global_array(Recording *, char *base, size_t size) EXPORT(global_array);
Id as_float(Recording *, Id, long holds) EXPORT(as_float);
Id operation(Recording *, long holds, Id left, long, double by_left, Id right, long, double by_right) EXPORT(operation);
Label load(Recording *, char *at, Label pointer, size_t size, long holds) EXPORT(load);
void store(Recording *, char *at, Label pointer, size_t size, long holds, Label) EXPORT(store);
void copy(Recording *, char *to, Label target, size_t size, long holds, char *from, Label source) EXPORT(copy);
void fill(Recording *, char *at, Label pointer, size_t size, long holds) EXPORT(fill);
void allocate(Recording *, char *at, size_t size) EXPORT(allocate);
Label new_block(Recording *, char *at, size_t size, void *allocator, long, long, long) EXPORT(new_block);
long release(Recording *, Label pointer, long position, void *deallocator, long, long, long) EXPORT(release);
Label combine(Recording *, long how, long size, uint64_t, Label, uint64_t, Label, const char *message) EXPORT(combine);

void defer(void *, void (*)(void *)) __asm__("enzyme.defer"), undefer(size_t) __asm__("enzyme.undefer");

/* Nodes. */

/* Fresh pages cost more than filling them, so we ask for huge ones. */
void *grown(void *items, size_t size) {
  items = checked(realloc(items, size));
  if (size > 4 << 20) madvise((char *)items - offset_of(items), size + offset_of(items), MADV_HUGEPAGE);
  return items;
}

static inline Id add(Recording *r, Node node) {
  for (; !is_whole(CONSTANT + r->node_count); APPEND(r->nodes, r->node_count, r->node_room, (Node){UNUSED}))
    if (r->node_count > 0xfd000000u) fail("error: this derivative has too many operations to record");
  APPEND(r->nodes, r->node_count, r->node_room, node);
  return CONSTANT + r->node_count - 1;
}

static uint32_t add_root(Recording *r, Root root) {
  APPEND(r->roots, r->root_count, r->root_room, root);
  return r->root_count - 1;
}

static Id lost(Recording *r, Id one, Id other, const char *message) {
  one = is_constant(one) ? NONE : is_node(r, one) ? one : TORN;
  other = is_constant(other) || other == one ? NONE : is_node(r, other) ? other : TORN;
  if (!one) one = other, other = NONE;
  r->has_lost |= one != NONE;
  if (!one || (!other && node_of(r, one)->kind == LOST)) return one;
  return add(r, (Node){LOST, UNKNOWN, {one, other}, .message = message});
}

/* The first use of some bytes as a float tells what they were all along. */
static inline Id typed(Recording *r, Id id, int holds) {
  if (is_constant(id)) return NONE;
  if (!is_node(r, id)) return lost(r, id, NONE, 0);
  for (Node *node = node_of(r, id); node->holds == UNKNOWN && node->kind != LOST;) {
    node->holds = holds;
    if (node->kind == INPUT) r->roots[node->read_through].needs_shadow = 1;
    else node = node_of(r, node->operands[0]); /* Its sign was changed. */
  }
  return node_of(r, id)->holds == holds ? id : lost(r, id, NONE, 0);
}

Id as_float(Recording *r, Id id, long holds) { return typed(r, id, holds); }

Id operation(Recording *r, long holds, Id left, long left_holds, double by_left, Id right, long right_holds,
             double by_right) {
  left = by_left == 0 ? NONE : typed(r, left, left_holds);
  right = by_right == 0 ? NONE : typed(r, right, right_holds);
  if (!left) left = right, left_holds = right_holds, by_left = by_right, right = NONE;
  if (!left || (!right && by_left == 1 && left_holds == holds)) return left;
  return add(r, (Node){OPERATION, holds, {left, right}, .partials = {by_left, by_right}});
}

/* The start and the end. */

static void discard(void *recording) {
  Recording *r = recording;
  for (size_t at = 0; at < r->page_room; at++) free(r->pages[at]);
  for (Root *root = r->roots; root < r->roots + r->root_count; root++)
    if (root->is_freed && root->origin != NEW) repeat(root->call);
  free(r->pages), free(r->nodes), free(r->roots), free(r->kept), free(r->foreseen);
  free(r->outputs), free(r->derivatives), free(r->culprits), free(r);
}

Recording *begin(const char *place) {
  Recording *r = checked(calloc(1, sizeof *r));
  r->pages = checked(calloc(r->page_room = 16, sizeof *r->pages)), r->place = place;
  add(r, (Node){UNUSED}), add(r, (Node){LOST}), add_root(r, (Root){0});
  defer(r, discard); /* In case of an exception. */
  return r;
}

void end(Recording *r) { undefer(1), discard(r); }

/* Between the halves of split mode, the recording is the caller's. */
void suspend(Recording *r, uint32_t ticket) { undefer(1), r->ticket = ticket; }
void resume(Recording *r) { defer(r, discard), r->ticket = 0; }
void keep(Recording *r, Id id) { APPEND(r->kept, r->kept_count, r->kept_room, id); }
Id kept(Recording *r, size_t number) { return r->kept[number]; }

Id scalar(Recording *r, long holds) { return add(r, (Node){INPUT, holds}); }

static Id add_pointer(Recording *r, Root root) {
  Node node = {INPUT, root.is_array ? ARRAY : POINTER, .root = add_root(r, root)};
  memcpy(node.operands, &root.base, sizeof root.base);
  return add(r, node);
}

Id argument(Recording *r, char *base, long element) {
  return add_pointer(r, (Root){base, .origin = ARGUMENT, .is_array = element != UNKNOWN, .element = element});
}

void global_array(Recording *r, char *base, size_t size) {
  add_root(r, (Root){base, 0, base, base + size, .is_array = 1, .needs_shadow = 1});
}

/* Memory. */

static __attribute__((noinline)) Page *find_page(Recording *r, char *at) {
  if (2 * r->page_count >= r->page_room) {
    Page **old = r->pages;
    r->pages = checked(calloc(r->page_room *= 4, sizeof *old));
    for (size_t each = 0; each < r->page_room / 4; each++)
      if (old[each]) *entry_of(r, old[each]->start) = old[each];
    free(old);
  }
  Page **entry = entry_of(r, at);
  if (!*entry) *entry = checked(calloc(1, sizeof **entry)), (*entry)->start = at - offset_of(at), r->page_count++;
  return r->latest = *entry;
}

static inline Page *page_of(Recording *r, char *at) {
  return r->latest && r->latest->start == at - offset_of(at) ? r->latest : find_page(r, at);
}

/* Note an access through a pointer. Gives the id of the pointer, which is LOST if it is no pointer that we know. */
static inline Id touch(Recording *r, char *at, Label pointer, size_t size, int holds) {
  Id id = pointer >> 32;
  if (is_constant(id)) return id ? CONSTANT : NONE;
  Node *node = is_node(r, id) ? node_of(r, id) : 0;
  if (!node || node->kind != INPUT || is_float(node->holds)) return lost(r, id, NONE, 0);
  if (!node->root) node->root = add_root(r, (Root){pointer_in(node), .input = id, .is_array = node->holds == ARRAY});
  Root *root = &r->roots[node->root];
  if (root->origin == NEW) return id;
  if (!root->start || at < root->start) root->start = at;
  if (at + size > root->stop) root->stop = at + size;
  root->needs_shadow |= may_be_float(holds);
  return id;
}

/* The id of four bytes that the call has not written, as seen through a pointer with this id. */
static Id input(Recording *r, char *cell, Id pointer, int holds) {
  if (pointer == CONSTANT || (pointer && node_of(r, pointer)->kind == LOST)) return pointer;
  uint32_t root = pointer ? node_of(r, pointer)->root : 0;
  Id *known = &page_of(r, cell)->inputs[offset_of(cell) / 4];
  if (!*known || node_of(r, *known)->cell != cell || node_of(r, *known)->read_through != root) {
    Node node = {INPUT, .cell = cell, .read_through = root};
    /* It may turn out to be the upper half of a pointer, and be overwritten by then. */
    if (is_pointer(holds) || (holds == BYTES && (uintptr_t)cell % 8 == 4)) memcpy(node.operands, cell - 4, 8);
    *known = add(r, node);
  }
  if (is_pointer(holds) && node_of(r, *known)->holds == UNKNOWN) node_of(r, *known)->holds = holds;
  return is_float(holds) ? typed(r, *known, holds) : *known;
}

static inline Label load_from(Recording *r, char *at, Id pointer, size_t size, int holds) {
  Page *page = page_of(r, at);
  Label label = 0, states = 0;
  if (offset_of(at) <= PAGE - 8) {
    Label wanted = ~(Label)0 >> (64 - 8 * size);
    memcpy(&states, page->states + offset_of(at), 8), memcpy(&label, page->labels + offset_of(at), 8);
    if (!has_zero_byte(states & wanted, size)) return label & wanted;
    if (!(states & wanted) && holds != BYTES)
      return (Label)input(r, at + size - 4, pointer, holds) << 8 * (size - 4);
    label = 0;
  }
  for (size_t byte = 0; byte < size; byte++) {
    size_t within = size % 4 ? (uintptr_t)(at + byte) % 4 : byte % 4;
    page = page_of(r, at + byte);
    uint8_t piece = page->labels[offset_of(at + byte)];
    if (!page->states[offset_of(at + byte)] && (holds == BYTES || byte + 4 >= size))
      piece = input(r, at + byte - within, pointer, holds) >> 8 * within;
    label |= (Label)piece << 8 * byte;
  }
  return label;
}

Label load(Recording *r, char *at, Label pointer, size_t size, long holds) {
  return load_from(r, at, touch(r, at, pointer, size, holds), size, holds == INTEGER ? BYTES : holds);
}

static inline void put(Recording *r, char *at, size_t size, int holds, Label label) {
  Page *page = page_of(r, at);
  for (size_t byte = 0; byte < size; byte++, label >>= 8) {
    size_t offset = offset_of(at + byte);
    if (byte && !offset) page = page_of(r, at + byte);
    page->labels[offset] = label, page->states[offset] = (page->states[offset] & ~HOLDS) | holds;
  }
}

void store(Recording *r, char *at, Label pointer, size_t size, long holds, Label label) {
  touch(r, at, pointer, size, is_pointer(holds) && !is_constant(label >> 32) ? BYTES : holds);
  if (is_float(holds)) label = (Label)typed(r, label >> 8 * (size - 4), holds) << 8 * (size - 4);
  put(r, at, size, holds, label);
}

void fill(Recording *r, char *at, Label pointer, size_t size, long holds) {
  if (size) touch(r, at, pointer, size, holds), put(r, at, size, holds, 0);
}

/* As `memmove`, which the program is about to call. */
void copy(Recording *r, char *to, Label target, size_t size, long holds, char *from, Label source) {
  if (!size) return;
  Id pointer = touch(r, from, source, size, holds);
  touch(r, to, target, size, holds);
  for (size_t pieces = (size + 3) / 4, piece = 0; piece < pieces; piece++) {
    size_t offset = 4 * (to <= from ? piece : pieces - 1 - piece), length = size - offset < 4 ? size - offset : 4;
    int known = page_of(r, from + offset)->states[offset_of(from + offset)] & HOLDS;
    int is_telling = is_float(known) || is_pointer(known);
    put(r, to + offset, length, is_telling ? known : holds, load_from(r, from + offset, pointer, length, BYTES));
  }
}

static void reset(Recording *r, char *at, size_t size, int state) {
  for (size_t done = 0, length; done < size; done += length) {
    Page *page = page_of(r, at + done);
    size_t offset = offset_of(at + done);
    length = size - done < PAGE - offset ? size - done : PAGE - offset;
    memset(page->labels + offset, 0, length), memset(page->states + offset, state, length);
  }
}

void allocate(Recording *r, char *at, size_t size) { reset(r, at, size, OWN); }

Label new_block(Recording *r, char *at, size_t size, void *allocator, long first, long second, long third) {
  if (!at) return 0;
  reset(r, at, size, OWN | ON_HEAP);
  Root root = {at, 0, at, at + size, .origin = NEW, .call = {allocator, {first, second, third}}};
  return (Label)add_pointer(r, root) << 32;
}

/* Whether the block may be freed now. One of the caller's waits until the end, so that no other takes its address. */
long release(Recording *r, Label pointer, long position, void *deallocator, long first, long second, long third) {
  Call call = {deallocator, {first, second, third}};
  char *block = (char *)call.arguments[position];
  Id id = block ? touch(r, block, pointer, 0, BYTES) : NONE;
  if (is_constant(id) || node_of(r, id)->kind != INPUT) return 1;
  Root *root = &r->roots[node_of(r, id)->root];
  if (root->origin == NEW) /* A library may get the block next, and write to it unseen. */
    return reset(r, root->start, root->stop - root->start, OWN), root->is_freed = 1;
  if (!deallocator || root->is_freed) return 1;
  root->is_freed = 1, root->call = call, root->freed_position = position;
  return 0;
}

/* Arithmetic on integers that may be the bits of floats or of pointers. `recording/labels.py` has the same list. */

enum How { OTHER, AND, OR, XOR, ADD, SUBTRACT, SHIFT_LEFT, SHIFT_RIGHT };

static int points(Recording *r, Id id) {
  return is_node(r, id) && node_of(r, id)->kind == INPUT && (is_pointer(node_of(r, id)->holds) || node_of(r, id)->root);
}

/* What a mask leaves of the id of `bits`. Each byte is kept or dropped whole, except that the sign may change. */
static Id masked(Recording *r, int how, uint32_t bits, Id id, uint32_t mask, const char *message) {
  uint32_t result = how == AND ? bits & mask : how == OR ? bits | mask : bits ^ mask;
  uint32_t changes = how == AND ? ~mask : mask;
  if (!id || !changes) return id;
  if (changes == 1u << 31 && is_node(r, id))
    return result == bits ? id : add(r, (Node){OPERATION, node_of(r, id)->holds, {id}, .partials = {-1}});
  Id kept = id;
  for (uint32_t byte = 0xff; byte; byte <<= 8)
    if (how != XOR && (changes & byte) == byte) kept &= ~byte;
    else if (changes & byte && id & byte) {
      int keeps_only_exponent = how == AND && !(mask & 0xfffff) && is_whole(id);
      return points(r, id) ? id : keeps_only_exponent ? NONE : lost(r, id, NONE, message);
    }
  return kept;
}

static Id bitwise(Recording *r, int how, uint32_t left, Id of_left, uint32_t right, Id of_right, const char *message) {
  if (of_left == CONSTANT && of_right) of_left = NONE;
  if (of_right == CONSTANT && of_left) of_right = NONE;
  if (of_left == CONSTANT || of_right == CONSTANT) return CONSTANT;
  for (uint32_t byte = 0xff; byte; byte <<= 8)
    if (of_left & byte && of_right & byte) return lost(r, of_left, of_right, message);
  Id one = masked(r, how, left, of_left, right, message), other = masked(r, how, right, of_right, left, message);
  return (is_whole(one) && other) || (is_whole(other) && one) ? lost(r, one, other, message) : one | other;
}

Label combine(Recording *r, long how, long size, uint64_t left, Label of_left, uint64_t right, Label of_right,
              const char *message) {
  if (!of_left && !of_right) return 0;
  if ((how == SHIFT_LEFT || how == SHIFT_RIGHT) && right % 8 == 0 && right < 64)
    return how == SHIFT_LEFT ? of_left << right : of_left >> right;
  if (how == AND || how == OR || how == XOR) {
    Label upper = bitwise(r, how, left >> 32, of_left >> 32, right >> 32, of_right >> 32, message);
    Id lower = bitwise(r, how, left, of_left, right, of_right, message);
    return upper << 32 | (size < 4 && is_whole(lower) && lower != CONSTANT ? ~NONE : lower);
  }
  Id ids[] = {of_left, of_left >> 32, of_right, of_right >> 32};
  if (how == ADD || how == SUBTRACT) { /* An address that moves a little still belongs to its array. */
    int is_left = how == SUBTRACT || llabs((int64_t)left) >= llabs((int64_t)right);
    uint64_t address = is_left ? left : right, step = llabs((int64_t)(is_left ? right : left));
    Id id = ids[is_left ? 1 : 3];
    if ((id == CONSTANT || points(r, id)) && step < address / 2) return (Label)id << 32;
    for (int each = 0; each < 4; each++)
      if (points(r, ids[each])) ids[each] = NONE;
  }
  Label id = lost(r, lost(r, ids[0], ids[1], message), lost(r, ids[2], ids[3], message), message);
  return id && size < 4 ? ~(Label)0 : id << 32 | id;
}
