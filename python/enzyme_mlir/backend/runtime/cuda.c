/* What the host code of a device function calls: the device's memory, launches, and the report of a kernel that failed.

   Every call runs inside `cuda_run`, one at a time, in the primary context of device 0 and on the legacy default
   stream. Work on one stream is ordered, so a freed block can be handed out again at once, while the kernels that use
   it are still queued. The host waits only where it reads: in `fetch` and `finish`.

   A kernel cannot end the call. It leaves its message in its module's `enzyme_report`, and later kernels return at
   once. The host looks there whenever it has waited.

   The driver is opened at run time, so that a library can be linked, and can explain itself, where there is none. Its
   prototypes and constants are those of NVIDIA's header. */

#include <cuda.h>

#include "runtime.h"

/* The driver */

#define DRIVER(X)                                                                                                      \
  X(cuInit) X(cuGetErrorString) X(cuDeviceGet) X(cuDevicePrimaryCtxRetain) X(cuCtxPushCurrent) X(cuCtxPopCurrent)      \
  X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuLaunchKernel)                \
  X(cuMemAlloc) X(cuMemFree) X(cuMemcpy) X(cuMemsetD32) X(cuPointerGetAttributes) X(cuStreamSynchronize)               \
  X(cuFuncSetAttribute)

/* The header renames most functions, as in `cuMemAlloc_v2`. These macros see the new names. */
#define SPELLING(name) #name
#define POINTER(name) typeof(name) *name;
#define LOOK_UP(name) is_whole &= (driver.name = dlsym(library, SPELLING(name))) != nullptr;

static struct { DRIVER(POINTER) } driver;
static CUcontext context;

static int by_text(const void *one, const void *other) { return strcmp(one, other); }

/* A copy of a message that outlives the call. There are only so many different ones. */
static Failure lasting(const char *message) {
  static void *messages;
  char **known = tfind(message, &messages, by_text), *copy;
  if (!known && (copy = strdup(message))) known = tsearch(copy, &messages, by_text);
  return known ? *known : out_of_memory;
}

static Failure complaint(CUresult status, const char *doing, const char *detail) {
  const char *reason = nullptr;
  char message[2048];
  driver.cuGetErrorString(status, &reason);
  snprintf(message, sizeof message, "error: cannot %s: %s (CUDA error %d)%s%s", doing, reason ? reason : "?", status,
           *detail ? "\n" : "", detail);
  return lasting(message);
}

static void require(CUresult status, const char *doing) {
  if (status != CUDA_SUCCESS) fail(complaint(status, doing, ""));
}

static Failure open_driver(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) return "error: this function runs on an NVIDIA GPU, and this machine has no driver (libcuda.so.1)";
  bool is_whole = true;
  DRIVER(LOOK_UP)
  if (!is_whole) return "error: this function needs a newer NVIDIA driver";
  CUdevice device;
  CUresult status = driver.cuInit(0);
  if (status == CUDA_SUCCESS) status = driver.cuDeviceGet(&device, 0);
  if (status == CUDA_SUCCESS) status = driver.cuDevicePrimaryCtxRetain(&context, device);
  return status == CUDA_SUCCESS ? nullptr : complaint(status, "use a GPU", "");
}

static void leave_context(void) { driver.cuCtxPopCurrent(&(CUcontext){}); }

/* Memory. As in heap.c, freed blocks wait in bins, since the driver is slow to allocate and waits when it frees. */

typedef struct Allocation {
  CUdeviceptr address;
  size_t capacity, bin;
  struct Allocation *next; // In its bin.
} Allocation;

static constexpr size_t MOST_IDLE_BYTES = 1 << 30;
static const char out_of_device_memory[] = "error: the GPU has no memory left for a tape or a working array";

static pthread_mutex_t bins_lock; // A result may be given back while a call runs.
static Allocation *bins[BINS];
static size_t idle_bytes;

static void destroy(Allocation *allocation) {
  driver.cuMemFree(allocation->address);
  free(allocation);
}

static Allocation *take_idle(size_t bin) {
  pthread_mutex_lock(&bins_lock);
  Allocation *allocation = bins[bin];
  if (allocation) {
    bins[bin] = allocation->next;
    idle_bytes -= allocation->capacity;
  }
  pthread_mutex_unlock(&bins_lock);
  return allocation;
}

static void make_idle(void *block) {
  Allocation *allocation = block;
  pthread_mutex_lock(&bins_lock);
  bool has_room = idle_bytes + allocation->capacity <= MOST_IDLE_BYTES;
  if (has_room) {
    allocation->next = bins[allocation->bin];
    bins[allocation->bin] = allocation;
    idle_bytes += allocation->capacity;
  }
  pthread_mutex_unlock(&bins_lock);
  if (!has_room) destroy(allocation);
}

static Allocation *new_allocation(size_t bin, size_t capacity) {
  CUdeviceptr address;
  CUresult status = driver.cuMemAlloc(&address, capacity);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    for (size_t each = 0; each < BINS; each++)
      for (Allocation *idle; (idle = take_idle(each));) destroy(idle);
    status = driver.cuMemAlloc(&address, capacity);
  }
  if (status == CUDA_ERROR_OUT_OF_MEMORY) fail(out_of_device_memory);
  require(status, "allocate on the GPU");
  Allocation *allocation = calloc(1, sizeof(Allocation));
  if (!allocation) {
    driver.cuMemFree(address);
    fail(out_of_memory);
  }
  *allocation = (Allocation){address, capacity, bin, nullptr};
  return allocation;
}

/* The call that is running */

/* The PTX of one compiled function. Compiled code defines it, with only its first member set. */
struct Program {
  const char *ptx;
  CUmodule module;
  CUdeviceptr report; // A flag of four bytes, and then a message.
  size_t report_size;
  int64_t peak_bytes;
};

/* Memory of the host, and the copy that kernels use in its place. */
typedef struct Mirror {
  void *host, *device;
  size_t size;
  bool is_written;
  struct Mirror *next;
} Mirror;

static pthread_mutex_t turn;
static _Atomic pthread_t caller;
static Program *program;
static void *live; // A tree of allocations.
static int64_t live_bytes;
static Mirror *mirrors;

static int by_address(const void *one, const void *other) {
  CUdeviceptr first = ((const Allocation *)one)->address, second = ((const Allocation *)other)->address;
  return (first > second) - (first < second);
}

void *cuda_allocate(size_t size) {
  if (size > LARGEST_SIZE) fail(out_of_device_memory);
  size_t capacity, bin = bin_for(max(size, (size_t)256), &capacity);
  Allocation *allocation = take_idle(bin);
  if (!allocation) allocation = new_allocation(bin, capacity);
  if (!tsearch(allocation, &live, by_address)) {
    make_idle(allocation);
    fail(out_of_memory);
  }
  live_bytes += capacity;
  program->peak_bytes = max(program->peak_bytes, live_bytes);
  return (void *)allocation->address;
}

/* Let a block outlive the call. The result is for `cuda_give_back`, and is null if the block is not the call's. */
void *cuda_detach(void *data) {
  Allocation **found = tfind(&(Allocation){.address = (CUdeviceptr)data}, &live, by_address);
  if (!found) return nullptr;
  Allocation *allocation = *found;
  tdelete(allocation, &live, by_address);
  live_bytes -= allocation->capacity;
  return allocation;
}

void cuda_free(void *data) {
  Allocation *allocation = cuda_detach(data);
  if (allocation) make_idle(allocation);
}

void cuda_give_back(void *detached) {
  if (driver.cuCtxPushCurrent(context) != CUDA_SUCCESS) return;
  make_idle(detached);
  leave_context();
}

static void copy(void *to, const void *from, size_t size) {
  if (size) require(driver.cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, size), "copy to or from the GPU");
}

static bool is_on_device(const void *data) {
  CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  int ordinal = 0;
  CUresult status = driver.cuPointerGetAttributes(2, questions, (void *[]){&type, &ordinal}, (CUdeviceptr)data);
  if (status != CUDA_SUCCESS || type != CU_MEMORYTYPE_DEVICE) return false;
  if (ordinal != 0) fail("error: an array is on another GPU than device 0; choose one with CUDA_VISIBLE_DEVICES");
  return true;
}

/* Where kernels find an array: in place if it is on the device, and else in a copy that lasts as long as the call. */
void *cuda_mirror(void *data, size_t size, bool is_written) {
  for (Mirror *each = mirrors; each; each = each->next)
    if (each->host == data && each->size == size) {
      each->is_written |= is_written;
      return each->device;
    }
  if (size && is_on_device(data)) return data;
  Mirror *mirror = allocate(sizeof(Mirror));
  *mirror = (Mirror){data, cuda_allocate(size), size, is_written, mirrors};
  mirrors = mirror;
  copy(mirror->device, data, size);
  return mirror->device;
}

/* Wait for the device. Returns the failure of a kernel, if there was one, and forgets it. */
static Failure wait_for_kernels(void) {
  uint32_t has_failed = 0;
  CUresult status = driver.cuMemcpy((CUdeviceptr)&has_failed, program->report, sizeof has_failed);
  if (status == CUDA_SUCCESS && has_failed) {
    char report[program->report_size];
    status = driver.cuMemcpy((CUdeviceptr)report, program->report, sizeof report);
    if (status == CUDA_SUCCESS) status = driver.cuMemsetD32(program->report, 0, 1);
    if (status == CUDA_SUCCESS) return lasting(report + sizeof has_failed);
  }
  return status == CUDA_SUCCESS ? nullptr : complaint(status, "finish the kernels of this call", "");
}

static void require_kernels(void) {
  Failure failure = wait_for_kernels();
  if (failure) fail(failure);
}

void cuda_fetch(void *to, const void *from, size_t size) {
  require_kernels();
  copy(to, from, size);
}

/* End the work of a call that has not failed so far. Its results can be used afterwards, on any stream. */
void cuda_finish(void) {
  require_kernels();
  for (Mirror *each = mirrors; each; each = each->next)
    if (each->is_written) copy(each->host, each->device, each->size);
}

/* Copy a result to the caller's memory, on the host or on the device. */
void cuda_deliver(void *to, const void *from, size_t size) {
  copy(to, from, size);
  require(driver.cuStreamSynchronize(nullptr), "copy a result"); // Within the device, `cuMemcpy` does not wait.
}

static const char too_much_shared[] = "note: with any shadows, it needs more workgroup memory than this GPU has";

/* `sizes` are the three of the grid, the three of a block, and the bytes of dynamic workgroup memory. */
void cuda_launch(const char *name, const char *doing, const uint64_t *sizes, void **parameters) {
  for (int axis = 0; axis < 6; axis++)
    if (sizes[axis] == 0) return; // The driver refuses an empty launch.
  for (int each = 0; each < 7; each++)
    if (sizes[each] > INT32_MAX) require(CUDA_ERROR_INVALID_VALUE, doing);
  CUfunction kernel;
  require(driver.cuModuleGetFunction(&kernel, program->module, name), doing);
  // A block gets over 48 KiB only if it asks.
  if (sizes[6] && driver.cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, sizes[6]))
    fail(complaint(CUDA_ERROR_INVALID_VALUE, doing, too_much_shared));
  const uint64_t *grid = sizes, *block = sizes + 3;
  require(driver.cuLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], sizes[6], nullptr,
                                parameters, nullptr),
          doing);
}

/* The driver compiles the PTX for its GPU, and keeps the result in a cache of its own. */
static Failure load_program(void) {
  char log[1024] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  CUmodule module;
  CUresult status = driver.cuModuleLoadDataEx(&module, program->ptx, 2, options, (void *[]){log, (void *)sizeof log});
  if (status == CUDA_SUCCESS)
    status = driver.cuModuleGetGlobal(&program->report, &program->report_size, module, "enzyme_report");
  if (status != CUDA_SUCCESS) return complaint(status, "load this function's kernels", log);
  program->module = module;
  return nullptr;
}

void cuda_unload(Program *unused) {
  if (!unused->module || driver.cuCtxPushCurrent(context) != CUDA_SUCCESS) return;
  driver.cuModuleUnload(unused->module);
  leave_context();
}

static Failure run_in_context(Task *task, void *argument) {
  Failure failure = program->module ? nullptr : load_program();
  if (failure) return failure;
  program->peak_bytes = 0;
  failure = guarded_on(current_heap(), task, argument);
  // The host may have failed only because a kernel had. Waiting also keeps kernels off arrays that the caller frees.
  Failure earlier = failure ? wait_for_kernels() : nullptr;
  tdestroy(live, make_idle);
  live = nullptr;
  mirrors = nullptr;
  live_bytes = 0;
  return earlier ? earlier : failure;
}

/* Run `task(argument)`, which launches the kernels of a program and ends with `cuda_finish`. */
void cuda_run(Program *kernels, Task *task, void *argument) {
  if (load_relaxed(&caller) == pthread_self())
    fail("error: a signal handler cannot call a device function during another");
  pthread_mutex_lock(&turn);
  store_relaxed(&caller, pthread_self());
  program = kernels;
  Failure failure = context ? nullptr : open_driver();
  if (!failure) {
    CUresult status = driver.cuCtxPushCurrent(context);
    failure = status == CUDA_SUCCESS ? run_in_context(task, argument) : complaint(status, "use a GPU", "");
    if (status == CUDA_SUCCESS) leave_context();
  }
  store_relaxed(&caller, 0);
  pthread_mutex_unlock(&turn);
  if (failure) fail(failure);
}
