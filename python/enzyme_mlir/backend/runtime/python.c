/* What every call from Python does: run on a heap, report a failure, and turn results into NumPy arrays. */

#include "runtime.h"

enum { MOST_SPARE_HEAPS = 16 };

/* The interpreter lock guards these. */
static Heap *spare_heaps[MOST_SPARE_HEAPS];
static size_t spare_count;

static Heap *take_heap(void) { return spare_count ? spare_heaps[--spare_count] : new_heap(); }

static void give_heap(Heap *heap) {
  if (spare_count == MOST_SPARE_HEAPS) delete_heap(heap);
  else spare_heaps[spare_count++] = heap;
}

/* Run `task(argument)` without the interpreter lock. */
Failure run(Task *task, void *argument, int64_t *peak_bytes) {
  Heap *heap = take_heap();
  if (!heap) return out_of_memory;
  PyThreadState *state = PyEval_SaveThread();
  Failure failure = interruptible(state, heap, task, argument);
  int64_t peak = sweep(heap);
  PyEval_RestoreThread(state);
  give_heap(heap);
  *peak_bytes = peak;
  return failure;
}

/* What a call that failed returns to Python: the message, or null if a signal's handler has raised. */
PyObject *report(Failure failure) { return PyErr_Occurred() ? nullptr : PyBytes_FromString(failure); }

static void take_back(void *data) {
  Heap *heap = take_heap();
  if (heap) {
    recycle(heap, data);
    give_heap(heap);
  } else {
    free(block_of(data));
  }
}

static void destroy_capsule(PyObject *capsule) { take_back(PyCapsule_GetPointer(capsule, nullptr)); }

/* A NumPy array over a detached block, which returns to a heap when the array dies. Null if Python raised. */
PyObject *adopt(PyObject *class, PyObject *dtype, int rank, const int64_t *shape, void *base, void *data) {
  PyObject *capsule = PyCapsule_New(base, nullptr, destroy_capsule);
  if (!capsule) {
    take_back(base);
    return nullptr;
  }
  Py_IncRef(dtype); // NumPy steals a reference to this, and then one to the capsule.
  PyObject *array = PyArray_NewFromDescr(class, dtype, rank, shape, nullptr, data, NPY_ARRAY_WRITEABLE, nullptr);
  if (array) PyArray_SetBaseObject(array, capsule);
  else Py_DecRef(capsule);
  return array;
}
