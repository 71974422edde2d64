// The models of the array intrinsics that flang does not inline. A `dim` counts from 1.
#pragma once

#include "values.h"

// Allocate a result, and return its view.
auto result_like(auto *result, auto *source, auto extents) {
  result->take_type(source), result->set_extents(extents), reserve(result);
  return result->view();
}
auto result_of(auto *result, auto extents) { return result_like(result, result, extents); }

bool is_selected(auto *mask, auto at) {
  bool selected = true;
  if_present(mask, [&](auto view) { selected = view[at]; });
  return selected;
}

// Rearrangements.

MODEL void Spread(auto *result, auto *source, int dim, int64_t copies, auto...) {
  auto from = source->view();
  auto to = result_like(result, source, from.extents.inserting(dim - 1, copies > 0 ? copies : 0));
  each(to.extents, [&](auto at) { put<true>(to, to[at], from, from[at.without(dim - 1)]); });
}

MODEL void Transpose(auto *result, auto *source, auto...) {
  auto from = source->view();
  auto to = result_like(result, source, Index<2>{from.extents.of[1], from.extents.of[0]});
  each(to.extents, [&](auto at) { put<true>(to, to[at], from, from[Index<2>{at.of[1], at.of[0]}]); });
}

template <int rank> Index<rank> index_at(int64_t position, const Index<rank> &extents) {
  Index<rank> at;
  unrolled<rank>([&](int d) { at.of[d] = position % extents.of[d], position /= extents.of[d]; });
  return at;
}

template <class T, int rank>
MODEL void Reshape(Array<T, rank, allocatable> *result, auto *source, auto *shape, auto *pad, auto *order, auto...) {
  Index<rank> extents, dimensions;
  unrolled<rank>([&](int d) { extents.of[d] = shape->view()[d], dimensions.of[d] = d; });
  if_present(order, [&](auto given) { unrolled<rank>([&](int d) { dimensions.of[d] = given[d] - 1; }); });
  auto from = source->view();
  auto to = result_like(result, source, extents);
  each(extents, [&](auto at) {
    int64_t position = 0, size = from.extents.product();
    unrolled<rank>([&](int d) {
      position = position * extents.along(dimensions.of[rank - 1 - d]) + at.along(dimensions.of[rank - 1 - d]);
    });
    if (position < size) return put<true>(to, to[at], from, from[index_at(position, from.extents)]);
    if_present(pad, [&](auto more) { put<true>(to, to[at], more, more[index_at(position - size, more.extents)]); });
  });
}

// Call `f(at, moved, extent)` for each element, where `moved` is its index along `dim` after the shift.
void each_shifted(auto extents, int dim, auto shift_at, auto f) {
  each(extents, [&](auto at) { f(at, at.along(dim - 1) + shift_at(at.without(dim - 1)), extents.along(dim - 1)); });
}

void shift_around(auto *result, auto *source, int dim, auto shift_at) {
  auto from = source->view();
  auto to = result_like(result, source, from.extents);
  each_shifted(to.extents, dim, shift_at, [&](auto at, int64_t moved, int64_t extent) {
    put<true>(to, to[at], from, from[at.with(dim - 1, (moved % extent + extent) % extent)]);
  });
}
MODEL void Cshift(auto *result, auto *source, auto *shift, int dim, auto...) {
  shift_around(result, source, dim, [&](auto at) { return shift->view()[at]; });
}
MODEL void CshiftVector(auto *result, auto *source, int64_t shift, auto...) {
  shift_around(result, source, 1, [&](auto) { return shift; });
}

template <class T, int rank>
void shift_off(Array<T, rank, allocatable> *result, auto *source, auto *boundary, int dim, auto shift_at) {
  auto from = source->view();
  auto to = result_like(result, source, from.extents);
  each_shifted(to.extents, dim, shift_at, [&](auto at, int64_t moved, int64_t extent) {
    if (0 <= moved && moved < extent) return put<true>(to, to[at], from, from[at.with(dim - 1, moved)]);
    if constexpr (is_text<T>) put<true>(to, to[at], decltype(to){}, to[at]);
    else if constexpr (!has_table<T>) to[at] = T(0);
    if_present(boundary, [&](auto edge) { put<true>(to, to[at], edge, edge[at.without(dim - 1)]); });
  });
}
MODEL void Eoshift(auto *result, auto *source, auto *shift, auto *boundary, int dim, auto...) {
  shift_off(result, source, boundary, dim, [&](auto at) { return shift->view()[at]; });
}
MODEL void EoshiftVector(auto *result, auto *source, int64_t shift, auto *boundary, auto...) {
  shift_off(result, source, boundary, 1, [&](auto) { return shift; });
}

MODEL void Pack(auto *result, auto *source, auto *mask, auto *vector, auto...) {
  auto from = source->view();
  int64_t size = 0, next = 0;
  each(from.extents, [&](auto at) { size += is_selected(mask, at); });
  if_present(vector, [&](auto rest) { size = rest.extents.of[0]; });
  auto to = result_like(result, source, Index<1>{size});
  each(from.extents, [&](auto at) {
    if (is_selected(mask, at)) put<true>(to, to[next++], from, from[at]);
  });
  if_present(vector, [&](auto rest) {
    for (; next < size; next++) put<true>(to, to[next], rest, rest[next]);
  });
}

MODEL void Unpack(auto *result, auto *vector, auto *mask, auto *field, auto...) {
  auto from = vector->view();
  auto others = field->view();
  auto to = result_like(result, vector, mask->extents());
  int64_t next = 0;
  each(to.extents, [&](auto at) {
    if (is_selected(mask, at)) put<true>(to, to[at], from, from[next++]);
    else put<true>(to, to[at], others, others[at]);
  });
}

// Products.

template <class T, int rank>
void multiply(Array<T, rank, allocatable> *result, auto *left, auto *right, bool is_transposed) {
  auto a = left->view();
  auto b = right->view();
  constexpr bool has_rows = sizeof a.extents > 8, has_columns = sizeof b.extents > 8;
  int64_t rows = has_rows ? a.extents.along(is_transposed) : 1, columns = has_columns ? b.extents.along(1) : 1;
  auto to = result_of(result, Index<rank>{has_rows ? rows : columns}.with(1, columns));
  each(to.extents, [&](auto at) { to[at] = T(0); });
  each(Index<3>{rows, b.extents.of[0], columns}, [&](auto at) {
    auto [i, k, j] = at.of;
    auto in_a = decltype(a.extents){has_rows && !is_transposed ? i : k}.with(1, is_transposed ? i : k);
    T &sum = to.base[i + rows * j];
    sum = sum + T(a[in_a]) * T(b[decltype(b.extents){k}.with(1, j)]);
  });
}
MODEL void Matmul(auto *result, auto *left, auto *right, auto...) { multiply(result, left, right, false); }
MODEL void MatmulTranspose(auto *result, auto *left, auto *right, auto...) { multiply(result, left, right, true); }

template <class T> T conjugate(T value) {
  if constexpr (is_complex<T>) value.imaginary = -value.imaginary;
  return value;
}
template <class T> T dot(auto *left, auto *right) {
  T sum = 0;
  each(left->extents(), [&](auto at) { sum = sum + conjugate(T(left->view()[at])) * T(right->view()[at]); });
  return sum;
}
MODEL auto DotProduct(auto *left, auto *right, void *, int) {
  return dot<decltype(*left->base * *right->base)>(left, right);
}
template <class T>
MODEL void DotProduct(T *result, auto *left, auto *right, void *, int) { *result = dot<T>(left, right); }

// Reductions. Each is a function that is given a loop over the values.

template <class T, int rank, Form form> auto reduce(Array<T, rank, form> *array, auto *mask, auto reduction) {
  auto from = array->view();
  return reduction(T(), [&](auto f) {
    each(from.extents, [&](auto at) {
      if (is_selected(mask, at)) f(from[at]);
    });
  });
}

template <class T, int rank, Form form>
void reduce_along(auto *result, Array<T, rank, form> *array, int dim, auto *mask, auto reduction) {
  auto from = array->view();
  auto to = result_of(result, from.extents.without(dim - 1));
  each(to.extents, [&](auto outer) {
    to[outer] = reduction(T(), [&](auto f) {
      for (int64_t i = 0; i < from.extents.along(dim - 1); i++)
        if (auto at = outer.inserting(dim - 1, i); is_selected(mask, at)) f(from[at]);
    });
  });
}

constexpr auto sum = []<class T>(T, auto values) {
  T all = 0;
  return values([&](T one) { all = all + one; }), all;
};
constexpr auto product = []<class T>(T, auto values) {
  T all = 1;
  return values([&](T one) { all = all * one; }), all;
};

// A NaN counts only if there is nothing else. The first of equals wins.
template <int sign> constexpr auto extreme = []<class T>(T, auto values) {
  T largest = is_same<T, float> ? __FLT_MAX__ : is_same<T, double> ? __DBL_MAX__ : __LDBL_MAX__, best = -sign * largest;
  if constexpr (__is_integral(T)) best = T(T(1) << (8 * sizeof(T) - 1)) - (sign < 0);
  bool is_first = true;
  values([&](T one) {
    if (is_first || best != best || (sign > 0 ? one > best : one < best)) best = one;
    is_first = false;
  });
  return best;
};

// Scaled against overflow. The scale cancels, so it needs no derivative, and the norm of zeros then has none either.
extern "C" double without_derivative(double) asm("enzyme.constant");
constexpr auto norm = []<class T>(T, auto values) {
  T scale = 0, squares = 0;
  values([&](T one) { scale = one > scale ? one : -one > scale ? -one : scale; });
  scale = without_derivative(scale);
  values([&](T one) { squares += scale > 0 ? (one / scale) * (one / scale) : one * one; });
  return scale > 0 ? scale * __builtin_elementwise_sqrt(squares) : squares;
};

#define REDUCTION(Name, reduction)                                                                                     \
  inline auto Name(auto *array, void *, int, int, auto *mask) { return reduce(array, mask, reduction); }               \
  inline void Name(auto *result, auto *array, void *, int, int, auto *mask) {                                          \
    *result = reduce(array, mask, reduction);                                                                          \
  }                                                                                                                    \
  inline void Name##Dim(auto *result, auto *array, int dim, void *, int, auto *mask) {                                 \
    reduce_along(result, array, dim, mask, reduction);                                                                 \
  }
REDUCTION(Sum, sum)
REDUCTION(Product, product)
REDUCTION(Maxval, extreme<1>)
REDUCTION(Minval, extreme<-1>)

MODEL auto Norm2(auto *array, auto...) { return reduce(array, (Absent *)nullptr, norm); }
MODEL void Norm2Dim(auto *result, auto *array, int dim, auto...) {
  reduce_along(result, array, dim, (Absent *)nullptr, norm);
}

// Inquiries.

MODEL int64_t Size(auto *array, auto...) { return array->size(); }
MODEL int64_t SizeDim(auto *array, int dim, auto...) { return array->extents().along(dim - 1); }
MODEL int64_t LboundDim(auto *array, int dim, auto...) { return array->dimensions[dim - 1].lower; }
