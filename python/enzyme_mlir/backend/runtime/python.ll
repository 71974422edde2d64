; What every call from Python does. The interpreter lock guards the spare heaps.

@spare_heaps = internal global [16 x ptr] zeroinitializer
@spare_count = internal global i64 0

@enzyme.out_of_memory = external constant i8
declare ptr @enzyme.new_heap()
declare void @enzyme.delete_heap(ptr)
declare i64 @enzyme.sweep(ptr)
declare void @enzyme.recycle(ptr, ptr)
declare ptr @enzyme.interruptible(ptr, ptr, ptr, ptr)
declare void @free(ptr)

declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyErr_Occurred()
declare ptr @PyBytes_FromString(ptr)
declare ptr @PyCapsule_New(ptr, ptr, ptr)
declare ptr @PyCapsule_GetPointer(ptr, ptr)
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
declare ptr @PyArray_NewFromDescr(ptr, ptr, i32, ptr, ptr, ptr, i32, ptr)
declare i32 @PyArray_SetBaseObject(ptr, ptr)

define internal ptr @take_heap() {
  %count = load i64, ptr @spare_count
  %none = icmp eq i64 %count, 0
  br i1 %none, label %make, label %take
take:
  %last = sub i64 %count, 1
  store i64 %last, ptr @spare_count
  %cell = getelementptr ptr, ptr @spare_heaps, i64 %last
  %spare = load ptr, ptr %cell
  ret ptr %spare
make:
  %fresh = call ptr @enzyme.new_heap()
  ret ptr %fresh
}

define internal void @give_heap(ptr %heap) {
  %count = load i64, ptr @spare_count
  %full = icmp eq i64 %count, 16
  br i1 %full, label %delete, label %keep
keep:
  %cell = getelementptr ptr, ptr @spare_heaps, i64 %count
  store ptr %heap, ptr %cell
  %more = add i64 %count, 1
  store i64 %more, ptr @spare_count
  ret void
delete:
  call void @enzyme.delete_heap(ptr %heap)
  ret void
}

; Run `function(argument)` without the interpreter lock. Returns null, or the message of its failure.
define ptr @enzyme.run(ptr %function, ptr %argument, ptr %peak) {
  %heap = call ptr @take_heap()
  %refused = icmp eq ptr %heap, null
  br i1 %refused, label %fail, label %run
run:
  %thread = call ptr @PyEval_SaveThread()
  %failure = call ptr @enzyme.interruptible(ptr %thread, ptr %heap, ptr %function, ptr %argument)
  %bytes = call i64 @enzyme.sweep(ptr %heap)
  call void @PyEval_RestoreThread(ptr %thread)
  call void @give_heap(ptr %heap)
  store i64 %bytes, ptr %peak
  ret ptr %failure
fail:
  ret ptr @enzyme.out_of_memory
}

; What a call that failed returns: the message, or null if a signal's handler has raised.
define ptr @enzyme.report(ptr %failure) {
  %exception = call ptr @PyErr_Occurred()
  %has_raised = icmp ne ptr %exception, null
  br i1 %has_raised, label %raised, label %failed
raised:
  ret ptr null
failed:
  %message = call ptr @PyBytes_FromString(ptr %failure)
  ret ptr %message
}

define internal void @take_back(ptr %data) {
  %heap = call ptr @take_heap()
  %refused = icmp eq ptr %heap, null
  br i1 %refused, label %release, label %recycle
recycle:
  call void @enzyme.recycle(ptr %heap, ptr %data)
  call void @give_heap(ptr %heap)
  ret void
release:
  %block = getelementptr i8, ptr %data, i64 -64
  call void @free(ptr %block)
  ret void
}

define internal void @destroy_capsule(ptr %capsule) {
  %data = call ptr @PyCapsule_GetPointer(ptr %capsule, ptr null)
  call void @take_back(ptr %data)
  ret void
}

; A NumPy array over a detached block, which returns to a heap when the array dies. Null if Python raised.
define ptr @enzyme.adopt(ptr %class, ptr %dtype, i32 %rank, ptr %shape, ptr %base, ptr %data) {
  %capsule = call ptr @PyCapsule_New(ptr %base, ptr null, ptr @destroy_capsule)
  %no_capsule = icmp eq ptr %capsule, null
  br i1 %no_capsule, label %drop_block, label %make
make:
  call void @Py_IncRef(ptr %dtype)
  %writable = add i32 0, 1024
  %array = call ptr @PyArray_NewFromDescr(ptr %class, ptr %dtype, i32 %rank, ptr %shape, ptr null, ptr %data, i32 %writable, ptr null)
  %no_array = icmp eq ptr %array, null
  br i1 %no_array, label %drop_capsule, label %done
done:
  call i32 @PyArray_SetBaseObject(ptr %array, ptr %capsule)
  ret ptr %array
drop_capsule:
  call void @Py_DecRef(ptr %capsule)
  ret ptr null
drop_block:
  call void @take_back(ptr %base)
  ret ptr null
}
