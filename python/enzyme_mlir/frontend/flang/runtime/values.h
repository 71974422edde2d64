// The life of one value: its default, its copy, its assignment and its end. Derived types do each part by part.
#pragma once

#include "arrays.h"

extern "C" void *AllocateValidatedPointerPayload(size_t, int);

// These may recurse, as a type may contain itself. They are `cold` only to say that they need not be inlined.
#define OF_A_TYPE template <Derived T> [[gnu::cold]] void

OF_A_TYPE initialise(T &);
OF_A_TYPE duplicate(T &to, T &from);
OF_A_TYPE assign(T &to, T &from);
OF_A_TYPE finalise(T &, bool in_array = false);
OF_A_TYPE destroy(T &);

// Numbers, and the parts that are arrays.

void initialise(auto &) {}
template <class T> void duplicate(T &to, T &from) { to = from; }  // Into memory that holds nothing yet.
template <class T> void assign(T &to, T &from) { duplicate(to, from); }
void finalise(auto &, bool = false) {}
void destroy(auto &) {}

template <class T, int64_t count> void each_cell(auto f, Fixed<T, count> &first, auto &...others) {
  for (int64_t i = 0; i < count; i++) f(first.cells[i], others.cells[i]...);
}
#define FIXED template <class T, int64_t count> void
FIXED initialise(Fixed<T, count> &all) { each_cell([](T &one) { initialise(one); }, all); }
FIXED duplicate(Fixed<T, count> &to, Fixed<T, count> &from) {
  each_cell([](T &a, T &b) { duplicate(a, b); }, to, from);
}
FIXED assign(Fixed<T, count> &to, Fixed<T, count> &from) { each_cell([](T &a, T &b) { assign(a, b); }, to, from); }
FIXED finalise(Fixed<T, count> &all, bool = false) { each_cell([](T &one) { finalise(one, true); }, all); }
FIXED destroy(Fixed<T, count> &all) { each_cell([](T &one) { destroy(one); }, all); }

// Whole arrays.

#define ARRAY template <class T, int rank, Form form> void

ARRAY each_element(Array<T, rank, form> *array, auto f) {
  if constexpr (has_table<T>)
    with_dynamic_type(array, [&](auto *typed) {
      auto all = typed->view();
      each(all.extents, [&](auto at) { f(all[at]); });
    });
}

// One element of an array from one of another. Text is cut or padded.
template <bool is_new, class T> void put(const auto &to, T &cell, const auto &from, auto &value) {
  if constexpr (is_text<T>) {
    int64_t size = sizeof(T), given = from.bytes / size;
    for (int64_t i = 0; i < to.bytes / size; i++) (&cell.first)[i] = i < given ? (&value.first)[i] : ' ';
  } else if constexpr (!has_table<T>) cell = value;
  else if constexpr (is_new) duplicate(cell, (T &)value);
  else assign(cell, (T &)value);
}

// Elements go by the dynamic type of `to`.
template <bool is_new> void put_all(auto *to, auto *from) {
  with_dynamic_type(to, [&]<class T, int rank, Form form>(Array<T, rank, form> *typed) {
    auto target = typed->view();
    auto source = seen_as<T>(from)->view();
    each(target.extents, [&](auto at) { put<is_new>(target, target[at], source, source[at]); });
  });
}

// Both have the same dynamic type. So neither needs steps in bytes, which would hide where the parts of an element lie.
template <bool is_new, class Part> void put_all_alike(Part &to, Part &from) {
  with_dynamic_type(&to, [&](auto *typed) { put_all<is_new>(typed, decltype(typed)(&from)); });
}

// Give it memory for its extents.
ARRAY reserve(Array<T, rank, form> *array) {
  int64_t bytes = array->size() * array->element_size();
  array->set_strides();
  array->base = (T *)(form == pointer ? AllocateValidatedPointerPayload(bytes, 0) : malloc(bytes > 0 ? bytes : 1));
}

template <bool finalises = true, class T, int rank, Form form> void release(Array<T, rank, form> *array) {
  if constexpr (finalises) each_element(array, [](auto &one) { finalise(one, rank > 0); });
  each_element(array, [](auto &one) { destroy(one); });
  free(array->base);
  array->base = nullptr;
}

// Make `to` describe the memory that `from` does.
template <class T, int rank, Form form> void associate(Array<T, rank, form> *to, auto *from) {
  to->base = (T *)from->base;
  to->take_type(from);
  unrolled<rank>([&](int d) {
    to->dimensions[d].lower = from->dimensions[d].lower, to->dimensions[d].extent = from->dimensions[d].extent;
    to->dimensions[d].stride = from->dimensions[d].stride;
  });
}

// A contiguous copy, with copies of all its allocatable parts.
template <class T, int rank, Form form> Array<T, rank, temporary> copy_of(Array<T, rank, form> *array) {
  Array<T, rank, temporary> copy;
  copy.establish(), copy.take_type(array), copy.take_bounds(array), reserve(&copy);
  put_all<true>(&copy, array);
  return copy;
}

// The parts that are pointers or allocatable.

#define PART(form) template <class T, int rank, int64_t length> void
#define OF(form) Component<T, rank, form, length> &

PART(pointer) duplicate(OF(pointer) to, OF(pointer) from) {
  to.establish(), to.type = from.type, associate(&to, &from);
}
PART(allocatable) duplicate(OF(allocatable) to, OF(allocatable) from) {
  to.establish();
  if (from.base) to.take_type(&from), to.take_bounds(&from), reserve(&to), put_all_alike<true>(to, from);
}
PART(allocatable) finalise(OF(allocatable) part, bool = false) {
  if (part.base) each_element(&part, [](auto &one) { finalise(one, rank > 0); });
}
PART(allocatable) destroy(OF(allocatable) part) {
  if (part.base) release<false>(&part);
}
PART(allocatable) assign(OF(allocatable) to, OF(allocatable) from) {
  destroy(to);
  if (!from.base) return;
  to.take_type(&from), to.take_bounds(&from), reserve(&to);
  each_element(&to, [](auto &one) { initialise(one); });
  put_all_alike<false>(to, from);
}

// Derived types.

// An argument of a final procedure or of a defined assignment.
template <bool is_described, class T> auto passed(T &value) {
  struct Argument {
    Array<T, 0, section> descriptor;
    operator void *() { return is_described ? (void *)&descriptor : descriptor.base; }
  } argument;
  argument.descriptor.establish(), argument.descriptor.base = &value;
  return argument;
}

OF_A_TYPE initialise(T &value) { value.set_defaults(); }
OF_A_TYPE duplicate(T &to, T &from) { to.visit([](auto &a, auto &b) { duplicate(a, b); }, from); }
OF_A_TYPE destroy(T &value) { value.visit([](auto &part) { destroy(part); }); }
OF_A_TYPE assign(T &to, T &from) {
  to.visit(
      [](auto &a, auto &b) {
        if constexpr (requires { a.defined_assignment(b); }) a.defined_assignment(b);
        else assign(a, b);
      },
      from);
}
OF_A_TYPE finalise(T &value, bool in_array) {
  if constexpr (requires { value.final_procedure(in_array); }) value.final_procedure(in_array);
  value.visit([](auto &part) { finalise(part); });
}
