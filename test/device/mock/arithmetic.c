/* The instructions that compute one value from others, as the PTX manual defines them. Approximate ones are exact. */

#include <fenv.h>
#include <float.h>
#include <math.h>

#include "mock.h"

#pragma STDC FENV_ACCESS ON

typedef union { uint64_t bits; double f64; float f32; _Float16 f16; } Bits;

static double flushed(const Instruction *op, double x, Type type) {
  return HAS(op, ftz) && type.bits == 32 && fabs(x) < FLT_MIN ? copysign(0, x) : x;
}

static double real_of(const Instruction *op, uint64_t bits, Type type) {
  Bits value = {bits};
  return flushed(op, type.bits == 64 ? value.f64 : type.bits == 32 ? value.f32 : value.f16, type);
}

static uint64_t bits_of(const Instruction *op, long double x) {
  Bits value = {};
  if (HAS(op, sat)) x = fmin(fmax(x, 0), 1);
  if (op->type.bits == 64) value.f64 = x;
  else if (op->type.bits == 32) value.f32 = flushed(op, (float)x, op->type);
  else value.f16 = (double)x;
  return value.bits;
}

static double extreme(double a, double b, bool is_greatest) {
  if (a == b) return !signbit(a) == is_greatest ? a : b;
  return is_greatest ? fmax(a, b) : fmin(a, b);
}

static double on_reals(const Instruction *op, double a, double b, double c) {
  switch (op->opcode) {
  case op_add: return a + b;
  case op_sub: return a - b;
  case op_mul: return a * b;
  case op_div: return a / b;
  case op_fma: case op_mad: return op->type.bits == 32 ? fmaf(a, b, c) : fma(a, b, c);
  case op_neg: return -a;
  case op_abs: return fabs(a);
  case op_min: case op_max: return extreme(a, b, op->opcode == op_max);
  case op_copysign: return copysign(b, a);
  case op_sqrt: return sqrt(a);
  case op_rsqrt: return 1 / sqrt(a);
  case op_rcp: return 1 / a;
  case op_ex2: return exp2(a);
  case op_lg2: return log2(a);
  case op_sin: return sin(a);
  case op_cos: return cos(a);
  case op_tanh: return tanh(a);
  default: fault("line %d of the PTX: the mock cannot do this to floats", op->line);
  }
}

static uint64_t permuted(uint64_t bytes, uint64_t choices) {
  uint64_t result = 0;
  for (int position = 0; position < 4; position++, choices >>= 4) {
    uint8_t byte = bytes >> 8 * (choices & 7);
    result |= (uint64_t)(choices & 8 ? (uint8_t)((int8_t)byte >> 7) : byte) << 8 * position;
  }
  return result;
}

static uint64_t with_carry(const Instruction *op, uint64_t a, uint64_t b, bool subtracts, bool *carry) {
  Type plain = {'u', op->type.bits * (HAS(op, wide) ? 2 : 1)};
  bool in = *carry && (op->opcode == op_addc || op->opcode == op_subc || op->opcode == op_madc);
  __int128 left = extended(a, plain), right = (__int128)extended(b, plain) + in;
  __int128 total = subtracts ? left - right : left + right;
  if (HAS(op, cc)) *carry = total >> plain.bits != 0;
  return total;
}

static uint64_t on_integers(const Instruction *op, const uint64_t *x, bool *carry) {
  int bits = op->type.bits;
  bool is_signed = op->type.kind == 's';
  __int128 a = extended(x[0], op->type), b = extended(x[1], op->type);
  if (is_signed) a = (int64_t)a, b = (int64_t)b;
  uint64_t product = (unsigned __int128)a * b >> (HAS(op, hi) ? bits : 0), pair = x[1] << 32 | (uint32_t)x[0];
  uint32_t shift = x[1], funnel = HAS(op, wrap) ? x[2] & 31 : (uint32_t)x[2] < 32 ? x[2] : 32;
  switch (op->opcode) {
  case op_add: case op_addc: return with_carry(op, a, b, false, carry);
  case op_sub: case op_subc: return with_carry(op, a, b, true, carry);
  case op_mul: return product;
  case op_mad: case op_madc: return with_carry(op, product, x[2], false, carry);
  case op_div: return b ? a / b : -1;
  case op_rem: return b ? a % b : -1;
  case op_neg: return -a;
  case op_abs: return a < 0 ? -a : a;
  case op_min: return a < b ? a : b;
  case op_max: return a > b ? a : b;
  case op_and: return a & b;
  case op_or: return a | b;
  case op_xor: return a ^ b;
  case op_not: return extended(~a, op->type);
  case op_shl: return shift < 64 ? x[0] << shift : 0;
  case op_shr: return a >> (shift < 64 ? shift : 64);
  case op_shf: return HAS(op, l) ? pair << funnel >> 32 : pair >> funnel;
  case op_bfe: return x[2] & 255 ? extended(a >> (x[1] & 255), (Type){op->type.kind, x[2] & 255}) : 0;
  case op_bfi: {
    uint64_t field = (((unsigned __int128)1 << (x[3] & 255)) - 1) << (x[2] & 255);
    return (x[1] & ~field) | (x[0] << (x[2] & 255) & field);
  }
  case op_prmt: return permuted(pair, x[2]);
  case op_clz: return a ? __builtin_clzl(a) - (64 - bits) : bits;
  case op_popc: return __builtin_popcountl(a);
  default: fault("line %d of the PTX: the mock cannot do this to integers", op->line);
  }
}

/* A long double holds every integer and float exactly. */
static long double exactly(const Instruction *op, uint64_t bits, Type type) {
  if (type.kind == 'f') return real_of(op, bits, type);
  return type.kind == 's' ? (long double)(int64_t)extended(bits, type) : (long double)extended(bits, type);
}

static bool holds(const Instruction *op, long double a, long double b) {
  bool is_unordered = isnan(a) || isnan(b);
  if (HAS(op, nan) || HAS(op, num)) return is_unordered == HAS(op, nan);
  if (is_unordered) return HAS(op, equ) || HAS(op, neu) || HAS(op, ltu) || HAS(op, leu) || HAS(op, gtu) || HAS(op, geu);
  if (a == b) return HAS(op, eq) || HAS(op, equ) || HAS(op, le) || HAS(op, leu) || HAS(op, ge) || HAS(op, geu);
  if (HAS(op, ne) || HAS(op, neu)) return true;
  if (a < b) return HAS(op, lt) || HAS(op, ltu) || HAS(op, le) || HAS(op, leu) || HAS(op, lo);
  return HAS(op, gt) || HAS(op, gtu) || HAS(op, ge) || HAS(op, geu) || HAS(op, hi);
}

static uint64_t converted(const Instruction *op, uint64_t bits) {
  if (op->type.kind != 'f' && op->source.kind != 'f' && !HAS(op, sat))
    return extended(extended(bits, op->source), op->type);
  long double x = exactly(op, bits, op->source);
  x = HAS(op, rni) ? rintl(x) : HAS(op, rzi) ? truncl(x) : HAS(op, rmi) ? floorl(x) : HAS(op, rpi) ? ceill(x) : x;
  if (op->type.kind == 'f') return bits_of(op, x);
  long double end = ldexpl(1, op->type.bits - (op->type.kind == 's')), start = op->type.kind == 's' ? -end : 0;
  return isnan(x) ? 0 : (uint64_t)(__int128)fminl(fmaxl(x, start), end - 1);
}

uint64_t compute(const Instruction *op, const uint64_t *x, bool *carry) {
  Type type = op->type;
  if (op->opcode == op_selp) return x[2] & 1 ? x[0] : x[1];
  if (op->opcode == op_setp) return holds(op, exactly(op, x[0], type), exactly(op, x[1], type));
  if (op->opcode == op_testp)
    return HAS(op, finite) ? !!isfinite(real_of(op, x[0], type)) : !!isinf(real_of(op, x[0], type));
  if (op->opcode != op_cvt && type.kind != 'f') return on_integers(op, x, carry);
  int rounding = HAS(op, rz) ? FE_TOWARDZERO : HAS(op, rm) ? FE_DOWNWARD : HAS(op, rp) ? FE_UPWARD : FE_TONEAREST;
  if (rounding != FE_TONEAREST) fesetround(rounding);
  uint64_t result = op->opcode == op_cvt
      ? converted(op, x[0])
      : bits_of(op, on_reals(op, real_of(op, x[0], type), real_of(op, x[1], type), real_of(op, x[2], type)));
  if (rounding != FE_TONEAREST) fesetround(FE_TONEAREST);
  return result;
}

uint64_t combine_atomically(const Instruction *op, uint64_t old, uint64_t operand, uint64_t replacement) {
  if (HAS(op, exch)) return operand;
  if (HAS(op, cas)) return old == extended(operand, op->type) ? replacement : old;
  Opcode opcode = HAS(op, add) ? op_add : HAS(op, min) ? op_min : HAS(op, max) ? op_max : HAS(op, and) ? op_and
                : HAS(op, or) ? op_or : op_xor;
  Instruction plain = {.opcode = opcode, .type = op->type, .modifiers = 1ul << dot_ftz}; // As `atom.add.f32` does.
  return compute(&plain, (uint64_t[4]){old, operand}, &(bool){});
}
