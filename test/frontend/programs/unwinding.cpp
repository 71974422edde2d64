// An exception or a longjmp that leaves a derivative takes with it all that the derivative held, and nothing else.

#include <enzyme.h>
#include <malloc.h>

#include <csetjmp>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "check.h"

struct Taped { void *tape; double value; };
struct Node { double value; Node *next; };

static std::jmp_buf outside;
static std::mutex mutex;
static int ending, order;
static double *kept, *kept_shadow;
enum { RETURN, THROW, JUMP, SIZE = 1000 };

__attribute__((noinline)) static void finish() {
  if (ending == THROW) throw std::runtime_error("diverged");
  if (ending == JUMP) std::longjmp(outside, 1);
}

static void finish_unseen() { finish(); }
void *__enzyme_inactivefn = (void *)finish_unseen;

static double taped(double x) {
  for (int i = 0; i < SIZE; i++) x = std::sin(x) + 0.1;
  return finish(), x;
}

__attribute__((noinline)) static double recursive(double *x, int depth) {
  double local[50] = {*x * *x};
  return depth ? *x * recursive(local, depth - 1) : (finish_unseen(), *x);
}

static double on_the_stack(double x) { return recursive(&x, 20); }

static double containers(double x) {
  std::vector<double> grown, sized(SIZE, x);
  auto one = std::make_unique<double>(x);
  for (int i = 0; i < SIZE; i++) grown.push_back(sized[i] * x);
  return finish(), grown.at(SIZE / 2) * *one;
}

static double linked(double x) {
  Node *first = nullptr, **end = &first;
  for (int i = 0; i < SIZE; i++) end = &(*end = new Node{x * i, nullptr})->next;
  double sum = 0;
  for (int i = 0; i < SIZE; i++) {
    if (i == SIZE / 2) finish();
    Node *next = first->next;
    sum += first->value * x, delete first, first = next;
  }
  return sum;
}

static double logged(double x) { return containers(x); }
static double slope(double x) { return __enzyme_fwddiff(containers, x, 1.0); }

static size_t held() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

template <class Call> static bool leaks(Call call, int how) {
  static size_t before;
  static int round;
  for (ending = how, round = 0; round < 60; round++) {
    if (round == 30) before = held();  // By now the allocators have their caches.
    if (!setjmp(outside)) try { call(); } catch (std::runtime_error &) {}
  }
  return held() > before + 2000;
}

#define NO_LEAK(call) \
  for (int how : {RETURN, THROW, JUMP}) EQUAL(leaks([] { call; }, how), false)

struct Mark {
  int digit;
  ~Mark() { order = 10 * order + digit; }
};

static double inner(double x) {
  Mark first{1}, second{2};
  return finish(), x * x;
}

static double guarded(double x) {
  std::lock_guard<std::mutex> lock(mutex);
  Mark outer{3};
  return inner(x) * x;
}

static double publish(double x, double **to) {
  *to = new double[SIZE]{x * x};
  return finish(), x;
}

int main() {
  NO_LEAK(__enzyme_autodiff(taped, 1.0));
  NO_LEAK(__enzyme_autodiff(on_the_stack, 1.0));
  NO_LEAK(__enzyme_autodiff(containers, 1.0));
  NO_LEAK(__enzyme_fwddiff(containers, 1.0, 1.0));
  NO_LEAK(__enzyme_autodiff(linked, 1.0));
  NO_LEAK(__enzyme_fwddiff(linked, 1.0, 1.0));
  NO_LEAK(__enzyme_autodiff(slope, 1.0));
  NO_LEAK(__enzyme_reverse(containers, 1.0, 1.0, __enzyme_augmentfwd<Taped>(containers, 1.0).tape));
  NO_LEAK(__enzyme_fwdsplit(logged, 1.0, 1.0, __enzyme_augmentfwd<Taped>(logged, 1.0).tape));

  ending = THROW;
  try { __enzyme_autodiff(guarded, 2.0); } catch (std::runtime_error &) {}
  EQUAL(order, 213), EQUAL(mutex.try_lock(), true), mutex.unlock();
  try { __enzyme_fwddiff(publish, 3.0, 1.0, &kept, &kept_shadow); } catch (std::runtime_error &) {}
  EQUAL(kept[0], 9), EQUAL(kept_shadow[0], 6), delete[] kept, delete[] kept_shadow;
  ending = RETURN;
  EQUAL(__enzyme_autodiff(guarded, 2.0), 12), EQUAL(order, 213213), EQUAL(__enzyme_autodiff(slope, 2.0), 12);
  return report();
}
