; Generated from python.c by tools/generate-runtime. Do not edit.
@enzyme.out_of_memory = external constant [0 x i8], align 1
@spare_count = internal global i64 0, align 8
@spare_heaps = internal global [16 x ptr] zeroinitializer, align 8
define ptr @enzyme.run(ptr %0, ptr %1, ptr %2) {
  %4 = call ptr @take_heap()
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %9, label %5
5:
  %6 = call ptr @PyEval_SaveThread()
  %7 = call ptr @enzyme.interruptible(ptr %6, ptr nonnull %4, ptr %0, ptr %1)
  %8 = call i64 @enzyme.sweep(ptr nonnull %4)
  call void @PyEval_RestoreThread(ptr %6)
  call void @give_heap(ptr nonnull %4)
  store i64 %8, ptr %2, align 8
  br label %9
9:
  %.0 = phi ptr [ %7, %5 ], [ @enzyme.out_of_memory, %3 ]
  ret ptr %.0
}
define internal ptr @take_heap() {
  %1 = load i64, ptr @spare_count, align 8
  %.not = icmp eq i64 %1, 0
  br i1 %.not, label %6, label %2
2:
  %3 = add i64 %1, -1
  store i64 %3, ptr @spare_count, align 8
  %4 = getelementptr inbounds nuw ptr, ptr @spare_heaps, i64 %3
  %5 = load ptr, ptr %4, align 8
  br label %8
6:
  %7 = call ptr @enzyme.new_heap()
  br label %8
8:
  %9 = phi ptr [ %5, %2 ], [ %7, %6 ]
  ret ptr %9
}
declare ptr @PyEval_SaveThread()
declare ptr @enzyme.interruptible(ptr, ptr, ptr, ptr)
declare i64 @enzyme.sweep(ptr)
declare void @PyEval_RestoreThread(ptr)
define internal void @give_heap(ptr %0) {
  %2 = load i64, ptr @spare_count, align 8
  %3 = icmp eq i64 %2, 16
  br i1 %3, label %4, label %5
4:
  call void @enzyme.delete_heap(ptr %0)
  br label %8
5:
  %6 = add i64 %2, 1
  store i64 %6, ptr @spare_count, align 8
  %7 = getelementptr inbounds nuw ptr, ptr @spare_heaps, i64 %2
  store ptr %0, ptr %7, align 8
  br label %8
8:
  ret void
}
define ptr @enzyme.report(ptr %0) {
  %2 = call ptr @PyErr_Occurred()
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %3, label %5
3:
  %4 = call ptr @PyBytes_FromString(ptr %0)
  br label %5
5:
  %6 = phi ptr [ %4, %3 ], [ null, %1 ]
  ret ptr %6
}
declare ptr @PyErr_Occurred()
declare ptr @PyBytes_FromString(ptr)
define ptr @enzyme.adopt(ptr %0, ptr %1, i32 %2, ptr %3, ptr %4, ptr %5) {
  %7 = call ptr @PyCapsule_New(ptr %4, ptr null, ptr nonnull @destroy_capsule)
  %.not = icmp eq ptr %7, null
  br i1 %.not, label %8, label %9
8:
  call void @take_back(ptr %4)
  br label %14
9:
  call void @Py_IncRef(ptr %1)
  %10 = call ptr @PyArray_NewFromDescr(ptr %0, ptr %1, i32 %2, ptr %3, ptr null, ptr %5, i32 1024, ptr null)
  %.not14 = icmp eq ptr %10, null
  br i1 %.not14, label %13, label %11
11:
  %12 = call i32 @PyArray_SetBaseObject(ptr nonnull %10, ptr nonnull %7)
  br label %14
13:
  call void @Py_DecRef(ptr nonnull %7)
  br label %14
14:
  %.0 = phi ptr [ null, %8 ], [ %10, %13 ], [ %10, %11 ]
  ret ptr %.0
}
declare ptr @PyCapsule_New(ptr, ptr, ptr)
define internal void @destroy_capsule(ptr %0) {
  %2 = call ptr @PyCapsule_GetPointer(ptr %0, ptr null)
  call void @take_back(ptr %2)
  ret void
}
define internal void @take_back(ptr %0) {
  %2 = call ptr @take_heap()
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %4, label %3
3:
  call void @enzyme.recycle(ptr nonnull %2, ptr %0)
  call void @give_heap(ptr nonnull %2)
  br label %6
4:
  %5 = call ptr @block_of(ptr %0)
  call void @free(ptr %5)
  br label %6
6:
  ret void
}
declare void @Py_IncRef(ptr)
declare ptr @PyArray_NewFromDescr(ptr, ptr, i32, ptr, ptr, ptr, i32, ptr)
declare i32 @PyArray_SetBaseObject(ptr, ptr)
declare void @Py_DecRef(ptr)
declare ptr @enzyme.new_heap()
declare void @enzyme.delete_heap(ptr)
declare ptr @PyCapsule_GetPointer(ptr, ptr)
declare void @enzyme.recycle(ptr, ptr)
declare void @free(ptr)
define internal ptr @block_of(ptr %0) #1 {
  %2 = getelementptr inbounds i8, ptr %0, i64 -64
  ret ptr %2
}
attributes #1 = { inlinehint nounwind }
