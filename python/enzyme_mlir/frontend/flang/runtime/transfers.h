// The models of the calls that fill an array from outside, or write it out. The library only ever sees a copy.
#pragma once

#include "intrinsics.h"

extern "C" {
void _FortranARandomNumber(void *, const void *, int);
bool _FortranAioInputDescriptor(void *, void *);
}

// Let `fill` write to a copy, and keep what it has changed. A NaN with every bit set stands for no value.
template <class T, int rank, Form form> void fill_from_outside(Array<T, rank, form> *array, auto fill) {
  if constexpr (!is_complex<T> && !__is_floating_point(T)) fill(array);
  else {
    Array<T, rank, temporary> copy;
    copy.establish(), copy.take_bounds(array), reserve(&copy);
    T *cells = copy.base;
    __builtin_memset(cells, -1, copy.size() * sizeof(T));
    fill(&copy);
    auto to = array->view();
    each(to.extents, [&](auto at) {
      T &given = cells[at.among(to.extents)];
      if (given == given || *(signed char *)&given != -1) to[at] = given;
    });
    free(cells);
  }
}

MODEL void RandomNumber(auto *array, const void *file, int line) {
  fill_from_outside(array, [&](void *copy) { _FortranARandomNumber(copy, file, line); });
}

MODEL bool InputDescriptor(void *statement, auto *array) {
  bool is_read;
  fill_from_outside(array, [&](void *copy) { is_read = _FortranAioInputDescriptor(statement, copy); });
  return is_read;
}
