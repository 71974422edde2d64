// The models of allocation, assignment and pointers. `auto...` takes the arguments that a model has no use for.
#pragma once

#include "values.h"

enum Status { success = 0, not_allocated = 11, already_allocated = 12, out_of_memory = 19 };

inline int fail(Status status, bool has_stat, const void *file, int line) {
  if (has_stat) return status;
  stop(status == not_allocated       ? "DEALLOCATE of an object that is not allocated"
       : status == already_allocated ? "ALLOCATE of an object that is already allocated"
                                     : "ALLOCATE has run out of memory",
       file, line);
}

// ALLOCATE, in its steps. Those of a pointer are those of an allocatable, but that it may be associated already.

template <class T, int rank, Form form> bool is_taken(Array<T, rank, form> *array) {
  return form != pointer && array->base;
}

template <class T, int rank, Form form> void take_table(Array<T, rank, form> *array, const void *table) {
  if constexpr (is_class<T>) as_type(table, (T *)nullptr, [&](auto *type) { array->take_declared_type(type); });
}

template <class T, int rank, Form form>
MODEL void AllocatableSetBounds(Array<T, rank, form> *array, int dimension, int64_t lower, int64_t upper) {
  if constexpr (rank > 0)
    if (!is_taken(array)) {
      array->dimensions[dimension].lower = upper < lower ? 1 : lower;
      array->dimensions[dimension].extent = upper < lower ? 0 : upper - lower + 1;
    }
}
MODEL void PointerSetBounds(auto... all) { AllocatableSetBounds(all...); }

MODEL void AllocatableInitDerivedForAllocate(auto *array, const void *table, auto...) {
  if (!is_taken(array)) array->establish(), take_table(array, table);
}
MODEL void PointerNullifyDerived(auto... all) { AllocatableInitDerivedForAllocate(all...); }

MODEL void AllocatableInitCharacterForAllocate(auto *array, int64_t length, int kind, auto...) {
  if (!is_taken(array)) array->bytes = length > 0 ? length * kind : 0, array->establish();
}
MODEL void PointerNullifyCharacter(auto... all) { AllocatableInitCharacterForAllocate(all...); }

template <class T, int rank, Form form> MODEL void AllocatableApplyMold(Array<T, rank, form> *array, auto *mold, int) {
  if (is_taken(array)) return;
  if constexpr (is_class<T>) array->take_type(mold);
  if constexpr (is_text<T>) array->bytes = array->bytes ? array->bytes : mold->bytes;
  if constexpr (requires { array->take_bounds(mold); }) array->take_bounds(mold);
}
MODEL void PointerApplyMold(auto... all) { AllocatableApplyMold(all...); }

int allocate(auto *array, bool has_stat, const void *file, int line, auto fill) {
  if (is_taken(array)) return fail(already_allocated, has_stat, file, line);
  reserve(array);
  if (has_stat && !array->base) return out_of_memory;
  return fill(), success;
}

MODEL int PointerAllocate(auto *array, bool has_stat, auto *, const void *file, int line, auto...) {
  return allocate(array, has_stat, file, line, [&] { each_element(array, [](auto &one) { initialise(one); }); });
}
MODEL int AllocatableAllocate(auto *array, auto *, auto... others) { return PointerAllocate(array, others...); }

MODEL int AllocatableAllocateSource(auto *array, auto *source, bool has_stat, auto *, const void *file, int line) {
  return allocate(array, has_stat, file, line, [&] { put_all<true>(array, source); });
}
MODEL int PointerAllocateSource(auto... all) { return AllocatableAllocateSource(all...); }

// DEALLOCATE, and the ends of variables.

MODEL int AllocatableDeallocate(auto *array, bool has_stat, auto *, const void *file, int line) {
  if (!array->base) return fail(not_allocated, has_stat, file, line);
  return release(array), success;
}
MODEL int PointerDeallocate(auto... all) { return AllocatableDeallocate(all...); }

MODEL int AllocatableDeallocatePolymorphic(auto *array, const void *table, auto... others) {
  int status = AllocatableDeallocate(array, others...);
  return take_table(array, table), status;
}
MODEL int PointerDeallocatePolymorphic(auto... all) { return AllocatableDeallocatePolymorphic(all...); }

MODEL void Initialize(auto *array, auto...) { each_element(array, [](auto &one) { initialise(one); }); }
ARRAY finalise_all(Array<T, rank, form> *array) {
  if (array->base) each_element(array, [](auto &one) { finalise(one, rank > 0); });
}
MODEL void Finalize(auto *array, auto...) { finalise_all(array); }
MODEL void DestroyWithoutFinalization(auto *array) {
  if (array->base) each_element(array, [](auto &one) { destroy(one); });
}
MODEL void Destroy(auto *array) { finalise_all(array), DestroyWithoutFinalization(array); }

MODEL int MoveAlloc(auto *to, auto *from, const void *table, auto...) {
  if (to->base) release(to);
  if (from->base) associate(to, from), from->base = nullptr;
  else take_table(to, nullptr);
  return take_table(from, table), success;
}

// Assignment.

template <class T, int rank, Form form> bool has_shape_of(Array<T, rank, form> *array, auto *other) {
  bool is_equal = true;
  if constexpr (requires { array->take_bounds(other); })
    unrolled<rank>([&](int d) { is_equal &= array->dimensions[d].extent == other->dimensions[d].extent; });
  return is_equal;
}

template <bool takes_type, class T, int rank, Form form>
void assign_from_elsewhere(Array<T, rank, form> *to, auto *from, const void *file, int line) {
  if constexpr (form == allocatable) {
    bool fits = has_shape_of(to, from);
    if constexpr (takes_type && is_text<T>) fits &= to->bytes == from->bytes;
    if constexpr (takes_type && is_class<T>) fits &= to->addendum.table == from->addendum.table;
    if (!to->base || !fits) {
      if (to->base) release(to);
      if constexpr (takes_type && !has_static_size<T>) to->take_type(from);
      if constexpr (requires { to->take_bounds(from); }) to->take_bounds(from);
      reserve(to), Initialize(to);
    } else finalise_all(to);
  } else {
    if (!has_shape_of(to, from)) stop("the two sides of this assignment have different shapes", file, line);
    finalise_all(to);
  }
  put_all<false>(to, from);
}

// The two sides may overlap, as in `a(2:) = a(:n - 1)` and `list = list%rest`.
template <bool takes_type, class U, int rank, Form form>
void assign_array(auto *to, Array<U, rank, form> *from, const void *file, int line) {
  if constexpr (form == temporary) assign_from_elsewhere<takes_type>(to, from, file, line);
  else {
    auto copy = copy_of(from);
    assign_from_elsewhere<takes_type>(to, &copy, file, line);
    release<false>(&copy);
  }
}

template <class T, int rank, Form form> MODEL void Assign(Array<T, rank, form> *to, auto... others) {
  assign_array<is_text<T>>(to, others...);
}
MODEL void AssignPolymorphic(auto... all) { assign_array<true>(all...); }
MODEL void AssignExplicitLengthCharacter(auto... all) { assign_array<false>(all...); }

template <class T, int rank, Form form> MODEL void AssignTemporary(Array<T, rank, form> *to, auto *from, auto...) {
  if (form == allocatable && !to->base) {
    if constexpr (requires { to->take_bounds(from); }) to->take_bounds(from);
    to->take_type(from), reserve(to);
  }
  put_all<true>(to, from);
}

// An argument that must be contiguous is copied in and out.

MODEL void CopyInAssign(auto *copy, auto *variable, auto...) {
  copy->establish(), copy->take_type(variable), copy->take_bounds(variable), reserve(copy);
  put_all<true>(copy, variable);
}
template <class Variable> MODEL void CopyOutAssign(Variable *variable, auto *copy, auto...) {
  if constexpr (!is_same<Variable, Absent>) DestroyWithoutFinalization(variable), put_all<true>(variable, copy);
  release<false>(copy);
}

template <class T, int rank, Form form> MODEL bool IsContiguousUpTo(Array<T, rank, form> *array, int last) {
  bool is_contiguous = true;
  int64_t stride = array->element_size();
  unrolled<rank>([&](int d) {
    is_contiguous &= d >= last || array->dimensions[d].extent == 1 || array->dimensions[d].stride == stride;
    stride *= array->dimensions[d].extent;
  });
  return is_contiguous | (stride == 0);
}
MODEL bool IsContiguous(auto *array) { return IsContiguousUpTo(array, 15); }

// Pointers.

template <class Target> MODEL void PointerAssociate(auto *pointer, Target *target) { associate(pointer, target); }

template <class T, int rank, Form form>
MODEL void PointerAssociateLowerBounds(Array<T, rank, form> *pointer, auto *target, auto *bounds) {
  associate(pointer, target);
  unrolled<rank>([&](int d) { pointer->dimensions[d].lower = pointer->dimensions[d].extent ? bounds->view()[d] : 1; });
}

template <class T, int rank, Form form>
MODEL void PointerAssociateRemapping(Array<T, rank, form> *pointer, auto *target, auto *bounds, auto...) {
  int64_t stride = target->dimensions[0].stride;
  pointer->base = (T *)target->base;
  if constexpr (!has_static_size<T>) pointer->take_type(target);
  unrolled<rank>([&](int d) {
    AllocatableSetBounds(pointer, d, bounds->view()[Index<2>{0, d}], bounds->view()[Index<2>{1, d}]);
    pointer->dimensions[d].stride = stride, stride *= pointer->dimensions[d].extent;
  });
}
MODEL void PointerAssociateRemappingMonomorphic(auto... all) { PointerAssociateRemapping(all...); }

MODEL bool PointerIsAssociated(auto *pointer) { return pointer->base; }
template <class T, int rank, Form form, class Target>
MODEL bool PointerIsAssociatedWith(Array<T, rank, form> *pointer, Target *target) {
  if constexpr (is_same<Target, Absent>) return pointer->base;
  else {
    if (!target) return pointer->base;
    bool is_equal = pointer->base && (void *)pointer->base == target->base && has_shape_of(pointer, target);
    unrolled<rank>([&](int d) {
      is_equal &= pointer->dimensions[d].extent == 1 || pointer->dimensions[d].stride == target->dimensions[d].stride;
    });
    return is_equal && pointer->size() > 0 && pointer->element_size() == target->element_size();
  }
}
