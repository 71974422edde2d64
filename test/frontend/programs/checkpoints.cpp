// Time loops on the standard library's containers. A budget must change no number, and the heap must stay near it.

#include <enzyme.h>
#include <malloc.h>

#include <algorithm>
#include <iomanip>
#include <random>
#include <sstream>
#include <vector>

#include "check.h"

using Field = std::vector<double>;
constexpr int CELLS = 200, STEPS = 1500, BUDGET = 200000;

static size_t peak;
static std::ostringstream progress;

struct Wave {
  Field now, before;
  double speed;
  std::mt19937 generator{7};

  __attribute__((noinline)) Field following() const {
    Field next(now.size());
    for (size_t i = 1; i + 1 < now.size(); i++)
      next[i] = 2 * now[i] - before[i] + speed * sin(now[i - 1] - 2 * now[i] + now[i + 1]);
    return next;
  }

  __attribute__((noinline)) void step() {
    before = following();
    now.swap(before);
    now[CELLS / 2] += 1e-3 * std::uniform_real_distribution<double>(-1, 1)(generator);
  }
};

static double energy(const double *p) {
  Wave wave{Field(CELLS), Field(CELLS), p[0]};
  Field lowest, history;
  wave.now[CELLS / 3] = wave.before[CELLS / 3] = p[1];
  for (int t = 0; t < STEPS; t++) {
    wave.step();
    if (t % 400 == 0) lowest = wave.now, history.push_back(wave.now[CELLS / 2]);
    if (t % 500 == 0) progress << "step " << std::setw(5) << t << std::endl;
  }
  double sum = 0;
  for (int i = 0; i < CELLS; i++) sum += wave.now[i] * lowest[i];
  for (double sample : history) sum += sample * sample;
  return sum;
}

// The derivative's own memory comes from here, and by then its checkpoints or its tape are at their largest.
extern "C" void *__libc_malloc(size_t);
extern "C" void *malloc(size_t size) noexcept {
  static int calls;
  void *block = __libc_malloc(size);
  if (size > 1000 || calls++ % 64 == 0) peak = std::max(peak, mallinfo2().uordblks + mallinfo2().hblkhd);
  return block;
}

int main() {
  double p[2] = {0.4, 0.3}, budgeted[2] = {}, whole[2] = {};
  size_t before = mallinfo2().uordblks;
  __enzyme_autodiff<void>(energy, enzyme_max_tape, BUDGET, p, budgeted);
  EQUAL(peak > before && peak - before < 2 * BUDGET, true);
  std::string printed = progress.str();
  __enzyme_autodiff<void>(energy, p, whole);
  EQUAL(peak - before > 10 * BUDGET, true);
  check(budgeted[0], whole[0], 1e-9, "budgeted[0]", __LINE__), check(budgeted[1], whole[1], 1e-9, "budgeted[1]", __LINE__);
  EQUAL(printed == "step     0\nstep   500\nstep  1000\n" && progress.str() == printed + printed, true);
  return report();
}
