/* Runs the exported libraries of a bundle: `runner test` or `runner benchmark`, and then the names of any cases.

   It needs only the C library and NVIDIA's driver. `bundle.py` writes cases.h. */

#include <cuda.h>
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_ARRAYS = 32 };

/* The file of a case holds `stored` bytes of each array. An argument repeats them. For a result they are the doubles
   that every `stride`-th cell should hold. */
typedef struct { size_t bytes, stored, cell, stride; } Array;

typedef struct {
  void (*call)(void *function, void **arrays);
  Array results[MOST_ARRAYS];
} Function;

typedef struct {
  const char *name, *library, *failure; // A case with a failure must end with that message.
  bool is_timed;
  Array arguments[MOST_ARRAYS];
  Function primal, gradient;
} Case;

#include "cases.h"

static void require(bool holds, const char *complaint) {
  if (!holds) fprintf(stderr, "error: %s\n", complaint), exit(2);
}

#define SPELLING(name) #name
#define DRIVER(name, ...)                                                                                              \
  require(((__typeof__(name) *)dlsym(driver, SPELLING(name)))(__VA_ARGS__) == CUDA_SUCCESS, #name " failed")
static void *driver;

static CUdevice open_gpu(void) {
  CUdevice device;
  CUcontext context;
  require((driver = dlopen("libcuda.so.1", RTLD_NOW)), "this machine has no NVIDIA driver (libcuda.so.1)");
  DRIVER(cuInit, 0);
  DRIVER(cuDeviceGet, &device, 0);
  DRIVER(cuDevicePrimaryCtxRetain, &context, device);
  DRIVER(cuCtxPushCurrent, context);
  return device;
}

static void *on_gpu(const void *cells, size_t bytes) {
  CUdeviceptr address;
  DRIVER(cuMemAlloc, &address, bytes + 1);
  if (cells) DRIVER(cuMemcpy, address, (CUdeviceptr)cells, bytes);
  return (void *)address;
}

static void *read_repeating(FILE *file, size_t stored, size_t bytes) {
  char *cells = malloc(bytes + 1);
  require(fread(cells, 1, stored, file) == stored, "a file of the bundle is too short");
  for (size_t at = stored; at < bytes; at++) cells[at] = cells[at - stored];
  return cells;
}

static bool agrees(const Array *array, const void *cells, const double *expected) {
  double largest = 0, tolerance = array->cell == sizeof(float) ? 1e-3 : 1e-9;
  size_t count = array->stored / sizeof(double);
  for (size_t each = 0; each < count; each++) largest = fmax(largest, fabs(expected[each]));
  for (size_t each = 0, at = 0; each < count; each++, at += array->stride) {
    double found = array->cell == sizeof(float) ? ((const float *)cells)[at] : ((const double *)cells)[at];
    if (!(fabs(found - expected[each]) <= tolerance * largest))
      return fprintf(stderr, "cell %zu is %.17g, and is %.17g on the host\n", at, found, expected[each]), false;
  }
  return true;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* The least of at least three runs, and of as many as fit in half a second. A call returns when the GPU is done. */
static double best_seconds(const Function *function, void *symbol, void **arrays) {
  double best = INFINITY, start = now();
  for (int run = 0; run < 3 || now() - start < 0.5; run++) {
    double before = now();
    function->call(symbol, arrays);
    best = fmin(best, now() - before);
  }
  return best;
}

/* Check a function with its arrays on the host, and then on the GPU. Returns its time, if it is to be timed. */
static double try(const Case *each, const Function *function, const char *kind, void **arguments, FILE *file,
                  bool timed) {
  char name[300];
  snprintf(name, sizeof name, "./%s_%s.so", each->library, kind);
  void *library = dlopen(name, RTLD_NOW), *host[2 * MOST_ARRAYS], *device[2 * MOST_ARRAYS];
  require(library, name);
  void *symbol = dlsym(library, kind);
  int first = 0, end;
  for (; each->arguments[first].cell; first++)
    host[first] = arguments[first], device[first] = on_gpu(arguments[first], each->arguments[first].bytes);
  for (end = first; function->results[end - first].cell; end++) {
    size_t bytes = function->results[end - first].bytes;
    host[end] = malloc(bytes + 1), device[end] = on_gpu(NULL, bytes);
  }
  function->call(symbol, host);
  function->call(symbol, device);
  for (int at = first; at < end; at++) {
    const Array *result = &function->results[at - first];
    double *expected = read_repeating(file, result->stored, result->stored);
    require(agrees(result, host[at], expected), "a result is wrong, with arrays on the host");
    DRIVER(cuMemcpy, (CUdeviceptr)memset(host[at], 0xff, result->bytes), (CUdeviceptr)device[at], result->bytes);
    require(agrees(result, host[at], expected), "a result is wrong, with arrays on the GPU");
  }
  return timed ? best_seconds(function, symbol, device) : 0;
}

static void run(const Case *each, bool timed) {
  char name[300];
  snprintf(name, sizeof name, "%s.data", each->name);
  FILE *file = fopen(name, "rb");
  require(file, name);
  void *arguments[MOST_ARRAYS];
  for (int at = 0; each->arguments[at].cell; at++)
    arguments[at] = read_repeating(file, each->arguments[at].stored, each->arguments[at].bytes);
  open_gpu();
  double primal = try(each, &each->primal, "primal", arguments, file, timed);
  printf("%.17g %.17g\n", primal, try(each, &each->gradient, "gradient", arguments, file, timed));
}

static void name_gpu(const Case *unused, bool also_unused) {
  char name[200];
  CUdevice device = open_gpu();
  DRIVER(cuDeviceGetName, name, sizeof name, device);
  puts(name);
}

/* In a process of its own, since a failure ends that. Returns whether it succeeded, and what it printed. */
static bool apart(void (*job)(const Case *, bool), const Case *each, bool timed, char *output, size_t room) {
  FILE *printed = tmpfile();
  int status;
  fflush(stdout);
  if (!fork()) {
    dup2(fileno(printed), STDOUT_FILENO), dup2(fileno(printed), STDERR_FILENO);
    job(each, timed);
    exit(0);
  }
  wait(&status);
  if (WIFSIGNALED(status)) fprintf(printed, "ended by signal %d\n", WTERMSIG(status));
  rewind(printed);
  output[fread(output, 1, room - 1, printed)] = 0;
  fclose(printed);
  return status == 0;
}

int main(int count, char **words) {
  char output[4000];
  require(count > 1 && (!strcmp(words[1], "test") || !strcmp(words[1], "benchmark")), "say test or benchmark");
  bool timed = !strcmp(words[1], "benchmark"), has_gpu = apart(name_gpu, NULL, false, output, sizeof output);
  printf("%s", output);
  if (!has_gpu) return 2;
  if (timed) printf("%-20s %12s %12s %8s\n", "case", "primal, us", "gradient, us", "ratio");
  FILE *times = timed ? fopen("times.txt", "w") : NULL; // For peers.py.
  int failed = 0, ran = 0;
  double logarithms = 0, primal, gradient;
  for (const Case *each = cases; each->name; each++) {
    bool is_named = count == 2;
    for (int word = 2; word < count; word++) is_named |= !strcmp(words[word], each->name);
    if (!is_named || (timed && !each->is_timed)) continue;
    bool has_ended = apart(run, each, timed, output, sizeof output);
    ran++;
    if (each->failure ? has_ended || !strstr(output, each->failure) : !has_ended) {
      failed++, printf("%-20s FAILED\n%s", each->name, output);
    } else if (timed && sscanf(output, "%lf %lf", &primal, &gradient) == 2) {
      logarithms += log(gradient / primal);
      printf("%-20s %12.1f %12.1f %8.2f\n", each->name, 1e6 * primal, 1e6 * gradient, gradient / primal);
      if (times) fprintf(times, "%s %.17g\n", each->name, gradient);
    } else {
      printf("%-20s ok\n", each->name);
    }
  }
  if (timed && ran > failed)
    printf("gradient / primal, in the geometric mean: %.2f\n", exp(logarithms / (ran - failed)));
  printf("%d of %d cases agree with the host\n", ran - failed, ran);
  return failed || !ran;
}
