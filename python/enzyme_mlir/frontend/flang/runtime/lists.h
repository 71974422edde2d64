// The models of the temporaries that grow.
#pragma once

#include "values.h"

// An array constructor whose length is not known beforehand. This has the room that flang leaves for it.

template <class T> struct Constructor {
  Array<T, 1, allocatable> *array;
  int64_t size, capacity;
  bool takes_length;  // From the first text.

  // Make room for so many more elements, and return the position of the first.
  int64_t extend(int64_t count) {
    if (!array->base || size + count > capacity) {
      auto old = array->view();
      capacity = size + count > capacity ? 2 * size + count : capacity;
      array->set_extents({capacity}), reserve(array);
      auto larger = array->view();
      for (int64_t i = 0; i < size; i++) put<true>(larger, larger[i], old, old[i]), destroy(old[i]);
      free(old.base);
    }
    array->dimensions[0].extent = size += count;
    return size - count;
  }
};

template <class T>
MODEL void InitArrayConstructorVector(void *constructor, Array<T, 1, allocatable> *array, bool takes_length, auto...) {
  auto *all = (Constructor<T> *)constructor;
  all->array = array, all->size = 0, all->capacity = array->size(), all->takes_length = takes_length;
}

template <class T, int rank, Form form>
MODEL void PushArrayConstructorValue(void *constructor, Array<T, rank, form> *values) {
  auto *all = (Constructor<T> *)constructor;
  if (is_text<T> && all->takes_length && !all->array->base) all->array->bytes = values->bytes;
  int64_t first = all->extend(values->size());
  auto to = all->array->view();
  auto from = values->view();
  each(from.extents, [&](auto at) { put<true>(to, to[first + at.among(from.extents)], from, from[at]); });
}
template <class Declared, class... Others, int rank, Form form>
MODEL void PushArrayConstructorValue(void *constructor, Array<Class<Declared, Others...>, rank, form> *values) {
  PushArrayConstructorValue(constructor, seen_as<Declared>(values));
}

template <class T> MODEL void PushArrayConstructorSimpleScalar(void *constructor, T *value) {
  int64_t position = ((Constructor<T> *)constructor)->extend(1);
  duplicate(((Constructor<T> *)constructor)->array->base[position], *value);
}

// FORALL and WHERE save what they will assign, and where, in stacks of descriptors.

struct Stack {
  void **descriptors;
  int64_t size, capacity;

  template <class T, int rank, Form form> void push(Array<T, rank, form> *array) {
    if (size == capacity) {
      void **larger = (void **)malloc((capacity = 2 * capacity + 8) * sizeof *larger);
      for (int64_t i = 0; i < size; i++) larger[i] = descriptors[i];
      free(descriptors), descriptors = larger;
    }
    auto *kept = (Array<T, rank, section> *)malloc(sizeof *array);
    associate(kept, array), descriptors[size++] = kept;
  }
};

MODEL void *CreateValueStack(auto...) {
  auto *stack = (Stack *)malloc(sizeof(Stack));
  stack->descriptors = nullptr, stack->size = stack->capacity = 0;
  return stack;
}
MODEL void *CreateDescriptorStack(auto...) { return CreateValueStack(); }

MODEL void PushDescriptor(void *stack, auto *array) { ((Stack *)stack)->push(array); }
template <class T, int rank, Form form> MODEL void PushValue(void *stack, Array<T, rank, form> *array) {
  Array<T, rank, temporary> copy;
  copy.establish(), copy.take_type(array), copy.take_bounds(array), reserve(&copy);
  if constexpr (!has_table<T>) put_all<true>(&copy, array);
  else  // As in the library, the copy shares its allocatable parts.
    with_dynamic_type(&copy, [&]<class U>(Array<U, rank, temporary> *typed) {
      each(copy.extents(), [&](auto at) { typed->view()[at] = seen_as<U>(array)->view()[at]; });
    });
  ((Stack *)stack)->push(&copy);
}

template <class T, int rank, Form form> MODEL void DescriptorAt(void *stack, int64_t i, Array<T, rank, form> *array) {
  array->establish(), associate(array, (Array<T, rank, section> *)((Stack *)stack)->descriptors[i]);
}
MODEL void ValueAt(auto... all) { DescriptorAt(all...); }

MODEL void DestroyDescriptorStack(void *stack) {
  auto *all = (Stack *)stack;
  for (int64_t i = 0; i < all->size; i++) free(all->descriptors[i]);
  free(all->descriptors), free(all);
}
MODEL void DestroyValueStack(void *stack) {
  auto *all = (Stack *)stack;
  for (int64_t i = 0; i < all->size; i++) free(*(void **)all->descriptors[i]);  // A descriptor starts with its data.
  DestroyDescriptorStack(stack);
}
