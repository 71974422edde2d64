/* The addresses of device memory are in a range that the process cannot touch, so host code that did would crash. The
   cells are elsewhere. An address is never used twice, and new memory holds NaNs.

   Two accesses race if one writes, they are not both atomic, and they are made in one launch by different blocks, or
   by different threads with no barrier between them. So a race is found whatever the order of the threads. */

#include <sys/mman.h>

#include "mock.h"

enum : uint64_t { RANGE = 1ul << 40, GAP = 256, WORD = 4, SEVERAL = UINT16_MAX };

typedef struct { Actor last[SWAPS + 1]; } History;
typedef struct { uint64_t address; size_t size; uint8_t *cells; History *histories; } Region;

static uint64_t first_address, next_address;
static Region *regions, fixed_shared = {.address = SHARED}, dynamic_shared = {.address = DYNAMIC_SHARED};
static size_t region_count;
size_t mock_bytes_in_use;

static void fill(Region *region, size_t size) {
  region->size = size;
  region->cells = memset(malloc(size + 1), 0xff, size);
  region->histories = calloc(size / WORD + 1, sizeof(History));
}

static void empty(Region *region) {
  free(region->cells);
  free(region->histories);
  *region = (Region){.address = region->address};
}

uint64_t allocate(size_t size) {
  if (!first_address)
    first_address = next_address = (uint64_t)mmap(nullptr, RANGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!(region_count & (region_count - 1))) regions = realloc(regions, (2 * region_count + 1) * sizeof(Region));
  Region *region = &regions[region_count++];
  region->address = next_address;
  fill(region, size);
  next_address += (size / GAP + 2) * GAP;
  mock_bytes_in_use += size;
  return region->address;
}

bool is_device_address(uint64_t address) { return first_address && address - first_address < RANGE; }

static Region *region_of(uint64_t address, size_t size) {
  Region *region = address >= DYNAMIC_SHARED ? &dynamic_shared : &fixed_shared;
  if (is_device_address(address)) {
    region = regions;
    for (size_t count = region_count; count > 1; count -= count / 2)
      if (region[count / 2].address <= address) region += count / 2;
  }
  return region->cells && address >= region->address && address + size <= region->address + region->size ? region
                                                                                                         : nullptr;
}

bool release(uint64_t address) {
  Region *region = region_of(address, 0);
  if (!region || region->address != address) return false;
  mock_bytes_in_use -= region->size;
  empty(region);
  return true;
}

uint8_t *bytes_at(uint64_t address, size_t size) {
  Region *region = region_of(address, size);
  return region ? region->cells + (address - region->address) : nullptr;
}

void begin_block(size_t fixed_bytes, size_t dynamic_bytes) {
  empty(&fixed_shared), empty(&dynamic_shared);
  fill(&fixed_shared, fixed_bytes), fill(&dynamic_shared, dynamic_bytes);
}

static bool are_unordered(Actor one, Actor other) {
  return one.launch == other.launch &&
         (one.block != other.block || (one.phase == other.phase && one.thread != other.thread));
}

/* A compare-and-swap may follow a plain load, since it finds out if that was stale. */
static bool conflict(Access one, Access other) {
  return one == WRITES || other == WRITES || (one == READS && other == UPDATES) || (one == UPDATES && other == READS);
}

uint8_t *touch(uint64_t address, size_t size, Access access, Actor actor) {
  Region *region = region_of(address, size);
  if (!region) fault("a kernel touches %zu bytes at %#lx, outside any allocation", size, address);
  size_t offset = address - region->address;
  if (access == UNCHECKED || size < WORD) return region->cells + offset;
  Actor *last = region->histories[offset / WORD].last;
  for (Access earlier = READS; earlier <= SWAPS; earlier++)
    if (conflict(earlier, access) && are_unordered(last[earlier], actor))
      fault("a race at %#lx, between thread %d of block %u and thread %d of block %u", address, actor.thread,
            actor.block, last[earlier].thread, last[earlier].block);
  if (!are_unordered(last[access], actor)) last[access] = actor;
  else if (last[access].block == actor.block) last[access].thread = SEVERAL;
  return region->cells + offset;
}
