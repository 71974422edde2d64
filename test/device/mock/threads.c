/* Blocks run one after another, in a shuffled order. In a block, each thread runs until it ends or must wait for
   others, and their order is shuffled anew each time. As from sm_70 on, nobody waits for a thread that has ended. */

#include "mock.h"

enum { WARP = 32, DEEPEST = 8, SPECIALS = 14, LANE = 12 };

typedef struct { const Function *function; const Instruction *next; uint64_t *registers; size_t locals; } Frame;

typedef struct {
  enum { RUNS, AT_BARRIER, AT_SHUFFLE, HAS_ENDED } state;
  Actor actor;
  uint64_t specials[SPECIALS], offered;
  Frame frames[DEEPEST], *frame;
  uint8_t *locals;
  bool carry;
} Thread;

static uint64_t value_of(const Thread *thread, Scalar scalar) {
  if (scalar.kind == REGISTER) return thread->frame->registers[scalar.value];
  if (scalar.kind == IN_FRAME) return LOCAL + thread->frame->locals + scalar.value;
  return scalar.kind == SPECIAL ? thread->specials[scalar.value] : scalar.value;
}

static uint64_t get(const Thread *thread, const Operand *operand) {
  return operand->count ? value_of(thread, operand->parts[0]) + operand->offset : 0;
}

static void set(Thread *thread, Scalar scalar, uint64_t value) {
  if (scalar.kind == REGISTER) thread->frame->registers[scalar.value] = value;
}

static uint8_t *in_frame(const Thread *thread, Scalar scalar) {
  return thread->locals + value_of(thread, scalar) - LOCAL;
}

static uint8_t *locate(Thread *thread, const Instruction *op, uint64_t address, Access access) {
  size_t size = op->type.bits / 8;
  bool is_local = address >= LOCAL && address < GLOBAL, is_shared = address < LOCAL;
  if (address % size) fault("line %d of the PTX makes a misaligned access", op->line);
  if ((HAS(op, global) && (is_local || is_shared)) || (HAS(op, shared) && !is_shared) || (HAS(op, local) && !is_local))
    fault("line %d of the PTX uses the address %#lx in the wrong state space", op->line, address);
  if (!is_local) return touch(address, size, HAS(op, volatile) ? UNCHECKED : access, thread->actor);
  if (address - LOCAL + size > thread->frame->locals + thread->frame->function->frame_bytes)
    fault("line %d of the PTX reaches beyond its thread's stack", op->line);
  return thread->locals + (address - LOCAL);
}

static void access_memory(Thread *thread, const Instruction *op) {
  size_t size = op->type.bits / 8;
  bool has_result = op->opcode == op_ld || op->opcode == op_atom;
  const Operand *where = &op->operands[has_result], *cells = &op->operands[op->opcode == op_st];
  uint64_t address = get(thread, where);
  Access access = op->opcode == op_ld ? READS : op->opcode == op_st ? WRITES : HAS(op, cas) ? SWAPS : UPDATES;
  if (address % (size * cells->count)) fault("line %d of the PTX makes a misaligned access", op->line);
  for (int part = 0; part < cells->count; part++) {
    uint8_t *cell = locate(thread, op, address + part * size, access);
    uint64_t old = 0, new = 0;
    memcpy(&old, cell, size);
    if (access == WRITES) new = value_of(thread, cells->parts[part]);
    else if (access != READS) new = combine_atomically(op, old, get(thread, where + 1), get(thread, where + 2));
    if (access != READS) memcpy(cell, &new, size);
    if (has_result) set(thread, cells->parts[part], extended(old, op->type));
  }
}

/* It also packs and unpacks: `mov.b64 {low, high}, whole`. */
static void move(Thread *thread, const Instruction *op) {
  const Operand *to = &op->operands[0], *from = &op->operands[1];
  uint64_t whole = from->offset;
  for (int part = 0, bits = op->type.bits / from->count; part < from->count; part++)
    whole += extended(value_of(thread, from->parts[part]), (Type){'u', bits}) << part * bits;
  for (int part = 0, bits = op->type.bits / to->count; part < to->count; part++)
    set(thread, to->parts[part], extended(whole >> part * bits, (Type){'u', bits}));
}

static void enter(Thread *thread, Frame *frame, const Function *function, size_t locals) {
  if (frame == thread->frames + DEEPEST) fault("calls in a kernel are too deep for the mock");
  *frame = (Frame){function, function->code, calloc(function->registers + 1, sizeof(uint64_t)), locals};
  thread->locals = realloc(thread->locals, locals + function->frame_bytes + 1);
  memset(thread->locals + locals, 0xff, function->frame_bytes);
}

static void call(Thread *thread, const Instruction *op) {
  const Operand *arguments = &op->operands[1];
  if (!op->callee) {
    uint64_t argument = *(uint64_t *)in_frame(thread, arguments->parts[0]);
    if (op->operands[0].count) *(uint64_t *)in_frame(thread, op->operands[0].parts[0]) = allocate(argument);
    else if (argument && !release(argument)) fault("a kernel frees what it did not allocate");
    return;
  }
  size_t locals = (thread->frame->locals + thread->frame->function->frame_bytes + 15) / 16 * 16;
  enter(thread, thread->frame + 1, op->callee, locals);
  for (int each = 0; each < arguments->count; each++) {
    Scalar parameter = op->callee->parameters[each];
    memcpy(thread->locals + locals + parameter.value, in_frame(thread, arguments->parts[each]), parameter.size);
  }
  thread->frame++;
}

static void leave(Thread *thread) {
  Scalar result = thread->frame->function->result;
  uint8_t *returned = result.size ? in_frame(thread, result) : nullptr;
  free(thread->frame--->registers);
  if (returned) memcpy(in_frame(thread, thread->frame->next[-1].operands[0].parts[0]), returned, result.size);
}

static void run(Thread *thread) {
  while (thread->state == RUNS) {
    const Instruction *op = thread->frame->next++;
    if (op->guard.kind != NOTHING && (value_of(thread, op->guard) & 1) == op->is_guard_negated) continue;
    switch (op->opcode) {
    case op_mov: case op_cvta: move(thread, op); break;
    case op_ld: case op_st: case op_atom: case op_red: access_memory(thread, op); break;
    case op_bra: thread->frame->next = thread->frame->function->code + op->target; break;
    case op_call: call(thread, op); break;
    case op_ret: if (thread->frame > thread->frames) leave(thread); else thread->state = HAS_ENDED; break;
    case op_exit: thread->state = HAS_ENDED; break;
    case op_trap: fault("line %d of the PTX traps", op->line);
    case op_isspacep: {
      uint64_t address = get(thread, op->operands + 1);
      if (!HAS(op, local)) fault("line %d of the PTX asks for a state space that the mock cannot tell", op->line);
      set(thread, op->operands[0].parts[0], address >= LOCAL && address < GLOBAL);
      break;
    }
    case op_fence: case op_membar: break;
    case op_bar: case op_barrier:
      if (HAS(op, warp)) fault("line %d of the PTX has a barrier of a warp, which the mock cannot run", op->line);
      thread->state = AT_BARRIER, thread->offered = HAS(op, popc) && get(thread, op->operands + 2) & 1;
      break;
    case op_shfl: thread->state = AT_SHUFFLE, thread->offered = get(thread, &op->operands[1]); break;
    default: {
      const Operand *from = op->operands + 1;
      uint64_t values[] = {get(thread, from), get(thread, from + 1), get(thread, from + 2), get(thread, from + 3)};
      set(thread, op->operands[0].parts[0], compute(op, values, &thread->carry));
    }
    }
  }
}

/* Finish the shuffle of one lane, if all the lanes that it names have arrived. Returns whether they have. */
static bool exchange(Thread *warp, int lanes, int lane) {
  Thread *thread = warp + lane;
  const Operand *operands = thread->frame->next[-1].operands;
  uint32_t distance = get(thread, operands + 2) & 31, limits = get(thread, operands + 3),
           mask = get(thread, operands + 4);
  if (!(mask >> lane & 1))
    fault("line %d of the PTX shuffles in a lane outside its mask", thread->frame->next[-1].line);
  for (int other = 0; other < lanes; other++)
    if (mask >> other & 1 && warp[other].state != AT_SHUFFLE && warp[other].state != HAS_ENDED) return false;
  const Instruction *op = thread->frame->next - 1;
  int segment = limits >> 8 & 31, last = (lane & segment) | (limits & 31 & ~segment);
  int source = HAS(op, up) ? lane - (int)distance : HAS(op, down) ? lane + (int)distance
             : HAS(op, bfly) ? lane ^ (int)distance : (lane & segment) | ((int)distance & ~segment);
  bool is_valid = HAS(op, up) ? source >= last : source <= last;
  if (!is_valid) source = lane;
  bool is_defined = source < lanes && mask >> source & 1 && warp[source].state == AT_SHUFFLE;
  set(thread, operands->parts[0], is_defined ? warp[source].offered : UINT32_MAX);
  if (operands->count > 1) set(thread, operands->parts[1], is_valid);
  return true;
}

/* Let those go on who can. Returns whether any thread has yet to end. */
static bool wake(Thread *threads, int count) {
  bool has_shuffled = false, is_waiting = false;
  for (int first = 0; first < count; first += WARP) {
    int lanes = count - first < WARP ? count - first : WARP;
    bool is_done[WARP] = {};
    for (int lane = 0; lane < lanes; lane++)
      is_done[lane] = threads[first + lane].state == AT_SHUFFLE && exchange(threads + first, lanes, lane);
    for (int lane = 0; lane < lanes; lane++)
      if (is_done[lane]) threads[first + lane].state = RUNS, has_shuffled = true;
  }
  if (has_shuffled) return true;
  const Instruction *barrier = nullptr;
  int votes = 0;
  for (int each = 0; each < count; each++) votes += threads[each].state == AT_BARRIER && threads[each].offered;
  for (Thread *thread = threads; thread < threads + count; thread++) {
    if (thread->state == HAS_ENDED) continue;
    if (thread->state == AT_SHUFFLE || (barrier && barrier != thread->frame->next))
      fault("threads of one block wait at different places, one of them at line %d", thread->frame->next[-1].line);
    barrier = thread->frame->next, is_waiting = true;
    if (HAS(barrier - 1, popc)) set(thread, barrier[-1].operands->parts[0], votes);
    thread->state = RUNS, thread->actor.phase++;
  }
  return is_waiting;
}

static unsigned *shuffled(unsigned count) {
  static unsigned seed;
  unsigned *order = malloc(count * sizeof(unsigned));
  for (unsigned each = 0; each < count; each++) {
    unsigned other = rand_r(&seed) % (each + 1);
    order[each] = order[other], order[other] = each;
  }
  return order;
}

static void set_position(uint64_t *specials, unsigned number, const unsigned sizes[3]) {
  for (int axis = 0; axis < 3; number /= sizes[axis++])
    specials[axis] = number % sizes[axis], specials[3 + axis] = sizes[axis];
}

void run_kernel(const Function *kernel, const unsigned grid[3], const unsigned block[3], unsigned dynamic,
                void **parameters) {
  static uint32_t launch;
  unsigned blocks = grid[0] * grid[1] * grid[2], count = block[0] * block[1] * block[2],
           *block_order = shuffled(blocks);
  launch++;
  for (unsigned *number = block_order; number < block_order + blocks; number++) {
    begin_block(kernel->shared_bytes, dynamic);
    Thread *threads = calloc(count, sizeof(Thread));
    for (unsigned each = 0; each < count; each++) {
      Thread *thread = threads + each;
      thread->actor = (Actor){launch, *number, 0, each};
      set_position(thread->specials, each, block), set_position(thread->specials + 6, *number, grid);
      thread->specials[LANE] = each % WARP, thread->specials[LANE + 1] = WARP;
      enter(thread, thread->frame = thread->frames, kernel, 0);
      for (int at = 0; at < kernel->parameter_count; at++)
        memcpy(in_frame(thread, kernel->parameters[at]), parameters[at], kernel->parameters[at].size);
    }
    do {
      unsigned *order = shuffled(count);
      for (unsigned each = 0; each < count; each++) run(threads + order[each]);
      free(order);
    } while (wake(threads, count));
    for (Thread *thread = threads; thread < threads + count; free(thread++->locals))
      for (Frame *frame = thread->frames; frame <= thread->frame; frame++) free(frame->registers);
    free(threads);
  }
  free(block_order);
}
