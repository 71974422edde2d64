; Generated from tapes.c by tools/generate-runtime. Do not edit.
@no_heap = internal constant i8 0, align 1
define void @enzyme.seal(i64 %0) {
  %2 = inttoptr i64 %0 to ptr
  %3 = call ptr @block_of(ptr %2)
  %4 = getelementptr inbounds nuw i8, ptr %3, i64 56
  store i8 1, ptr %4, align 8
  ret void
}
define internal ptr @block_of(ptr %0) #1 {
  %2 = getelementptr inbounds i8, ptr %0, i64 -64
  ret ptr %2
}
define void @enzyme.keep(ptr %0) {
  %2 = call ptr @enzyme.current_heap()
  br label %3
3:
  %4 = load ptr, ptr %2, align 8
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %7, label %5
5:
  %6 = call ptr @block_of(ptr %0)
  call void @make_dependant(ptr nonnull %4, ptr %6)
  br label %3
7:
  ret void
}
declare ptr @enzyme.current_heap()
define internal void @make_dependant(ptr %0, ptr %1) {
  %3 = call ptr @data_of(ptr %0)
  %4 = call i64 @enzyme.detach(ptr %3)
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 16
  store ptr @no_heap, ptr %5, align 16
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 48
  %7 = load ptr, ptr %6, align 16
  store ptr %7, ptr %0, align 64
  store ptr %0, ptr %6, align 16
  ret void
}
define i64 @enzyme.resume(i64 %0, i1 %1) {
  %3 = call ptr @enzyme.current_heap()
  %4 = inttoptr i64 %0 to ptr
  %5 = call ptr @block_of(ptr %4)
  %6 = getelementptr inbounds nuw i8, ptr %5, i64 48
  %7 = load ptr, ptr %6, align 16
  br label %8
8:
  %.018 = phi ptr [ %7, %2 ], [ %10, %17 ]
  %.0 = phi i64 [ 0, %2 ], [ %12, %17 ]
  %.not = icmp eq ptr %.018, null
  br i1 %.not, label %18, label %9
9:
  %10 = load ptr, ptr %.018, align 64
  %11 = call i64 @rewind_block(ptr nonnull %.018, i1 %1)
  %12 = add i64 %.0, %11
  call void @enzyme.count(ptr %3, i64 %11)
  br i1 %1, label %13, label %14
13:
  store ptr %10, ptr %6, align 16
  call void @enzyme.attach(ptr %3, ptr nonnull %.018)
  br label %17
14:
  %15 = getelementptr inbounds nuw i8, ptr %.018, i64 24
  %16 = load i64, ptr %15, align 8
  call void @enzyme.count(ptr %3, i64 %16)
  br label %17
17:
  br label %8
18:
  ret i64 %.0
}
define internal i64 @rewind_block(ptr %0, i1 %1) {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %4 = load ptr, ptr %3, align 16
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %12, label %5
5:
  %6 = call ptr @data_of(ptr %0)
  %7 = load ptr, ptr %3, align 16
  %8 = call ptr @data_of(ptr %7)
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %10 = load i64, ptr %9, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %6, ptr align 1 %8, i64 %10, i1 false)
  %11 = load i64, ptr %9, align 8
  br label %24
12:
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %14 = load i8, ptr %13, align 8
  %15 = trunc nuw i8 %14 to i1
  %brmerge = select i1 %15, i1 true, i1 %1
  br i1 %brmerge, label %24, label %16
16:
  %17 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %18 = load i64, ptr %17, align 8
  %19 = call ptr @enzyme.allocate(i64 %18)
  %20 = call ptr @data_of(ptr %0)
  %21 = load i64, ptr %17, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %19, ptr align 1 %20, i64 %21, i1 false)
  %22 = call ptr @block_of(ptr %19)
  call void @make_dependant(ptr %22, ptr %0)
  %23 = load i64, ptr %17, align 8
  br label %24
24:
  %.0 = phi i64 [ %11, %5 ], [ %23, %16 ], [ 0, %12 ]
  ret i64 %.0
}
declare void @enzyme.count(ptr, i64)
declare void @enzyme.attach(ptr, ptr)
declare i64 @enzyme.detach(ptr)
define internal ptr @data_of(ptr %0) #1 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 64
  ret ptr %2
}
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #2
declare ptr @enzyme.allocate(i64)
attributes #1 = { inlinehint nounwind }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
