! For a main program: both modes of `f(x, y)` against central differences.
#define CHECK(f) \
  call start; call enzyme_autodiff(f, x, dx, y, dy); call finish(f, #f)
#define CHECK_BOTH(f) \
  CHECK(f); call enzyme_fwddiff(f, x, v, y, dy); call compare(dy, #f)
