// Descriptors with their type and rank known, and loops over their elements.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Starts a function that stands for the one of this name in flang's library, without its prefix and its kinds.
#define MODEL inline

extern "C" {
void *malloc(size_t);
void free(void *);
[[noreturn]] void _FortranAReportFatalUserError(const char *message, const void *file, int line);
}

[[noreturn]] inline void stop(const char *message, const void *file = nullptr, int line = 0) {
  _FortranAReportFatalUserError(message, file, line);
}

// The types of elements. A derived type is a struct that tables.py writes.

template <class Part> struct Complex {
  Part real, imaginary;
  Complex() = default;
  Complex(Part real, Part imaginary = 0) : real(real), imaginary(imaginary) {}
  template <class Other> Complex(Complex<Other> other) : real(other.real), imaginary(other.imaginary) {}
  Complex &operator=(const Complex &other) { return real = other.real, imaginary = other.imaginary, *this; }
  friend Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
  }
  friend bool operator==(Complex a, Complex b) { return a.real == b.real && a.imaginary == b.imaginary; }
};

template <class Bits> struct Logical {
  Bits bits;
  Logical() = default;
  Logical(bool truth) : bits(truth) {}
  operator bool() const { return bits; }
  friend Logical operator+(Logical a, Logical b) { return bool(a) || bool(b); }
  friend Logical operator*(Logical a, Logical b) { return bool(a) && bool(b); }
};

template <class Letter> struct Text { Letter first; };  // The descriptor has its length.
template <class Declared, class... Extensions> struct Class {};
template <class T, int64_t count> struct Fixed { T cells[count]; };
struct Opaque {};
struct Absent {};

template <class A, class B> constexpr bool is_same = __is_same(A, B);
template <class T> constexpr bool is_text = false;
template <class Letter> constexpr bool is_text<Text<Letter>> = true;
template <class T> constexpr bool is_class = false;
template <class... Types> constexpr bool is_class<Class<Types...>> = true;
template <class T> constexpr bool is_complex = false;
template <class Part> constexpr bool is_complex<Complex<Part>> = true;
template <class T> concept Derived = requires { T::table(); };
template <class T> constexpr bool has_table = Derived<T> || is_class<T> || is_same<T, Opaque>;
template <class T> constexpr bool has_static_size = !is_text<T> && !is_class<T>;

// The numbers of ISO_Fortran_binding.h.
constexpr int version = 20240719;
template <class T> constexpr int type_code = has_table<T> ? 42 : 7 + __builtin_ctz(sizeof(T) | 16);
template <> inline constexpr int type_code<float> = 27;
template <> inline constexpr int type_code<double> = 28;
template <> inline constexpr int type_code<long double> = 29;
template <class Part> constexpr int type_code<Complex<Part>> = type_code<Part> + 7;
template <class Bits>
constexpr int type_code<Logical<Bits>> = sizeof(Bits) == 1 ? 39 : 12 + __builtin_ctz(sizeof(Bits));
template <class Letter> constexpr int type_code<Text<Letter>> = sizeof(Letter) == 1 ? 40 : 42 + sizeof(Letter) / 2;

// Loops over dimensions are unrolled by the templates, so that every index and extent ends up in a register.

template <int count> void unrolled(auto f) {
  if constexpr (count > 0) unrolled<count - 1>(f), f(count - 1);
}

template <int rank> struct Index {
  int64_t of[rank];  // From zero.

  int64_t product() const {
    int64_t all = 1;
    unrolled<rank>([&](int d) { all *= of[d]; });
    return all;
  }
  int64_t along(int dimension) const {
    int64_t found = 0;
    unrolled<rank>([&](int d) { found = d == dimension ? of[d] : found; });
    return found;
  }
  Index with(int dimension, int64_t value) const {
    Index changed;
    unrolled<rank>([&](int d) { changed.of[d] = d == dimension ? value : of[d]; });
    return changed;
  }
  auto without(int dimension) const {
    Index<rank - 1> fewer;
    unrolled<rank - 1>([&](int d) { fewer.of[d] = d < dimension ? +of[d] : +of[d + 1]; });
    return fewer;
  }
  auto inserting(int dimension, int64_t value) const {
    Index<rank + 1> more;
    unrolled<rank + 1>([&](int d) { more.of[d] = d == dimension ? value : along(d < dimension ? d : d - 1); });
    return more;
  }
  // Its position in an array of these extents, in Fortran's order.
  int64_t among(const Index &extents) const {
    int64_t position = 0;
    unrolled<rank>([&](int d) { position = position * extents.of[rank - 1 - d] + of[rank - 1 - d]; });
    return position;
  }
};

template <int rank, int dimension = rank> void each(const Index<rank> &extents, auto f, Index<rank> at = {}) {
  if constexpr (dimension == 0) f(at);
  else
    for (int64_t i = 0, end = extents.of[dimension - 1]; i < end; i++)
      each<rank, dimension - 1>(extents, f, at.with(dimension - 1, i));
}

enum Form { section, pointer, allocatable, temporary };  // The last two are contiguous.

struct Dimension { int64_t lower, extent, stride; };
template <bool is_there> struct Addendum {};
template <> struct Addendum<true> { const void *table; int64_t unused; };

template <class T, int rank, Form form> struct Array {
  T *base;
  int64_t bytes;  // Of one element.
  int32_t version;
  int8_t stated_rank, type, attribute, has_addendum;
  Dimension dimensions[rank];
  [[no_unique_address]] Addendum<has_table<T>> addendum;

  int64_t element_size() const {
    if constexpr (has_static_size<T>) return sizeof(T);
    else return bytes;
  }
  Index<rank> extents() const {
    Index<rank> all;
    unrolled<rank>([&](int d) { all.of[d] = dimensions[d].extent; });
    return all;
  }
  int64_t size() const { return extents().product(); }

  // What the loops need, read once. A scalar stands for an array of any shape.
  struct View {
    T *base;
    int64_t bytes;
    Index<rank> extents, strides;

    template <int any> T &operator[](const Index<any> &at) const {
      if constexpr (rank == 0) return *base;
      else if constexpr (form >= allocatable && has_static_size<T>) return base[at.among(extents)];
      else {
        int64_t offset = 0;
        if constexpr (__is_arithmetic(T)) {
          unrolled<rank>([&](int d) { offset += at.of[d] * (strides.of[d] / int64_t(sizeof(T))); });
          return base[offset];
        }
        unrolled<rank>([&](int d) { offset += at.of[d] * strides.of[d]; });
        return *(T *)((char *)base + offset);
      }
    }
    T &operator[](int64_t at) const { return (*this)[Index<1>{at}]; }
  };
  View view() const {
    View all = {base, element_size(), extents()};
    unrolled<rank>([&](int d) { all.strides.of[d] = dimensions[d].stride; });
    return all;
  }

  // Make it the descriptor of nothing, with its declared type.
  void establish() {
    base = nullptr, version = ::version, stated_rank = rank, type = type_code<T>;
    attribute = form == pointer ? 1 : form == allocatable ? 2 : 0, has_addendum = has_table<T>;
    if constexpr (has_table<T>) addendum.table = nullptr, addendum.unused = 0;
    if constexpr (!is_text<T>) take_declared_type((T *)nullptr);
    set_extents({});
  }
  template <class Declared, class... Others> void take_declared_type(Class<Declared, Others...> *) {
    take_declared_type((Declared *)nullptr);
  }
  template <class Declared> void take_declared_type(Declared *) {
    bytes = sizeof(Declared);
    if constexpr (Derived<Declared>) addendum.table = Declared::table();
  }

  // Take over what only the run can tell of the elements.
  void take_type(const auto *other) {
    bytes = other->element_size();
    if constexpr (has_table<T> && requires { other->addendum.table; }) addendum.table = other->addendum.table;
  }

  void set_extents(const Index<rank> &extents) {
    unrolled<rank>([&](int d) { dimensions[d].lower = 1, dimensions[d].extent = extents.of[d]; });
    set_strides();
  }
  template <class U, Form other_form> void take_bounds(const Array<U, rank, other_form> *other) {
    set_extents(other->extents());
    unrolled<rank>([&](int d) { dimensions[d].lower = dimensions[d].extent ? other->dimensions[d].lower : 1; });
  }
  void set_strides() {
    int64_t stride = element_size();
    unrolled<rank>([&](int d) { dimensions[d].stride = stride, stride *= dimensions[d].extent; });
  }
};

// A member of a derived type. Text has its declared length in bytes, which is 0 if it is deferred.
template <class T, int rank, Form form, int64_t length> struct Component : Array<T, rank, form> {
  void establish() { this->bytes = length, Array<T, rank, form>::establish(); }
};

// Call `f` with a null pointer to the type that a table describes, which is among these.
template <class Declared, class... Others> void as_type(const void *table, Class<Declared, Others...> *, auto f) {
  if (!((table == Others::table() && (f((Others *)nullptr), true)) || ...)) {
    if (table && table != Declared::table()) stop("a differentiated procedure meets a type that Enzyme has not seen");
    f((Declared *)nullptr);
  }
}

// Call `f` with the descriptor as one of its dynamic type.
template <class T, int rank, Form form> void with_dynamic_type(Array<T, rank, form> *array, auto f) {
  if constexpr (!is_class<T>) f(array);
  else as_type(array->addendum.table, (T *)nullptr, [&]<class U>(U *) { f((Array<U, rank, form> *)array); });
}

// The descriptor with elements of type U, which is its own or a parent of its own.
template <class U, class T, int rank, Form form> auto seen_as(Array<T, rank, form> *array) {
  if constexpr (is_same<T, U> || !has_table<T>) return array;
  else return (Array<U, rank, section> *)array;
}

// Call `f` with the view of an optional argument, if it is there.
template <class Optional> void if_present(Optional *array, auto f) {
  if constexpr (!is_same<Optional, Absent>)
    if (array) f(array->view());
}
