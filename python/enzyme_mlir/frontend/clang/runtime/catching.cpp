/* Exceptions that a derivative catches. `catching.py` puts the calls in.

   They are real exceptions of the Itanium C++ ABI. Each is stopped right outside the call that throws it, and from there
   the derivative's own branches take it to a handler. */

#include <exception>
#include <typeinfo>
#include <unwind.h>

using Exception = _Unwind_Exception;

extern "C" {
void *__cxa_begin_catch(void *) noexcept, __cxa_end_catch();
}

void open_try() __asm__("enzyme.catch_try");
void stop(Exception *) __asm__("enzyme.catch_stop");
Exception *take() __asm__("enzyme.catch_take");
int matches(Exception *, const std::type_info *) __asm__("enzyme.catch_matches");
void end(void *) __asm__("enzyme.catch_end");
[[noreturn]] void resume(Exception *) __asm__("enzyme.catch_resume");

char objects[16] __asm__("enzyme.catch_objects");

namespace {

/* What the ABI puts before a thrown object. */
struct Header {
  union {
    const std::type_info *type;
    void *original; /* In an exception that `std::rethrow_exception` has made of another. */
  };
  void *destructor, *unexpected_handler, *terminate_handler, *next;
  int handler_count, handler_switch_value;
  void *action_record, *language_data, *catch_temporary;
  void *as_caught; /* What `__cxa_begin_catch` returns. */
  Exception exception;
};

constexpr unsigned long long OF_CXX = 0x474e5543432b2b00, OF_ANOTHER = OF_CXX | 1; /* "GNUCC++" */

thread_local Exception *stopped;

Header *header_before(void *end) { return static_cast<Header *>(end) - 1; }

} // namespace

void open_try() {}

void stop(Exception *exception) { stopped = exception; }

Exception *take() {
  Exception *exception = stopped;
  stopped = nullptr;
  return exception;
}

/* As the personality routine would decide. */
int matches(Exception *exception, const std::type_info *wanted) {
  if ((exception->exception_class | 1) != OF_ANOTHER) return false;
  Header *header = header_before(exception + 1);
  void *object = exception->exception_class == OF_ANOTHER ? header->original : exception + 1;
  const std::type_info *thrown = header_before(object)->type;
  if (thrown->__is_pointer_p()) object = *static_cast<void **>(object);
  if (!wanted->__do_catch(thrown, &object, 1)) return false;
  header->as_caught = object;
  return true;
}

/* The argument tells the analysis of memory that the thrown objects may be gone afterwards. */
void end(void *) { __cxa_end_catch(); }

void resume(Exception *exception) {
  _Unwind_Resume_or_Rethrow(exception);
  __cxa_begin_catch(exception); /* No one catches it. */
  std::terminate();
}
