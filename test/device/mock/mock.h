/* A stand-in for NVIDIA's driver, libcuda.so.1, that interprets the PTX which it is given.

       driver.c     the driver's functions, with the prototypes of NVIDIA's header and the errors that it documents
       reader.c     parses PTX, and refuses whatever the interpreter does not know
       threads.c    runs blocks and threads in a shuffled order, with barriers, shuffles and calls
       arithmetic.c the other instructions
       memory.c     device memory, which the host cannot touch; it checks bounds, alignment and races

   It checks the kernels and the host code against the manuals of PTX and the driver. It says nothing of speed. */

#pragma once

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define OPCODES(X)                                                                                                     \
  X(mov) X(ld) X(st) X(atom) X(red) X(cvta) X(bra) X(call) X(ret) X(exit) X(trap) X(bar) X(barrier) X(shfl) X(fence)   \
  X(membar) X(cvt) X(setp) X(selp) X(testp) X(add) X(addc) X(sub) X(subc) X(mul) X(mad) X(madc) X(fma) X(div) X(rem)   \
  X(neg) X(abs) X(min) X(max) X(and) X(or) X(xor) X(not) X(shl) X(shr) X(shf) X(bfe) X(bfi) X(prmt) X(clz) X(popc)     \
  X(copysign) X(sqrt) X(rsqrt) X(rcp) X(ex2) X(lg2) X(sin) X(cos) X(tanh) X(isspacep)
#define MODIFIERS(X)                                                                                                   \
  X(global) X(shared) X(local) X(param) X(const) X(volatile) X(rz) X(rm) X(rp) X(rni) X(rzi) X(rmi) X(rpi) X(ftz)      \
  X(sat) X(lo) X(hi) X(wide) X(cc) X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(equ) X(neu) X(ltu) X(leu) X(gtu) X(geu)       \
  X(num) X(nan) X(add) X(min) X(max) X(and) X(or) X(xor) X(exch) X(cas) X(up) X(down) X(bfly) X(idx) X(l) X(r)         \
  X(wrap) X(clamp) X(finite) X(infinite) X(warp) X(red) X(popc)

#define AS_OPCODE(name) op_##name,
#define AS_MODIFIER(name) dot_##name,
typedef enum { OPCODES(AS_OPCODE) } Opcode;
enum { MODIFIERS(AS_MODIFIER) };
#define HAS(instruction, name) ((instruction)->modifiers >> dot_##name & 1)

typedef struct { char kind; int bits; } Type; // The kind is b, u, s, f or p.

typedef struct {
  enum { NOTHING, REGISTER, NUMBER, IN_FRAME, SPECIAL } kind; // IN_FRAME is the address of a local or a parameter.
  uint64_t value;
  int size; // Of what is in the frame.
} Scalar;

typedef struct {
  int count; // More than one for {a, b}, a|b and (a, b).
  Scalar *parts;
  int64_t offset;
} Operand;

typedef struct Function Function;

typedef struct {
  Opcode opcode;
  uint64_t modifiers;
  Type type, source; // Only `cvt` has both.
  Scalar guard;
  bool is_guard_negated;
  Operand operands[5];
  const char *label; // Of a branch, or the name of a callee.
  int target, line;
  Function *callee;
} Instruction;

struct Function {
  const char *name;
  Scalar parameters[1024], result;
  int parameter_count, registers, frame_bytes, shared_bytes, most_dynamic_bytes, most_threads, length;
  Instruction *code;
  Function *next;
};

typedef struct Symbol {
  const char *name;
  int count; // Of the registers that `%r<count>` declares.
  Scalar meaning;
  struct Symbol *outer;
} Symbol;

typedef struct { Function *functions; Symbol *globals; } Module;

/* Who makes an access. Its phase is the number of barriers that its block has passed. */
typedef struct { uint32_t launch, block; uint16_t phase, thread; } Actor;
typedef enum { READS, WRITES, UPDATES, SWAPS, UNCHECKED } Access;

enum : uint64_t { SHARED = 0x10000000, LOCAL = 0x20000000, GLOBAL = 0x30000000, DYNAMIC_SHARED = SHARED + (48 << 10) };

/* Ends the load or the launch that is running, with a message on stderr. */
[[noreturn, gnu::format(printf, 1, 2)]] void fault(const char *format, ...);

Module *read_module(const char *ptx);
void run_kernel(const Function *, const unsigned grid[3], const unsigned block[3], unsigned dynamic, void **parameters);
uint64_t compute(const Instruction *, const uint64_t *operands, bool *carry);
uint64_t combine_atomically(const Instruction *, uint64_t old, uint64_t operand, uint64_t replacement);

uint64_t allocate(size_t);
bool release(uint64_t address);
bool is_device_address(uint64_t);
uint8_t *bytes_at(uint64_t address, size_t size); // Null unless they lie in one allocation.
void begin_block(size_t fixed_bytes, size_t dynamic_bytes);
uint8_t *touch(uint64_t address, size_t size, Access, Actor);
extern size_t mock_bytes_in_use;

static inline uint64_t extended(uint64_t value, Type type) {
  int spare = 64 - type.bits;
  return type.kind == 's' ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}
