/* A matrix product on our own threads. Those of OpenBLAS wait for each other, so one busy processor stalls them all.

   The result is cut along its longer side into strips, and each share multiplies one strip. Meanwhile OpenBLAS is held
   to one thread. That setting is the whole process's, so the first product to start changes it, and the last to end
   puts it back. */

#include "runtime.h"

static constexpr size_t LEAST_MULTIPLICATIONS = 1 << 20; // For a share to repay waking a thread.
static constexpr size_t LEAST_LINES = 32;                // For a share to repay packing the factor that all read.
static constexpr size_t MOST_SHARES = 64;                // OpenBLAS has buffers for this many callers at once.

static pthread_mutex_t lock;
static size_t running_products;
static int usual_blas_threads;
static pthread_once_t fork_once;

static void start_afresh(void) {
  lock = (pthread_mutex_t){};
  running_products = 0;
}

static void watch_forks(void) { __register_atfork(nullptr, nullptr, start_afresh, nullptr); }

static void hold_blas(int (*get_blas_threads)(void), void (*set_blas_threads)(int)) {
  pthread_once(&fork_once, watch_forks);
  pthread_mutex_lock(&lock);
  if (running_products++ == 0) {
    usual_blas_threads = get_blas_threads();
    set_blas_threads(1);
  }
  pthread_mutex_unlock(&lock);
}

static void release_blas(void (*set_blas_threads)(int)) {
  pthread_mutex_lock(&lock);
  if (--running_products == 0) set_blas_threads(usual_blas_threads);
  pthread_mutex_unlock(&lock);
}

typedef struct {
  Multiply *multiply;
  void *operands;
  size_t rows, columns, shares;
} Product;

static void multiply_strip(void *context, int64_t number) {
  Product *product = context;
  size_t lines = max(product->rows, product->columns);
  size_t first = lines * number / product->shares;
  size_t count = lines * (number + 1) / product->shares - first;
  if (lines == product->rows) product->multiply(product->operands, first, count, 0, product->columns);
  else product->multiply(product->operands, 0, product->rows, first, count);
}

static size_t count_shares(size_t rows, size_t columns, size_t depth) {
  size_t affordable = min(rows * columns * depth / LEAST_MULTIPLICATIONS, max(rows, columns) / LEAST_LINES);
  return affordable > 1 ? min(affordable, min((size_t)thread_count(), MOST_SHARES)) : 1;
}

/* Compute a result of `rows` by `columns`, each cell of which is a sum of `depth` products. */
void divide_product(Multiply *multiply, void *operands, size_t rows, size_t columns, size_t depth, bool may_divide,
                    int (*get_blas_threads)(void), void (*set_blas_threads)(int)) {
  Product product = {multiply, operands, rows, columns, may_divide ? count_shares(rows, columns, depth) : 1};
  hold_blas(get_blas_threads, set_blas_threads);
  run_shares(multiply_strip, &product, product.shares);
  release_blas(set_blas_threads);
}
