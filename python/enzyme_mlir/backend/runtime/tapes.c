/* Memory that the first half of a derivative leaves for the second half, which may run several times or never.

   The first half returns one block, its tape. Every block that is still live at that point becomes a dependant of the
   tape, and is recycled with it. Dependants belong to no heap, so a run of the second half frees none of them. It may
   write to them, however. So each one gets a backup before the first run, and is restored before the later runs. A
   sealed block is only read, and needs no backup.

       tape -> dependants: block -> block (sealed) -> block
                             |                          |
                           backup                     backup                                                     */

#include "runtime.h"

/* Its address stands for the heap of a dependant. It is not null and is no thread's, so `release` does nothing. */
static const char no_heap;

/* Promise that the second half only reads this block. */
void seal(intptr_t data) { block_of((void *)data)->is_sealed = true; }

static void make_dependant(Block *live, Block *owner) {
  detach(data_of(live));
  live->heap = (Heap *)&no_heap;
  live->next = owner->dependants;
  owner->dependants = live;
}

/* End the first half. Its results have been detached. */
void keep(void *tape) {
  Heap *heap = current_heap();
  while (heap->live) make_dependant(heap->live, block_of(tape));
}

/* Make a block what it was when the first half ended. Returns the size of its backup, or 0 if it has none. */
static size_t rewind_block(Block *block, bool is_last) {
  if (block->dependants) {
    memcpy(data_of(block), data_of(block->dependants), block->size);
    return block->size;
  }
  if (block->is_sealed || is_last) return 0;
  void *backup = allocate(block->size);
  memcpy(backup, data_of(block), block->size);
  make_dependant(block_of(backup), block);
  return block->size;
}

/* Start the second half. Its last run takes the blocks over and frees them as it goes. Returns the backups' bytes. */
size_t resume(intptr_t tape, bool is_last) {
  Heap *heap = current_heap();
  Block *owner = block_of((void *)tape);
  size_t backup_bytes = 0;
  for (Block *block = owner->dependants, *next; block; block = next) {
    next = block->next;
    size_t backup = rewind_block(block, is_last);
    backup_bytes += backup;
    count_live(heap, backup);
    if (is_last) {
      owner->dependants = next;
      attach(heap, block);
    } else {
      count_live(heap, block->size);
    }
  }
  return backup_bytes;
}
