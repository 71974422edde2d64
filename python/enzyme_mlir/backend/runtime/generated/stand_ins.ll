; Generated from stand_ins.c by tools/generate-runtime. Do not edit.
@range = internal global i64 0, align 8
@.str = private unnamed_addr constant [71 x i8] c"error: cannot reserve the addresses for the shadows of constant arrays\00", align 1
define ptr @enzyme.stand_in(i64 %0) {
  %2 = alloca i64, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #5
  %3 = load atomic i64, ptr @range monotonic, align 8
  store i64 %3, ptr %2, align 8
  %.not = icmp eq i64 %3, 0
  br i1 %.not, label %4, label %6
4:
  %5 = call i64 @reserve() #6
  store i64 %5, ptr %2, align 8
  br label %6
6:
  %7 = load i64, ptr %2, align 8
  %8 = and i64 %7, -64
  %9 = inttoptr i64 %8 to ptr
  %10 = and i64 %7, 63
  %11 = shl nuw i64 1, %10
  switch i64 %0, label %25 [
    i64 0, label %27
    i64 1, label %12
    i64 2, label %15
  ]
12:
  %13 = lshr i64 %11, 2
  %14 = getelementptr inbounds nuw i8, ptr %9, i64 %13
  br label %27
15:
  %16 = ptrtoint ptr %2 to i64
  %17 = lshr i64 %16, 23
  %18 = and i64 %17, 63
  %19 = lshr i64 %11, 4
  %20 = mul nuw i64 %19, 11
  %21 = getelementptr inbounds nuw i8, ptr %9, i64 %20
  %22 = lshr i64 %11, 10
  %23 = mul nuw nsw i64 %18, %22
  %24 = getelementptr inbounds nuw i8, ptr %21, i64 %23
  br label %27
25:
  %26 = getelementptr inbounds nuw i8, ptr %9, i64 %11
  br label %27
27:
  %.0 = phi ptr [ %26, %25 ], [ %24, %15 ], [ %14, %12 ], [ %9, %6 ]
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #5
  ret ptr %.0
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
define internal i64 @reserve() #2 {
  br label %1
1:
  %.027 = phi i64 [ 37, %0 ], [ %9, %8 ]
  %2 = call ptr @try_reserving(i64 %.027)
  %3 = ptrtoint ptr %2 to i64
  %4 = icmp eq ptr %2, inttoptr (i64 -1 to ptr)
  br i1 %4, label %5, label %10
5:
  %6 = icmp ult i64 %.027, 21
  br i1 %6, label %7, label %8
7:
  call void @enzyme.fail(ptr nonnull @.str) #7
  unreachable
8:
  %9 = add i64 %.027, -1
  br label %1
10:
  %11 = icmp ult i64 %.027, 37
  br i1 %11, label %12, label %20
12:
  %13 = add nsw i64 %.027, -3
  %14 = call i64 @llvm.umax.i64(i64 %13, i64 20)
  %15 = shl nuw i64 1, %14
  %16 = getelementptr inbounds nuw i8, ptr %2, i64 %15
  %17 = shl nuw i64 1, %.027
  %18 = sub i64 %17, %15
  %19 = call i32 @munmap(ptr nonnull %16, i64 %18)
  br label %20
20:
  %.1 = phi i64 [ %14, %12 ], [ %.027, %10 ]
  %21 = shl nuw i64 1, %.1
  %22 = call i32 @madvise(ptr %2, i64 %21, i32 16)
  %23 = call i32 @mprotect(ptr %2, i64 65536, i32 0)
  %24 = lshr i64 %21, 1
  %25 = getelementptr inbounds nuw i8, ptr %2, i64 %24
  %26 = getelementptr inbounds i8, ptr %25, i64 -65536
  %27 = call i32 @mprotect(ptr nonnull %26, i64 65536, i32 0)
  %28 = getelementptr inbounds nuw i8, ptr %2, i64 %21
  %29 = getelementptr inbounds i8, ptr %28, i64 -65536
  %30 = call i32 @mprotect(ptr nonnull %29, i64 65536, i32 0)
  %31 = or i64 %.1, %3
  %32 = cmpxchg ptr @range, i64 0, i64 %31 seq_cst seq_cst, align 8
  %33 = extractvalue { i64, i1 } %32, 1
  %34 = extractvalue { i64, i1 } %32, 0
  %spec.select = select i1 %33, i64 0, i64 %34
  br i1 %33, label %37, label %35
35:
  %36 = call i32 @munmap(ptr %2, i64 %21)
  br label %37
37:
  %.0 = phi i64 [ %spec.select, %35 ], [ %31, %20 ]
  ret i64 %.0
}
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
define internal ptr @try_reserving(i64 %0) {
  %2 = shl nuw i64 1, %0
  %3 = call ptr @mmap(ptr null, i64 %2, i32 3, i32 16418, i32 -1, i64 0)
  ret ptr %3
}
declare void @enzyme.fail(ptr) #3
declare i64 @llvm.umax.i64(i64, i64) #4
declare i32 @munmap(ptr, i64)
declare i32 @madvise(ptr, i64, i32)
declare i32 @mprotect(ptr, i64, i32)
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { cold noinline optsize }
attributes #3 = { noreturn }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { nounwind }
attributes #6 = { cold }
attributes #7 = { noreturn }
