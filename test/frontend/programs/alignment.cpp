// Copies, locals and blocks on the heap have the alignment of their type.

#include <enzyme.h>

#include <cstdint>

#include "check.h"

struct alignas(256) Block { double cells[3]; };

static uintptr_t address_bits;

__attribute__((noinline)) static void look(const void *block) { address_bits |= (uintptr_t)block; }
void *__enzyme_inactivefn = (void *)look;

__attribute__((noinline)) static double second(Block block, double t) { return look(&block), block.cells[1] * t; }
__attribute__((noinline)) static Block block_of(double t) {
  Block block{{t, t * t}};
  look(&block);
  return block;
}

static double through_blocks(double t) {
  Block *heap = new Block(block_of(t)), *many = new Block[2];
  look(heap), look(many);
  many[1].cells[1] = heap->cells[1];
  double result = second(many[1], t);
  delete heap, delete[] many;
  return result;
}

int main() {
  EQUAL(__enzyme_autodiff(through_blocks, 2.0), 12), EQUAL(__enzyme_fwddiff(through_blocks, 2.0, 1.0), 12);
  EQUAL(__enzyme_fwddiff<Block>(block_of, 3.0, 1.0).cells[1], 6);
  EQUAL(__enzyme_call_inactive<Block>(block_of, 3.0).cells[1], 9);
  EQUAL(__enzyme_autodiff<Block>(second, enzyme_out, Block{}, enzyme_const, 7.0).cells[1], 7);
  EQUAL(address_bits % alignof(Block), 0);
  return report();
}
