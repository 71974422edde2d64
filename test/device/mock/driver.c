/* The driver's functions. A kernel runs when it is launched, but its fault shows only when the host next waits. */

#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "mock.h"

/* For tests to read and set. */
size_t mock_launches, mock_waits, mock_bytes_copied, mock_unfinished, mock_modules, mock_capacity = 1ul << 30;

static bool is_initialised, has_faulted;
static thread_local int contexts;
static char primary;
static jmp_buf on_fault;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void unlock(int *) { pthread_mutex_unlock(&lock); }

#define REQUIRE(condition, error) if (!(condition)) return CUDA_ERROR_##error
#define IN_CONTEXT                                                                                                     \
  [[gnu::cleanup(unlock), maybe_unused]] int held = pthread_mutex_lock(&lock);                                         \
  REQUIRE(is_initialised, NOT_INITIALIZED);                                                                            \
  REQUIRE(contexts > 0, INVALID_CONTEXT)

void fault(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("mock driver: ", stderr), vfprintf(stderr, format, arguments), fputs("\n", stderr);
  longjmp(on_fault, 1);
}

/* On a GPU such a fault would last, but then one test would fail all later ones. */
static CUresult finish(void) {
  bool had_faulted = has_faulted;
  mock_waits++, mock_unfinished = 0, has_faulted = false;
  return had_faulted ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  REQUIRE(!flags, INVALID_VALUE);
  REQUIRE(!visible || *visible, NO_DEVICE);
  is_initialised = true;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "the mock refuses";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  REQUIRE(is_initialised, NOT_INITIALIZED);
  REQUIRE(ordinal == 0, INVALID_DEVICE);
  return *device = 0, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice) {
  return snprintf(name, length, "the mock driver"), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
  bool is_major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  REQUIRE(is_major || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, INVALID_VALUE);
  return *value = is_major ? 8 : 0, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) {
  REQUIRE(is_initialised, NOT_INITIALIZED);
  return *context = (CUcontext)&primary, CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  REQUIRE(context == (CUcontext)&primary, INVALID_CONTEXT);
  return contexts++, CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  IN_CONTEXT;
  if (context) *context = (CUcontext)&primary;
  return contexts--, CUDA_SUCCESS;
}

int mock_contexts(void) { return contexts; }

CUresult cuCtxSynchronize(void) {
  IN_CONTEXT;
  return finish();
}

CUresult cuStreamSynchronize(CUstream stream) {
  IN_CONTEXT;
  REQUIRE(!stream, INVALID_HANDLE);
  return finish();
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  IN_CONTEXT;
  REQUIRE(size, INVALID_VALUE);
  REQUIRE(mock_bytes_in_use + size <= mock_capacity, OUT_OF_MEMORY);
  return *address = allocate(size), CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  IN_CONTEXT;
  REQUIRE(is_device_address(address) && release(address), INVALID_VALUE);
  return CUDA_SUCCESS;
}

/* Only a copy to the host's pageable memory is sure to have waited for the device. */
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  IN_CONTEXT;
  void *target = is_device_address(to) ? bytes_at(to, size) : (void *)to;
  void *source = is_device_address(from) ? bytes_at(from, size) : (void *)from;
  REQUIRE(target && source, INVALID_VALUE);
  memcpy(target, source, size);
  mock_bytes_copied += is_device_address(to) != is_device_address(from) ? size : 0;
  return is_device_address(to) ? (mock_unfinished++, CUDA_SUCCESS) : finish();
}

CUresult cuMemsetD32(CUdeviceptr address, unsigned value, size_t count) {
  IN_CONTEXT;
  unsigned *words = (unsigned *)bytes_at(address, 4 * count);
  REQUIRE(words && address % 4 == 0, INVALID_VALUE);
  while (count--) words[count] = value;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data, CUdeviceptr address) {
  IN_CONTEXT;
  for (unsigned each = 0; each < count; each++) {
    bool is_type = attributes[each] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    REQUIRE(is_type || attributes[each] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, INVALID_VALUE);
    *(int *)data[each] = is_device_address(address) ? is_type * CU_MEMORYTYPE_DEVICE : is_type ? 0 : CU_DEVICE_INVALID;
  }
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned, CUjit_option *, void **) {
  IN_CONTEXT;
  if (setjmp(on_fault)) return CUDA_ERROR_INVALID_PTX;
  *module = (CUmodule)read_module(image);
  return mock_modules++, CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT;
  for (Symbol *symbol = ((Module *)module)->globals; symbol; symbol = symbol->outer)
    if (is_device_address(symbol->meaning.value)) release(symbol->meaning.value);
  *(Module *)module = (Module){};
  return mock_modules--, CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *kernel, CUmodule module, const char *name) {
  IN_CONTEXT;
  for (Function *function = ((Module *)module)->functions; function; function = function->next)
    if (!strcmp(function->name, name)) return *kernel = (CUfunction)function, CUDA_SUCCESS;
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
  IN_CONTEXT;
  for (Symbol *symbol = ((Module *)module)->globals; symbol; symbol = symbol->outer)
    if (!strcmp(symbol->name, name))
      return *address = symbol->meaning.value, *size = symbol->meaning.size, CUDA_SUCCESS;
  return CUDA_ERROR_NOT_FOUND;
}

/* The limit is that of compute capability 8.0. */
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  IN_CONTEXT;
  Function *kernel = (Function *)function;
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE);
  REQUIRE(value >= 0 && value <= (163 << 10) - kernel->shared_bytes, INVALID_VALUE);
  return kernel->most_dynamic_bytes = value, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                        unsigned z, unsigned dynamic, CUstream stream, void **parameters, void **extra) {
  IN_CONTEXT;
  const Function *kernel = (Function *)function;
  REQUIRE(!stream && !extra && (parameters || !kernel->parameter_count), INVALID_VALUE);
  REQUIRE(grid_x && grid_y && grid_z && grid_x <= INT32_MAX && grid_y <= 65535 && grid_z <= 65535, INVALID_VALUE);
  REQUIRE(x && y && z && z <= 64 && (__int128)x * y * z <= kernel->most_threads, INVALID_VALUE);
  REQUIRE(kernel->shared_bytes <= 48 << 10, INVALID_VALUE);
  REQUIRE(dynamic <= (kernel->most_dynamic_bytes ?: (48 << 10) - kernel->shared_bytes), INVALID_VALUE);
  mock_launches++, mock_unfinished++;
  if (has_faulted) return CUDA_SUCCESS;
  if (setjmp(on_fault)) has_faulted = true;
  else run_kernel(kernel, (unsigned[]){grid_x, grid_y, grid_z}, (unsigned[]){x, y, z}, dynamic, parameters);
  return CUDA_SUCCESS;
}

/* How `cuda-bindings` finds the other functions. The header has given most of them the suffix of their version. */
CUresult cuGetProcAddress(const char *name, void **function, int, cuuint64_t, CUdriverProcAddressQueryResult *status) {
  char versioned[200];
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  snprintf(versioned, sizeof versioned, "%s_v2", name);
  if (!(*function = dlsym(library, versioned))) *function = dlsym(library, name);
  if (status) *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}
