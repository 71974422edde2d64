; Generated from sparse.c by tools/generate-runtime. Do not edit.
%struct.anon = type { i32, i32, i32 }
%struct.Pattern = type { i32, i32, ptr, ptr }
%struct.List = type { ptr, i64, i64 }
%struct.Plan = type { i32, i32, i32, i32, i32, [2 x %struct.Direction], i32, i32, i32, i32, i32, i32, i32 }
%struct.Direction = type { i32, i32, i32, i32 }
%struct.Colouring = type { [2 x ptr], [2 x i32], ptr }
%struct.Stars = type { %struct.Pattern, ptr, ptr, ptr }
@trace_key_once = internal global i32 0, align 4
@trace_key = internal global i32 0, align 4
@kept = internal global ptr null, align 8
@.str = private unnamed_addr constant [69 x i8] c"error: cannot allocate the memory for the pattern of a sparse matrix\00", align 1
define void @enzyme.sparse.begin(i64 %0) {
  %2 = call i32 @pthread_once(ptr nonnull @trace_key_once, ptr nonnull @create_trace_key)
  %3 = call ptr @enzyme.allocate(i64 12448)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 1 dereferenceable(12448) %3, i8 0, i64 12448, i1 false)
  %4 = call ptr @current_trace()
  store ptr %4, ptr %3, align 8
  %5 = icmp sgt i64 %0, 268435455
  %6 = getelementptr inbounds nuw i8, ptr %3, i64 18
  %7 = zext i1 %5 to i8
  store i8 %7, ptr %6, align 2
  %8 = trunc i64 %0 to i32
  %9 = select i1 %5, i32 0, i32 %8
  %10 = getelementptr inbounds nuw i8, ptr %3, i64 8
  store i32 %9, ptr %10, align 8
  %11 = call i32 @llvm.smin.i32(i32 %9, i32 33554432)
  %12 = getelementptr inbounds nuw i8, ptr %3, i64 24
  %13 = getelementptr inbounds nuw i8, ptr %3, i64 28
  store i32 134217728, ptr %13, align 4
  %14 = add nsw i32 %11, 1
  %15 = sext i32 %14 to i64
  %16 = call ptr @filled(i64 %15, i32 0)
  %17 = getelementptr inbounds nuw i8, ptr %3, i64 64
  store ptr %16, ptr %17, align 8
  %18 = sext i32 %11 to i64
  %19 = call ptr @filled(i64 %18, i32 0)
  %20 = getelementptr inbounds nuw i8, ptr %3, i64 72
  store ptr %19, ptr %20, align 8
  call void @restart(ptr nonnull %12, i32 %11)
  %21 = load i32, ptr @trace_key, align 4
  %22 = call i32 @pthread_setspecific(i32 %21, ptr nonnull %3)
  ret void
}
declare i32 @pthread_once(ptr, ptr)
define internal void @create_trace_key() {
  %1 = call i32 @pthread_key_create(ptr nonnull @trace_key, ptr null)
  ret void
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
declare ptr @enzyme.allocate(i64)
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #2
define internal ptr @current_trace() #3 {
  %1 = load i32, ptr @trace_key, align 4
  %2 = call ptr @pthread_getspecific(i32 %1) #12
  ret ptr %2
}
declare i32 @llvm.smin.i32(i32, i32) #4
define internal ptr @filled(i64 %0, i32 %1) #5 {
  %3 = shl i64 %0, 2
  %4 = call ptr @enzyme.allocate(i64 %3)
  br label %5
5:
  %.0 = phi i64 [ 0, %2 ], [ %9, %7 ]
  %6 = icmp slt i64 %.0, %0
  br i1 %6, label %7, label %10
7:
  %8 = getelementptr inbounds nuw i32, ptr %4, i64 %.0
  store i32 %1, ptr %8, align 4
  %9 = add nuw nsw i64 %.0, 1
  br label %5
10:
  ret ptr %4
}
define internal void @restart(ptr %0, i32 %1) #6 {
  store i32 %1, ptr %0, align 8
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  store i8 0, ptr %3, align 8
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 56
  store i32 0, ptr %4, align 8
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 24
  store i64 0, ptr %5, align 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %7 = load ptr, ptr %6, align 8
  %8 = sext i32 %1 to i64
  %9 = shl nsw i64 %8, 2
  call void @llvm.memset.p0.i64(ptr align 4 %7, i8 0, i64 %9, i1 false)
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 60
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(12288) %10, i8 0, i64 12288, i1 false)
  ret void
}
declare i32 @pthread_setspecific(i32, ptr)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
define void @enzyme.sparse.start_batch(i64 %0) {
  %2 = icmp sgt i64 %0, 32
  br i1 %2, label %9, label %3
3:
  %4 = call ptr @current_trace()
  %5 = getelementptr inbounds nuw i8, ptr %4, i64 24
  %6 = getelementptr inbounds nuw i8, ptr %4, i64 28
  store i32 4194303, ptr %6, align 4
  %7 = load i32, ptr %5, align 8
  %8 = call i32 @llvm.smin.i32(i32 %7, i32 1048575)
  store i32 %8, ptr %5, align 8
  br label %9
9:
  ret void
}
define void @enzyme.sparse.follow_data() {
  %1 = call ptr @current_trace()
  %2 = getelementptr inbounds nuw i8, ptr %1, i64 17
  store i8 1, ptr %2, align 1
  ret void
}
define double @enzyme.sparse.seed(i64 %0) {
  %2 = call ptr @current_trace()
  %3 = getelementptr inbounds nuw i8, ptr %2, i64 12
  %4 = load i32, ptr %3, align 4
  %5 = sext i32 %4 to i64
  %6 = sub nsw i64 %0, %5
  %7 = icmp sgt i64 %6, -1
  br i1 %7, label %8, label %16
8:
  %9 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %10 = load i32, ptr %9, align 8
  %11 = sext i32 %10 to i64
  %12 = icmp slt i64 %6, %11
  br i1 %12, label %13, label %16
13:
  %14 = trunc i64 %6 to i32
  %15 = add i32 %14, 1
  br label %16
16:
  %17 = phi i32 [ %15, %13 ], [ 0, %8 ], [ 0, %1 ]
  %18 = call double @tag_of(i32 %17)
  ret double %18
}
define internal double @tag_of(i32 %0) #3 {
  %.not = icmp eq i32 %0, 0
  br i1 %.not, label %10, label %2
2:
  %3 = zext i32 %0 to i64
  %4 = shl nuw nsw i64 %3, 29
  %5 = ashr i32 %0, 22
  %6 = sext i32 %5 to i64
  %7 = or i64 %4, %6
  %8 = or i64 %7, 9221120237041090560
  %9 = bitcast i64 %8 to double
  br label %10
10:
  %11 = phi double [ %9, %2 ], [ 0.000000e+00, %1 ]
  ret double %11
}
define double @enzyme.sparse.join(double %0, double %1) {
  %3 = fcmp uno double %0, %1
  br i1 %3, label %4, label %11
4:
  %5 = call ptr @current_trace()
  %6 = getelementptr inbounds nuw i8, ptr %5, i64 24
  %7 = call i32 @set_of(ptr nonnull %6, double %0)
  %8 = call i32 @set_of(ptr nonnull %6, double %1)
  %9 = call i32 @united(ptr nonnull %6, i32 %7, i32 %8)
  %10 = call double @tag_of(i32 %9)
  br label %11
11:
  %.0 = phi double [ %10, %4 ], [ 0.000000e+00, %2 ]
  ret double %.0
}
define internal i32 @united(ptr %0, i32 %1, i32 %2) #5 {
  %4 = icmp eq i32 %1, %2
  %.not = icmp eq i32 %2, 0
  %or.cond = or i1 %4, %.not
  br i1 %or.cond, label %31, label %5
5:
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %7 = load i8, ptr %6, align 8
  %8 = trunc nuw i8 %7 to i1
  br i1 %8, label %31, label %9
9:
  %.not32 = icmp eq i32 %1, 0
  br i1 %.not32, label %31, label %10
10:
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 60
  %12 = mul i32 %1, 31
  %13 = add i32 %12, %2
  %14 = and i32 %13, 1023
  %15 = zext nneg i32 %14 to i64
  %16 = getelementptr inbounds nuw %struct.anon, ptr %11, i64 %15
  %17 = load i32, ptr %16, align 4
  %.not33 = icmp eq i32 %17, %1
  br i1 %.not33, label %18, label %21
18:
  %19 = getelementptr inbounds nuw i8, ptr %16, i64 4
  %20 = load i32, ptr %19, align 4
  %.not34 = icmp eq i32 %20, %2
  br i1 %.not34, label %28, label %21
21:
  %22 = call i32 @head_of(ptr %0, i32 %1)
  %23 = call i32 @size_of(ptr %0, i32 %22)
  %24 = call i32 @head_of(ptr %0, i32 %2)
  %25 = call i32 @size_of(ptr %0, i32 %24)
  %.not35 = icmp slt i32 %23, %25
  %. = select i1 %.not35, i32 %2, i32 %1
  %26 = select i1 %.not35, i32 %1, i32 %2
  %27 = call i32 @new_union(ptr %0, i32 %., i32 %26)
  store i32 %1, ptr %16, align 4
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 4
  store i32 %2, ptr %.sroa.2.0..sroa_idx, align 4
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %16, i64 8
  store i32 %27, ptr %.sroa.3.0..sroa_idx, align 4
  br label %28
28:
  %29 = getelementptr inbounds nuw i8, ptr %16, i64 8
  %30 = load i32, ptr %29, align 4
  br label %31
31:
  %.0 = phi i32 [ %1, %3 ], [ %30, %28 ], [ %1, %5 ], [ %2, %9 ]
  ret i32 %.0
}
define internal i32 @set_of(ptr %0, double %1) {
  %3 = fcmp ord double %1, 0.000000e+00
  br i1 %3, label %14, label %4
4:
  %5 = bitcast double %1 to i64
  %6 = lshr i64 %5, 29
  %7 = and i64 %6, 4194303
  %8 = shl i64 %5, 22
  %9 = and i64 %8, 2251799809490944
  %10 = or disjoint i64 %7, %9
  %11 = call i1 @exists(ptr %0, i64 %10)
  %12 = trunc i64 %10 to i32
  %13 = select i1 %11, i32 %12, i32 0
  br label %14
14:
  %.0 = phi i32 [ %13, %4 ], [ 0, %2 ]
  ret i32 %.0
}
define void @enzyme.sparse.collect(double %0) {
  %2 = call ptr @current_trace()
  %3 = getelementptr inbounds nuw i8, ptr %2, i64 12376
  %4 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %5 = call i32 @set_of(ptr nonnull %4, double %0)
  call void @append(ptr nonnull %3, i32 %5)
  ret void
}
define internal void @append(ptr %0, i32 %1) {
  %3 = call ptr @extend(ptr %0, i64 1)
  store i32 %1, ptr %3, align 4
  ret void
}
define i64 @enzyme.sparse.next_batch() {
  %1 = call ptr @current_trace()
  %2 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %3 = load i8, ptr %2, align 8
  %4 = trunc nuw i8 %3 to i1
  br i1 %4, label %6, label %5
5:
  store i8 1, ptr %2, align 8
  br label %33
6:
  %7 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %8 = load i32, ptr %7, align 8
  %9 = getelementptr inbounds nuw i8, ptr %1, i64 32
  %10 = load i8, ptr %9, align 8
  %11 = trunc nuw i8 %10 to i1
  br i1 %11, label %12, label %15
12:
  %13 = add nsw i32 %8, 3
  %14 = sdiv i32 %13, 4
  br label %25
15:
  call void @add_entries_of_batch(ptr %1)
  %16 = getelementptr inbounds nuw i8, ptr %1, i64 12
  %17 = load i32, ptr %16, align 4
  %18 = add nsw i32 %17, %8
  store i32 %18, ptr %16, align 4
  %19 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %20 = load i32, ptr %19, align 8
  %.not = icmp slt i32 %18, %20
  br i1 %.not, label %21, label %33
21:
  %22 = getelementptr inbounds nuw i8, ptr %1, i64 18
  %23 = load i8, ptr %22, align 2
  %24 = trunc nuw i8 %23 to i1
  br i1 %24, label %33, label %25
25:
  %.0 = phi i32 [ %14, %12 ], [ %8, %21 ]
  %26 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %27 = load i32, ptr %26, align 8
  %28 = getelementptr inbounds nuw i8, ptr %1, i64 12
  %29 = load i32, ptr %28, align 4
  %30 = sub nsw i32 %27, %29
  %31 = call i32 @llvm.smin.i32(i32 %.0, i32 %30)
  call void @restart(ptr nonnull %7, i32 %31)
  %32 = getelementptr inbounds nuw i8, ptr %1, i64 12384
  store i64 0, ptr %32, align 8
  br label %33
33:
  %.016 = phi i64 [ 1, %5 ], [ 1, %25 ], [ 0, %21 ], [ 0, %15 ]
  ret i64 %.016
}
define internal void @add_entries_of_batch(ptr %0) {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 12400
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 12408
  %5 = load i64, ptr %4, align 8
  br label %6
6:
  %.041 = phi i64 [ 0, %1 ], [ %19, %11 ]
  %.040 = phi i64 [ %5, %1 ], [ %18, %11 ]
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 12376
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 12384
  %9 = load i64, ptr %8, align 8
  %10 = icmp slt i64 %.041, %9
  br i1 %10, label %11, label %20
11:
  %12 = load ptr, ptr %7, align 8
  %13 = getelementptr inbounds nuw i32, ptr %12, i64 %.041
  %14 = load i32, ptr %13, align 4
  %15 = call i32 @head_of(ptr nonnull %2, i32 %14)
  %16 = call i32 @size_of(ptr nonnull %2, i32 %15)
  %17 = sext i32 %16 to i64
  %18 = add nsw i64 %.040, %17
  %19 = add nuw nsw i64 %.041, 1
  br label %6
20:
  %21 = call i64 @llvm.smax.i64(i64 %.040, i64 %9)
  %22 = icmp sgt i64 %21, 268435455
  %23 = getelementptr inbounds nuw i8, ptr %0, i64 18
  %24 = load i8, ptr %23, align 2
  %25 = zext i1 %22 to i8
  %26 = or i8 %24, %25
  %.not = icmp ne i8 %26, 0
  store i8 %26, ptr %23, align 2
  br i1 %.not, label %63, label %27
27:
  call void @reserve(ptr nonnull %3, i64 %.040)
  %28 = getelementptr inbounds nuw i8, ptr %0, i64 12424
  call void @reserve(ptr nonnull %28, i64 %.040)
  br label %29
29:
  %.043 = phi i32 [ 0, %27 ], [ %56, %55 ]
  %30 = zext nneg i32 %.043 to i64
  %31 = load i64, ptr %8, align 8
  %32 = icmp sgt i64 %31, %30
  br i1 %32, label %33, label %57
33:
  %34 = load ptr, ptr %7, align 8
  %35 = getelementptr inbounds nuw i32, ptr %34, i64 %30
  %36 = load i32, ptr %35, align 4
  %37 = call i32 @gather(ptr nonnull %2, i32 %36, i32 0)
  %38 = sext i32 %37 to i64
  %39 = call ptr @extend(ptr nonnull %3, i64 %38)
  %40 = call ptr @extend(ptr nonnull %28, i64 %38)
  br label %41
41:
  %.0 = phi i32 [ 0, %33 ], [ %54, %43 ]
  %42 = icmp slt i32 %.0, %37
  br i1 %42, label %43, label %55
43:
  %44 = zext nneg i32 %.0 to i64
  %45 = getelementptr inbounds nuw i32, ptr %39, i64 %44
  store i32 %.043, ptr %45, align 4
  %46 = getelementptr inbounds nuw i8, ptr %0, i64 12
  %47 = load i32, ptr %46, align 4
  %48 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %49 = load ptr, ptr %48, align 8
  %50 = getelementptr inbounds nuw i32, ptr %49, i64 %44
  %51 = load i32, ptr %50, align 4
  %52 = add nsw i32 %47, %51
  %53 = getelementptr inbounds nuw i32, ptr %40, i64 %44
  store i32 %52, ptr %53, align 4
  %54 = add nuw nsw i32 %.0, 1
  br label %41
55:
  %56 = add nuw nsw i32 %.043, 1
  br label %29
57:
  %58 = load i64, ptr %4, align 8
  %59 = icmp sgt i64 %58, 268435455
  %60 = load i8, ptr %23, align 2
  %61 = zext i1 %59 to i8
  %62 = or i8 %60, %61
  store i8 %62, ptr %23, align 2
  br label %63
63:
  ret void
}
define i64 @enzyme.sparse.is_current(ptr %0, ptr %1, i64 %2, i64 %3, i64 %4, ptr %5, ptr %6, i64 %7, i64 %8, i64 %9) {
  %11 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %12 = load i32, ptr %11, align 4
  %.not = icmp eq i32 %12, 0
  br i1 %.not, label %13, label %16
13:
  %14 = call i1 @has_key(ptr %1, ptr %6, i64 %8)
  %15 = zext i1 %14 to i64
  br label %16
16:
  %17 = phi i64 [ 0, %10 ], [ %15, %13 ]
  ret i64 %17
}
define internal i1 @has_key(ptr %0, ptr %1, i64 %2) {
  %4 = load i32, ptr %0, align 4
  %.not = icmp eq i32 %4, 0
  br i1 %.not, label %14, label %5
5:
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 76
  %7 = load i32, ptr %6, align 4
  %8 = sub nsw i32 %4, %7
  %9 = sext i32 %8 to i64
  %10 = shl nsw i64 %2, 1
  %.not8 = icmp eq i64 %10, %9
  br i1 %.not8, label %11, label %14
11:
  %12 = call ptr @at(ptr nonnull %0, i32 %7)
  %13 = shl nsw i64 %2, 3
  %bcmp = call i32 @bcmp(ptr %12, ptr %1, i64 %13)
  %.not9 = icmp eq i32 %bcmp, 0
  br label %14
14:
  %.0 = phi i1 [ %.not9, %11 ], [ false, %5 ], [ false, %3 ]
  ret i1 %.0
}
define ptr @enzyme.sparse.finish(ptr %0, ptr %1, i64 %2, i64 %3, i64 %4, ptr %5, ptr %6, i64 %7, i64 %8, i64 %9, ptr %10, ptr %11, i64 %12, i64 %13, i64 %14, i64 %15, i64 %16) {
  %18 = alloca %struct.Pattern, align 8
  %19 = alloca %struct.Pattern, align 8
  %20 = alloca %struct.Pattern, align 8
  %21 = alloca %struct.List, align 8
  %22 = alloca %struct.List, align 8
  %23 = alloca %struct.Pattern, align 8
  %24 = alloca %struct.Pattern, align 8
  %25 = alloca %struct.List, align 8
  %26 = alloca %struct.List, align 8
  %27 = alloca %struct.Pattern, align 8
  %28 = call ptr @current_trace()
  %29 = getelementptr inbounds nuw i8, ptr %28, i64 12400
  %30 = getelementptr inbounds nuw i8, ptr %28, i64 12408
  %31 = load i64, ptr %30, align 8
  %32 = call i1 @has_key(ptr %1, ptr %11, i64 %13)
  br i1 %32, label %33, label %.critedge
33:
  %34 = getelementptr inbounds nuw i8, ptr %1, i64 52
  %35 = load i32, ptr %34, align 4
  %36 = call ptr @at(ptr %1, i32 %35)
  %37 = shl nsw i64 %8, 2
  %bcmp = call i32 @bcmp(ptr %36, ptr %6, i64 %37)
  %.not = icmp eq i32 %bcmp, 0
  br i1 %.not, label %38, label %.critedge
38:
  %39 = getelementptr inbounds nuw i8, ptr %1, i64 12
  %40 = load i32, ptr %39, align 4
  %41 = sext i32 %40 to i64
  %42 = shl nsw i64 %31, 2
  %43 = getelementptr inbounds nuw i8, ptr %1, i64 4
  %44 = load i32, ptr %43, align 4
  %45 = sext i32 %44 to i64
  %46 = add nsw i64 %42, %45
  %47 = icmp sge i64 %46, %41
  br label %.critedge
.critedge:
  %48 = phi i1 [ false, %33 ], [ %47, %38 ], [ false, %17 ]
  %49 = getelementptr inbounds nuw i8, ptr %28, i64 18
  %50 = load i8, ptr %49, align 2
  %51 = trunc nuw i8 %50 to i1
  %52 = icmp sgt i64 %13, 134217727
  %or.cond = select i1 %51, i1 true, i1 %52
  br i1 %or.cond, label %96, label %53
53:
  br i1 %48, label %54, label %56
54:
  call void @pattern_in(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %18, ptr %1)
  %55 = call i1 @covers(ptr dead_on_return nonnull %18, ptr %28)
  br i1 %55, label %96, label %56
56:
  %57 = icmp eq i64 %15, 3
  br i1 %57, label %58, label %63
58:
  %59 = shl nsw i64 %31, 1
  call void @reserve(ptr nonnull %29, i64 %59)
  %60 = getelementptr inbounds nuw i8, ptr %28, i64 12424
  call void @reserve(ptr nonnull %60, i64 %59)
  %61 = load ptr, ptr %60, align 8
  %62 = load ptr, ptr %29, align 8
  call void @add_entries(ptr %28, ptr %61, ptr %62, i64 %31)
  br label %63
63:
  br i1 %48, label %64, label %78
64:
  %65 = shl nsw i64 %31, 1
  %66 = getelementptr inbounds nuw i8, ptr %1, i64 12
  %67 = load i32, ptr %66, align 4
  %68 = sext i32 %67 to i64
  %69 = add nsw i64 %65, %68
  %70 = icmp slt i64 %69, 268435456
  br i1 %70, label %71, label %78
71:
  call void @pattern_in(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %19, ptr %1)
  %72 = call ptr @rows_of(ptr dead_on_return nonnull %19)
  %73 = getelementptr inbounds nuw i8, ptr %1, i64 60
  %74 = load i32, ptr %73, align 4
  %75 = call ptr @at(ptr %1, i32 %74)
  %76 = load i32, ptr %66, align 4
  %77 = sext i32 %76 to i64
  call void @add_entries(ptr %28, ptr %72, ptr %75, i64 %77)
  call void @enzyme.free(ptr %72)
  br label %78
78:
  call void @llvm.lifetime.start.p0(ptr nonnull %20) #12
  %79 = getelementptr inbounds nuw i8, ptr %28, i64 12384
  %80 = load i64, ptr %79, align 8
  %81 = trunc i64 %80 to i32
  %82 = getelementptr inbounds nuw i8, ptr %28, i64 8
  %83 = load i32, ptr %82, align 8
  %84 = getelementptr inbounds nuw i8, ptr %28, i64 12424
  call void @llvm.lifetime.start.p0(ptr nonnull %21) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %21, ptr noundef nonnull align 8 dereferenceable(24) %29, i64 24, i1 false)
  call void @llvm.lifetime.start.p0(ptr nonnull %22) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %22, ptr noundef nonnull align 8 dereferenceable(24) %84, i64 24, i1 false)
  call void @pattern_of(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %20, i32 %81, i32 %83, ptr dead_on_return nonnull %21, ptr dead_on_return nonnull %22)
  call void @llvm.lifetime.end.p0(ptr nonnull %21) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %22) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %23) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %23, ptr noundef nonnull align 8 dereferenceable(24) %20, i64 24, i1 false)
  %85 = call i32 @entries_of(ptr dead_on_return nonnull %23)
  call void @llvm.lifetime.end.p0(ptr nonnull %23) #12
  %86 = icmp slt i32 %85, 268435456
  br i1 %86, label %87, label %95
87:
  %88 = shl nsw i64 %13, 1
  %89 = trunc i64 %16 to i32
  call void @llvm.lifetime.start.p0(ptr nonnull %24) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %24, ptr noundef nonnull align 8 dereferenceable(24) %20, i64 24, i1 false)
  call void @llvm.lifetime.start.p0(ptr nonnull %25) #12
  store ptr %6, ptr %25, align 8
  %.sroa.42.0..sroa_idx = getelementptr inbounds nuw i8, ptr %25, i64 8
  store i64 %8, ptr %.sroa.42.0..sroa_idx, align 8
  %.sroa.53.0..sroa_idx = getelementptr inbounds nuw i8, ptr %25, i64 16
  store i64 0, ptr %.sroa.53.0..sroa_idx, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %26) #12
  store ptr %11, ptr %26, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 8
  store i64 %88, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %26, i64 16
  store i64 0, ptr %.sroa.5.0..sroa_idx, align 8
  %90 = call ptr @new_plan(ptr dead_on_return nonnull %24, ptr %1, ptr dead_on_return nonnull %25, ptr dead_on_return nonnull %26, i64 %15, i32 %89)
  call void @llvm.lifetime.end.p0(ptr nonnull %24) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %25) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %26) #12
  %91 = getelementptr inbounds nuw i8, ptr %28, i64 17
  %92 = load i8, ptr %91, align 1
  %93 = zext nneg i8 %92 to i32
  %94 = getelementptr inbounds nuw i8, ptr %90, i64 16
  store i32 %93, ptr %94, align 4
  br label %95
95:
  %.2 = phi ptr [ %90, %87 ], [ inttoptr (i64 -1 to ptr), %78 ]
  call void @llvm.lifetime.start.p0(ptr nonnull %27) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %27, ptr noundef nonnull align 8 dereferenceable(24) %20, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %27)
  call void @llvm.lifetime.end.p0(ptr nonnull %27) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %20) #12
  br label %96
96:
  %.0 = phi ptr [ inttoptr (i64 -1 to ptr), %.critedge ], [ null, %54 ], [ %.2, %95 ]
  call void @end(ptr %28)
  ret ptr %.0
}
define internal ptr @at(ptr %0, i32 %1) #3 {
  %3 = sext i32 %1 to i64
  %4 = getelementptr inbounds i32, ptr %0, i64 %3
  ret ptr %4
}
define internal i1 @covers(ptr dead_on_return %0, ptr %1) {
  %3 = alloca %struct.Pattern, align 8
  br label %4
4:
  %.08 = phi i64 [ 0, %2 ], [ %20, %19 ]
  %5 = getelementptr inbounds nuw i8, ptr %1, i64 12408
  %6 = load i64, ptr %5, align 8
  %7 = icmp slt i64 %.08, %6
  br i1 %7, label %8, label %21
8:
  %9 = getelementptr inbounds nuw i8, ptr %1, i64 12400
  %10 = load ptr, ptr %9, align 8
  %11 = getelementptr inbounds nuw i32, ptr %10, i64 %.08
  %12 = load i32, ptr %11, align 4
  %13 = getelementptr inbounds nuw i8, ptr %1, i64 12424
  %14 = load ptr, ptr %13, align 8
  %15 = getelementptr inbounds nuw i32, ptr %14, i64 %.08
  %16 = load i32, ptr %15, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %17 = call i32 @position_of(ptr dead_on_return nonnull %3, i32 %12, i32 %16)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  %18 = icmp slt i32 %17, 0
  br i1 %18, label %21, label %19
19:
  %20 = add nuw nsw i64 %.08, 1
  br label %4
21:
  %.0 = phi i32 [ 2, %4 ], [ 1, %8 ]
  %switch.selectcmp = icmp eq i32 %.0, 2
  %switch.select = select i1 %switch.selectcmp, i1 true, i1 false
  ret i1 %switch.select
}
define internal void @pattern_in(ptr dead_on_unwind noalias writable sret(%struct.Pattern) align 8 %0, ptr %1) #3 {
  %3 = getelementptr inbounds nuw i8, ptr %1, i64 4
  %4 = load i32, ptr %3, align 4
  store i32 %4, ptr %0, align 8
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %7 = load i32, ptr %6, align 4
  store i32 %7, ptr %5, align 4
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %9 = getelementptr inbounds nuw i8, ptr %1, i64 56
  %10 = load i32, ptr %9, align 4
  %11 = call ptr @at(ptr %1, i32 %10)
  store ptr %11, ptr %8, align 8
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %13 = getelementptr inbounds nuw i8, ptr %1, i64 60
  %14 = load i32, ptr %13, align 4
  %15 = call ptr @at(ptr %1, i32 %14)
  store ptr %15, ptr %12, align 8
  ret void
}
define internal void @reserve(ptr %0, i64 %1) #5 {
  %3 = shl i64 %1, 2
  %4 = call ptr @enzyme.allocate(i64 %3)
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %6 = load i64, ptr %5, align 8
  %.not = icmp eq i64 %6, 0
  br i1 %.not, label %10, label %7
7:
  %8 = load ptr, ptr %0, align 8
  %9 = shl i64 %6, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %4, ptr align 4 %8, i64 %9, i1 false)
  br label %10
10:
  %11 = load ptr, ptr %0, align 8
  call void @enzyme.free(ptr %11)
  store ptr %4, ptr %0, align 8
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 16
  store i64 %1, ptr %12, align 8
  ret void
}
define internal void @add_entries(ptr %0, ptr %1, ptr %2, i64 %3) #5 {
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 12400
  %6 = call ptr @extend(ptr nonnull %5, i64 %3)
  %7 = shl i64 %3, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %6, ptr align 4 %1, i64 %7, i1 false)
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 12424
  %9 = call ptr @extend(ptr nonnull %8, i64 %3)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %9, ptr align 4 %2, i64 %7, i1 false)
  ret void
}
define internal ptr @rows_of(ptr dead_on_return %0) #5 {
  %2 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %3 = call i32 @entries_of(ptr dead_on_return nonnull %2)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #12
  %4 = sext i32 %3 to i64
  %5 = shl nsw i64 %4, 2
  %6 = call ptr @enzyme.allocate(i64 %5)
  br label %7
7:
  %.0 = phi i32 [ 0, %1 ], [ %16, %20 ]
  %8 = load i32, ptr %0, align 8
  %9 = icmp slt i32 %.0, %8
  br i1 %9, label %10, label %26
10:
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %12 = load ptr, ptr %11, align 8
  %13 = zext nneg i32 %.0 to i64
  %14 = getelementptr inbounds nuw i32, ptr %12, i64 %13
  %15 = load i32, ptr %14, align 4
  %16 = add nuw nsw i32 %.0, 1
  %17 = zext nneg i32 %16 to i64
  %18 = getelementptr inbounds nuw i32, ptr %12, i64 %17
  %19 = load i32, ptr %18, align 4
  br label %20
20:
  %.010 = phi i32 [ %15, %10 ], [ %25, %22 ]
  %21 = icmp slt i32 %.010, %19
  br i1 %21, label %22, label %7
22:
  %23 = sext i32 %.010 to i64
  %24 = getelementptr inbounds i32, ptr %6, i64 %23
  store i32 %.0, ptr %24, align 4
  %25 = add nsw i32 %.010, 1
  br label %20
26:
  ret ptr %6
}
declare void @enzyme.free(ptr)
define internal void @pattern_of(ptr dead_on_unwind noalias writable sret(%struct.Pattern) align 8 %0, i32 %1, i32 %2, ptr dead_on_return %3, ptr dead_on_return %4) {
  %6 = alloca %struct.Pattern, align 8
  %7 = alloca %struct.Pattern, align 8
  %8 = alloca %struct.Pattern, align 8
  %9 = alloca %struct.Pattern, align 8
  %10 = alloca %struct.Pattern, align 8
  %11 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  %12 = load ptr, ptr %4, align 8
  %13 = load ptr, ptr %3, align 8
  %14 = getelementptr inbounds nuw i8, ptr %3, i64 8
  %15 = load i64, ptr %14, align 8
  %16 = trunc i64 %15 to i32
  call void @grouped(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %6, i32 %2, i32 %1, ptr %12, ptr %13, i32 %16)
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %8) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %8, ptr noundef nonnull align 8 dereferenceable(24) %6, i64 24, i1 false)
  call void @transposed(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %7, ptr dead_on_return nonnull %8)
  call void @llvm.lifetime.end.p0(ptr nonnull %8) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %9) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %9, ptr noundef nonnull align 8 dereferenceable(24) %6, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %9)
  call void @llvm.lifetime.end.p0(ptr nonnull %9) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %10) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %10, ptr noundef nonnull align 8 dereferenceable(24) %7, i64 24, i1 false)
  call void @selected(ptr dead_on_unwind writable sret(%struct.Pattern) align 8 %0, ptr dead_on_return nonnull %10, ptr null, i32 0)
  call void @llvm.lifetime.end.p0(ptr nonnull %10) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %11) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %11, ptr noundef nonnull align 8 dereferenceable(24) %7, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %11)
  call void @llvm.lifetime.end.p0(ptr nonnull %11) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  ret void
}
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #7
define internal i32 @entries_of(ptr dead_on_return %0) #3 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %3 = load ptr, ptr %2, align 8
  %4 = load i32, ptr %0, align 8
  %5 = sext i32 %4 to i64
  %6 = getelementptr inbounds i32, ptr %3, i64 %5
  %7 = load i32, ptr %6, align 4
  ret i32 %7
}
define internal ptr @new_plan(ptr dead_on_return %0, ptr %1, ptr dead_on_return %2, ptr dead_on_return %3, i64 %4, i32 %5) {
  %7 = alloca %struct.Plan, align 4
  %8 = alloca %struct.Pattern, align 8
  %9 = alloca %struct.Colouring, align 8
  %10 = alloca %struct.Pattern, align 8
  %11 = alloca %struct.Pattern, align 8
  %12 = alloca %struct.List, align 8
  %13 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #12
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(80) %7, i8 0, i64 80, i1 false)
  %14 = getelementptr inbounds nuw i8, ptr %7, i64 4
  %15 = load i32, ptr %0, align 8
  store i32 %15, ptr %14, align 4
  %16 = getelementptr inbounds nuw i8, ptr %7, i64 8
  %17 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %18 = load i32, ptr %17, align 4
  store i32 %18, ptr %16, align 4
  %19 = getelementptr inbounds nuw i8, ptr %7, i64 12
  call void @llvm.lifetime.start.p0(ptr nonnull %8) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %8, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %20 = call i32 @entries_of(ptr dead_on_return nonnull %8)
  call void @llvm.lifetime.end.p0(ptr nonnull %8) #12
  store i32 %20, ptr %19, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %9) #12
  %21 = load i32, ptr %16, align 4
  %22 = sext i32 %21 to i64
  %23 = call ptr @filled(i64 %22, i32 -1)
  store ptr %23, ptr %9, align 8
  %24 = getelementptr inbounds nuw i8, ptr %9, i64 8
  %25 = load i32, ptr %14, align 4
  %26 = sext i32 %25 to i64
  %27 = call ptr @filled(i64 %26, i32 -1)
  store ptr %27, ptr %24, align 8
  %28 = getelementptr inbounds nuw i8, ptr %9, i64 16
  store i64 0, ptr %28, align 8
  %29 = getelementptr inbounds nuw i8, ptr %9, i64 24
  %30 = load i32, ptr %19, align 4
  %31 = sext i32 %30 to i64
  %32 = call ptr @filled(i64 %31, i32 0)
  store ptr %32, ptr %29, align 8
  %33 = icmp eq i64 %4, 3
  br i1 %33, label %34, label %35
34:
  call void @llvm.lifetime.start.p0(ptr nonnull %10) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %10, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  call void @colour_hessian(ptr dead_on_return nonnull %10, ptr nonnull %9)
  call void @llvm.lifetime.end.p0(ptr nonnull %10) #12
  br label %36
35:
  call void @llvm.lifetime.start.p0(ptr nonnull %11) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %11, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  call void @colour_jacobian(ptr dead_on_return nonnull %11, i64 %4, ptr nonnull %9)
  call void @llvm.lifetime.end.p0(ptr nonnull %11) #12
  br label %36
36:
  call void @llvm.lifetime.start.p0(ptr nonnull %12) #12
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %12, i8 0, i64 24, i1 false)
  %37 = getelementptr inbounds nuw i8, ptr %2, i64 8
  %38 = load i64, ptr %37, align 8
  %39 = add i64 %38, 80
  %40 = load i32, ptr %14, align 4
  %41 = load i32, ptr %16, align 4
  %42 = add nsw i32 %40, %41
  %43 = load i32, ptr %19, align 4
  %44 = add nsw i32 %42, %43
  %45 = sext i32 %44 to i64
  %46 = mul nsw i64 %45, 3
  %47 = add i64 %39, %46
  %48 = getelementptr inbounds nuw i8, ptr %3, i64 8
  %49 = load i64, ptr %48, align 8
  %50 = add i64 %47, %49
  call void @reserve(ptr nonnull %12, i64 %50)
  %51 = call i32 @add_section(ptr nonnull %12, ptr null, i64 20)
  %52 = load ptr, ptr %2, align 8
  %53 = load i64, ptr %37, align 8
  %54 = call i32 @add_section(ptr nonnull %12, ptr %52, i64 %53)
  %55 = getelementptr inbounds nuw i8, ptr %7, i64 52
  store i32 %54, ptr %55, align 4
  %56 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %57 = load ptr, ptr %56, align 8
  %58 = load i32, ptr %14, align 4
  %59 = add nsw i32 %58, 1
  %60 = sext i32 %59 to i64
  %61 = call i32 @add_section(ptr nonnull %12, ptr %57, i64 %60)
  %62 = getelementptr inbounds nuw i8, ptr %7, i64 56
  store i32 %61, ptr %62, align 4
  %63 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %64 = load ptr, ptr %63, align 8
  %65 = load i32, ptr %19, align 4
  %66 = sext i32 %65 to i64
  %67 = call i32 @add_section(ptr nonnull %12, ptr %64, i64 %66)
  %68 = getelementptr inbounds nuw i8, ptr %7, i64 60
  store i32 %67, ptr %68, align 4
  br label %69
69:
  %.0 = phi i32 [ 0, %36 ], [ %89, %71 ]
  %70 = icmp samesign ult i32 %.0, 2
  br i1 %70, label %71, label %90
71:
  %72 = getelementptr inbounds nuw i8, ptr %7, i64 20
  %73 = zext nneg i32 %.0 to i64
  %74 = getelementptr inbounds nuw %struct.Direction, ptr %72, i64 %73
  %75 = getelementptr inbounds nuw i32, ptr %28, i64 %73
  %76 = load i32, ptr %75, align 4
  %77 = getelementptr inbounds nuw %struct.Direction, ptr %1, i64 %73
  %78 = getelementptr inbounds nuw i8, ptr %77, i64 24
  %79 = load i32, ptr %78, align 4
  %80 = call [2 x i64] @spread_over_lanes(i32 %76, i32 %5, i32 %79)
  %.fca.0.extract = extractvalue [2 x i64] %80, 0
  %.fca.1.extract = extractvalue [2 x i64] %80, 1
  store i64 %.fca.0.extract, ptr %74, align 4
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %74, i64 8
  store i64 %.fca.1.extract, ptr %.sroa.4.0..sroa_idx, align 4
  %81 = getelementptr inbounds nuw ptr, ptr %9, i64 %73
  %82 = load ptr, ptr %81, align 8
  %.not = icmp eq i32 %.0, 0
  %83 = load i32, ptr %14, align 4
  %84 = load i32, ptr %16, align 4
  %85 = select i1 %.not, i32 %84, i32 %83
  %86 = sext i32 %85 to i64
  %87 = call i32 @add_section(ptr nonnull %12, ptr %82, i64 %86)
  %88 = getelementptr inbounds nuw i8, ptr %74, i64 12
  store i32 %87, ptr %88, align 4
  %89 = add nuw nsw i32 %.0, 1
  br label %69
90:
  %91 = call i32 @passes_of(ptr nonnull %7)
  %92 = add nsw i32 %91, 1
  %93 = sext i32 %92 to i64
  %94 = call i32 @add_section(ptr nonnull %12, ptr null, i64 %93)
  %95 = getelementptr inbounds nuw i8, ptr %7, i64 64
  store i32 %94, ptr %95, align 4
  %96 = load i32, ptr %19, align 4
  %97 = sext i32 %96 to i64
  %98 = call i32 @add_section(ptr nonnull %12, ptr null, i64 %97)
  %99 = getelementptr inbounds nuw i8, ptr %7, i64 68
  store i32 %98, ptr %99, align 4
  %100 = load i32, ptr %19, align 4
  %101 = sext i32 %100 to i64
  %102 = call i32 @add_section(ptr nonnull %12, ptr null, i64 %101)
  %103 = getelementptr inbounds nuw i8, ptr %7, i64 72
  store i32 %102, ptr %103, align 4
  %104 = load ptr, ptr %3, align 8
  %105 = load i64, ptr %48, align 8
  %106 = call i32 @add_section(ptr nonnull %12, ptr %104, i64 %105)
  %107 = getelementptr inbounds nuw i8, ptr %7, i64 76
  store i32 %106, ptr %107, align 4
  %108 = getelementptr inbounds nuw i8, ptr %12, i64 8
  %109 = load i64, ptr %108, align 8
  %110 = trunc i64 %109 to i32
  store i32 %110, ptr %7, align 4
  %111 = load ptr, ptr %12, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 4 dereferenceable(80) %111, ptr noundef nonnull align 4 dereferenceable(80) %7, i64 80, i1 false)
  call void @llvm.lifetime.start.p0(ptr nonnull %13) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %13, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  call void @place_entries(ptr nonnull %111, ptr dead_on_return nonnull %13, ptr nonnull %9)
  call void @llvm.lifetime.end.p0(ptr nonnull %13) #12
  %112 = load ptr, ptr %9, align 8
  call void @enzyme.free(ptr %112)
  %113 = load ptr, ptr %24, align 8
  call void @enzyme.free(ptr %113)
  %114 = load ptr, ptr %29, align 8
  call void @enzyme.free(ptr %114)
  call void @llvm.lifetime.end.p0(ptr nonnull %12) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %9) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  ret ptr %111
}
define internal void @drop(ptr dead_on_return %0) #5 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %3 = load ptr, ptr %2, align 8
  call void @enzyme.free(ptr %3)
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %5 = load ptr, ptr %4, align 8
  call void @enzyme.free(ptr %5)
  ret void
}
define internal void @end(ptr %0) {
  %2 = load i32, ptr @trace_key, align 4
  %3 = load ptr, ptr %0, align 8
  %4 = call i32 @pthread_setspecific(i32 %2, ptr %3)
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %6 = load ptr, ptr %5, align 8
  call void @enzyme.free(ptr %6)
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %8 = load ptr, ptr %7, align 8
  call void @enzyme.free(ptr %8)
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 72
  %10 = load ptr, ptr %9, align 8
  call void @enzyme.free(ptr %10)
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 12376
  %12 = load ptr, ptr %11, align 8
  call void @enzyme.free(ptr %12)
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 12400
  %14 = load ptr, ptr %13, align 8
  call void @enzyme.free(ptr %14)
  %15 = getelementptr inbounds nuw i8, ptr %0, i64 12424
  %16 = load ptr, ptr %15, align 8
  call void @enzyme.free(ptr %16)
  call void @enzyme.free(ptr nonnull %0)
  ret void
}
define i64 @enzyme.sparse.words_in(ptr %0) #3 {
  %.not = icmp eq ptr %0, null
  br i1 %.not, label %5, label %2
2:
  %3 = load i32, ptr %0, align 4
  %4 = sext i32 %3 to i64
  br label %5
5:
  %6 = phi i64 [ %4, %2 ], [ 0, %1 ]
  ret i64 %6
}
define void @enzyme.sparse.deliver(ptr %0, ptr %1, ptr %2, i64 %3, i64 %4, i64 %5) {
  %.not = icmp eq ptr %0, null
  br i1 %.not, label %9, label %7
7:
  %8 = shl i64 %4, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %2, ptr nonnull align 4 %0, i64 %8, i1 false)
  br label %9
9:
  call void @enzyme.free(ptr %0)
  ret void
}
define ptr @enzyme.sparse.take() {
  %1 = atomicrmw xchg ptr @kept, i64 0 seq_cst, align 8
  %.not = icmp eq i64 %1, 0
  br i1 %.not, label %4, label %2
2:
  %3 = inttoptr i64 %1 to ptr
  br label %6
4:
  %5 = call ptr @lasting(i64 80)
  br label %6
6:
  %7 = phi ptr [ %3, %2 ], [ %5, %4 ]
  ret ptr %7
}
define internal ptr @lasting(i64 %0) {
  %2 = call ptr @calloc(i64 1, i64 %0) #13
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %3, label %4
3:
  call void @enzyme.fail(ptr nonnull @.str) #14
  unreachable
4:
  ret ptr %2
}
define ptr @enzyme.sparse.renew(ptr %0, ptr %1, ptr %2, i64 %3, i64 %4, i64 %5) {
  %.not = icmp eq i64 %4, 0
  br i1 %.not, label %10, label %7
7:
  call void @free(ptr %0)
  %8 = shl i64 %4, 2
  %9 = call ptr @lasting(i64 %8)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %9, ptr align 4 %2, i64 %8, i1 false)
  br label %10
10:
  %.0 = phi ptr [ %9, %7 ], [ %0, %6 ]
  ret ptr %.0
}
declare void @free(ptr)
define void @enzyme.sparse.put_back(ptr %0) {
  %2 = ptrtoint ptr %0 to i64
  %3 = atomicrmw xchg ptr @kept, i64 %2 seq_cst, align 8
  %4 = inttoptr i64 %3 to ptr
  call void @free(ptr %4)
  ret void
}
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32) #3
define internal i32 @size_of(ptr %0, i32 %1) {
  %3 = load i32, ptr %0, align 8
  %4 = icmp sgt i32 %1, %3
  br i1 %4, label %5, label %9
5:
  %6 = call ptr @words_of(ptr nonnull %0, i32 %1)
  %7 = load i32, ptr %6, align 4
  %8 = sub nsw i32 0, %7
  br label %12
9:
  %10 = icmp ne i32 %1, 0
  %11 = zext i1 %10 to i32
  br label %12
12:
  %13 = phi i32 [ %8, %5 ], [ %11, %9 ]
  ret i32 %13
}
define internal i32 @head_of(ptr %0, i32 %1) {
  %3 = call i1 @is_link(ptr %0, i32 %1)
  br i1 %3, label %4, label %8
4:
  %5 = call ptr @words_of(ptr %0, i32 %1)
  %6 = getelementptr inbounds nuw i8, ptr %5, i64 4
  %7 = load i32, ptr %6, align 4
  br label %8
8:
  %9 = phi i32 [ %7, %4 ], [ %1, %2 ]
  ret i32 %9
}
define internal i32 @new_union(ptr %0, i32 %1, i32 %2) {
  %4 = alloca [2 x i32], align 4
  %5 = call i32 @head_of(ptr %0, i32 %1)
  %6 = call i32 @tail_of(ptr %0, i32 %1)
  %7 = call i32 @size_of(ptr %0, i32 %5)
  %8 = icmp sgt i32 %7, 16
  br i1 %8, label %9, label %25
9:
  %10 = call i32 @head_of(ptr %0, i32 %2)
  %11 = icmp eq i32 %10, %5
  br i1 %11, label %12, label %14
12:
  %13 = call i32 @tail_of(ptr %0, i32 %2)
  br label %14
14:
  %15 = phi i32 [ %13, %12 ], [ %2, %9 ]
  %16 = call i32 @united(ptr %0, i32 %6, i32 %15)
  %17 = icmp eq i32 %16, %6
  br i1 %17, label %33, label %18
18:
  %19 = call i32 @head_of(ptr %0, i32 %16)
  %20 = call i32 @size_of(ptr %0, i32 %19)
  %21 = shl nsw i32 %20, 1
  %.not = icmp sgt i32 %21, %7
  br i1 %.not, label %25, label %22
22:
  store i32 %5, ptr %4, align 4
  %23 = getelementptr inbounds nuw i8, ptr %4, i64 4
  store i32 %16, ptr %23, align 4
  %24 = call i32 @new_set(ptr %0, i32 -2147483648, ptr nonnull %4, i32 2)
  br label %33
25:
  %.035 = phi i32 [ %2, %3 ], [ %16, %18 ]
  %26 = call i32 @gather(ptr %0, i32 %5, i32 %.035)
  %27 = icmp eq i32 %26, %7
  br i1 %27, label %33, label %28
28:
  %29 = sub nsw i32 0, %26
  %30 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %31 = load ptr, ptr %30, align 8
  %32 = call i32 @new_set(ptr %0, i32 %29, ptr %31, i32 %26)
  br label %33
33:
  %.0 = phi i32 [ %1, %14 ], [ %24, %22 ], [ %32, %28 ], [ %5, %25 ]
  ret i32 %.0
}
define internal ptr @words_of(ptr %0, i32 %1) #3 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %4 = load ptr, ptr %3, align 8
  %5 = load i32, ptr %0, align 8
  %6 = xor i32 %5, -1
  %7 = add i32 %1, %6
  %8 = sext i32 %7 to i64
  %9 = getelementptr inbounds i32, ptr %4, i64 %8
  ret ptr %9
}
define internal i1 @is_link(ptr %0, i32 %1) #3 {
  %3 = load i32, ptr %0, align 8
  %4 = icmp sgt i32 %1, %3
  br i1 %4, label %5, label %9
5:
  %6 = call ptr @words_of(ptr nonnull %0, i32 %1)
  %7 = load i32, ptr %6, align 4
  %8 = icmp eq i32 %7, -2147483648
  br label %9
9:
  %10 = phi i1 [ false, %2 ], [ %8, %5 ]
  ret i1 %10
}
define internal i32 @tail_of(ptr %0, i32 %1) #3 {
  %3 = call i1 @is_link(ptr %0, i32 %1)
  br i1 %3, label %4, label %8
4:
  %5 = call ptr @words_of(ptr %0, i32 %1)
  %6 = getelementptr inbounds nuw i8, ptr %5, i64 8
  %7 = load i32, ptr %6, align 4
  br label %8
8:
  %9 = phi i32 [ %7, %4 ], [ 0, %2 ]
  ret i32 %9
}
define internal i32 @new_set(ptr %0, i32 %1, ptr %2, i32 %3) {
  %5 = load i32, ptr %0, align 8
  %6 = add nsw i32 %5, 1
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %8 = load i64, ptr %7, align 8
  %9 = trunc i64 %8 to i32
  %10 = add i32 %6, %9
  %11 = add nsw i32 %10, %3
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %13 = load i32, ptr %12, align 4
  %.not = icmp slt i32 %11, %13
  br i1 %.not, label %16, label %14
14:
  %15 = getelementptr inbounds nuw i8, ptr %0, i64 8
  store i8 1, ptr %15, align 8
  br label %24
16:
  %17 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %18 = add nsw i32 %3, 1
  %19 = sext i32 %18 to i64
  %20 = call ptr @extend(ptr nonnull %17, i64 %19)
  store i32 %1, ptr %20, align 4
  %21 = getelementptr inbounds nuw i8, ptr %20, i64 4
  %22 = sext i32 %3 to i64
  %23 = shl nsw i64 %22, 2
  call void @llvm.memcpy.p0.p0.i64(ptr nonnull align 4 %21, ptr align 4 %2, i64 %23, i1 false)
  br label %24
24:
  %.0 = phi i32 [ 1, %14 ], [ %10, %16 ]
  ret i32 %.0
}
define internal i32 @gather(ptr %0, i32 %1, i32 %2) #5 {
  %4 = alloca i32, align 4
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %6 = load i32, ptr %5, align 8
  %7 = icmp eq i32 %6, 2147483647
  br i1 %7, label %8, label %14
8:
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %10 = load ptr, ptr %9, align 8
  store i32 0, ptr %5, align 8
  %11 = load i32, ptr %0, align 8
  %12 = sext i32 %11 to i64
  %13 = shl nsw i64 %12, 2
  call void @llvm.memset.p0.i64(ptr align 4 %10, i8 0, i64 %13, i1 false)
  br label %14
14:
  %15 = load i32, ptr %5, align 8
  %16 = add nsw i32 %15, 1
  store i32 %16, ptr %5, align 8
  %17 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %18 = load ptr, ptr %17, align 8
  %19 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %20 = load ptr, ptr %19, align 8
  br label %21
21:
  %.039 = phi i32 [ 0, %14 ], [ %.140, %49 ]
  %.037 = phi i32 [ %2, %14 ], [ %spec.select, %49 ]
  %.0 = phi i32 [ %1, %14 ], [ %spec.select42, %49 ]
  %.not = icmp eq i32 %.0, 0
  br i1 %.not, label %51, label %22
22:
  %23 = call i32 @head_of(ptr %0, i32 %.0)
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  %24 = add nsw i32 %23, -1
  store i32 %24, ptr %4, align 4
  %25 = load i32, ptr %0, align 8
  %26 = icmp sgt i32 %23, %25
  br i1 %26, label %27, label %30
27:
  %28 = call ptr @words_of(ptr nonnull %0, i32 %23)
  %29 = getelementptr inbounds nuw i8, ptr %28, i64 4
  br label %30
30:
  %31 = phi ptr [ %29, %27 ], [ %4, %22 ]
  %32 = call i32 @size_of(ptr nonnull %0, i32 %23)
  br label %33
33:
  %.140 = phi i32 [ %.039, %30 ], [ %47, %35 ]
  %.036 = phi i32 [ 0, %30 ], [ %48, %35 ]
  %34 = icmp slt i32 %.036, %32
  br i1 %34, label %35, label %49
35:
  %36 = zext nneg i32 %.036 to i64
  %37 = getelementptr inbounds nuw i32, ptr %31, i64 %36
  %38 = load i32, ptr %37, align 4
  %39 = sext i32 %.140 to i64
  %40 = getelementptr inbounds i32, ptr %20, i64 %39
  store i32 %38, ptr %40, align 4
  %41 = load i32, ptr %37, align 4
  %42 = sext i32 %41 to i64
  %43 = getelementptr inbounds i32, ptr %18, i64 %42
  %44 = load i32, ptr %43, align 4
  store i32 %16, ptr %43, align 4
  %45 = icmp ne i32 %44, %16
  %46 = zext i1 %45 to i32
  %47 = add nsw i32 %.140, %46
  %48 = add nuw nsw i32 %.036, 1
  br label %33
49:
  %50 = call i32 @tail_of(ptr nonnull %0, i32 %.0)
  %.not41 = icmp eq i32 %50, 0
  %spec.select = select i1 %.not41, i32 0, i32 %.037
  %spec.select42 = select i1 %.not41, i32 %.037, i32 %50
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  br label %21
51:
  ret i32 %.039
}
define internal ptr @extend(ptr %0, i64 %1) {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load i64, ptr %3, align 8
  %5 = add nsw i64 %4, %1
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %7 = load i64, ptr %6, align 8
  %8 = icmp sgt i64 %5, %7
  br i1 %8, label %9, label %11
9:
  %10 = shl nsw i64 %5, 1
  call void @reserve(ptr %0, i64 %10)
  br label %11
11:
  %12 = load i64, ptr %3, align 8
  %13 = add nsw i64 %12, %1
  store i64 %13, ptr %3, align 8
  %14 = load ptr, ptr %0, align 8
  %15 = getelementptr inbounds i32, ptr %14, i64 %12
  ret ptr %15
}
define internal i1 @exists(ptr %0, i64 %1) #3 {
  %3 = load i32, ptr %0, align 8
  %4 = sext i32 %3 to i64
  %.not = icmp sgt i64 %1, %4
  br i1 %.not, label %5, label %14
5:
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %7 = load i64, ptr %6, align 8
  %8 = add nsw i64 %7, %4
  %.not6 = icmp sgt i64 %1, %8
  br i1 %.not6, label %14, label %9
9:
  %10 = trunc i64 %1 to i32
  %11 = call ptr @words_of(ptr nonnull %0, i32 %10)
  %12 = load i32, ptr %11, align 4
  %13 = icmp slt i32 %12, 0
  br label %14
14:
  %15 = phi i1 [ true, %2 ], [ false, %5 ], [ %13, %9 ]
  ret i1 %15
}
declare i64 @llvm.smax.i64(i64, i64) #4
define internal i32 @position_of(ptr dead_on_return %0, i32 %1, i32 %2) {
  %4 = alloca %struct.Pattern, align 8
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %6 = load ptr, ptr %5, align 8
  %7 = sext i32 %1 to i64
  %8 = getelementptr inbounds i32, ptr %6, i64 %7
  %9 = load i32, ptr %8, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %10 = call i32 @length_of(ptr dead_on_return nonnull %4, i32 %1)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  %11 = icmp eq i32 %10, 0
  br i1 %11, label %31, label %12
12:
  %.015 = phi i32 [ %22, %14 ], [ %9, %3 ]
  %.0 = phi i32 [ %23, %14 ], [ %10, %3 ]
  %13 = icmp sgt i32 %.0, 1
  br i1 %13, label %14, label %24
14:
  %15 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %16 = load ptr, ptr %15, align 8
  %17 = lshr i32 %.0, 1
  %18 = add nsw i32 %.015, %17
  %19 = sext i32 %18 to i64
  %20 = getelementptr inbounds i32, ptr %16, i64 %19
  %21 = load i32, ptr %20, align 4
  %.not = icmp sgt i32 %21, %2
  %. = select i1 %.not, i32 0, i32 %17
  %22 = add nsw i32 %.015, %.
  %23 = sub nsw i32 %.0, %17
  br label %12
24:
  %25 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %26 = load ptr, ptr %25, align 8
  %27 = sext i32 %.015 to i64
  %28 = getelementptr inbounds i32, ptr %26, i64 %27
  %29 = load i32, ptr %28, align 4
  %30 = icmp eq i32 %29, %2
  %.015. = select i1 %30, i32 %.015, i32 -1
  br label %31
31:
  %.016 = phi i32 [ %.015., %24 ], [ -1, %3 ]
  ret i32 %.016
}
define internal i32 @length_of(ptr dead_on_return %0, i32 %1) #3 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load ptr, ptr %3, align 8
  %5 = sext i32 %1 to i64
  %6 = getelementptr i32, ptr %4, i64 %5
  %7 = getelementptr i8, ptr %6, i64 4
  %8 = load i32, ptr %7, align 4
  %9 = sext i32 %1 to i64
  %10 = getelementptr inbounds i32, ptr %4, i64 %9
  %11 = load i32, ptr %10, align 4
  %12 = sub nsw i32 %8, %11
  ret i32 %12
}
define internal void @grouped(ptr dead_on_unwind noalias writable sret(%struct.Pattern) align 8 %0, i32 %1, i32 %2, ptr %3, ptr %4, i32 %5) #5 {
  %7 = add nsw i32 %1, 2
  %8 = sext i32 %7 to i64
  %9 = call ptr @filled(i64 %8, i32 0)
  %10 = sext i32 %5 to i64
  %11 = shl nsw i64 %10, 2
  %12 = call ptr @enzyme.allocate(i64 %11)
  br label %13
13:
  %.030 = phi i32 [ 0, %6 ], [ %24, %15 ]
  %14 = icmp slt i32 %.030, %5
  br i1 %14, label %15, label %25
15:
  %16 = zext nneg i32 %.030 to i64
  %17 = getelementptr inbounds nuw i32, ptr %3, i64 %16
  %18 = load i32, ptr %17, align 4
  %19 = sext i32 %18 to i64
  %20 = getelementptr i32, ptr %9, i64 %19
  %21 = getelementptr i8, ptr %20, i64 8
  %22 = load i32, ptr %21, align 4
  %23 = add nsw i32 %22, 1
  store i32 %23, ptr %21, align 4
  %24 = add nuw nsw i32 %.030, 1
  br label %13
25:
  %.029 = phi i32 [ %28, %27 ], [ 0, %13 ]
  %26 = icmp slt i32 %.029, %1
  br i1 %26, label %27, label %37
27:
  %28 = add nuw nsw i32 %.029, 1
  %29 = zext nneg i32 %28 to i64
  %30 = getelementptr inbounds nuw i32, ptr %9, i64 %29
  %31 = load i32, ptr %30, align 4
  %32 = zext nneg i32 %.029 to i64
  %33 = getelementptr inbounds nuw i32, ptr %9, i64 %32
  %34 = getelementptr inbounds nuw i8, ptr %33, i64 8
  %35 = load i32, ptr %34, align 4
  %36 = add nsw i32 %35, %31
  store i32 %36, ptr %34, align 4
  br label %25
37:
  %.0 = phi i32 [ %56, %44 ], [ 0, %25 ]
  %38 = icmp slt i32 %.0, %5
  br i1 %38, label %39, label %57
39:
  %.not = icmp eq ptr %4, null
  br i1 %.not, label %44, label %40
40:
  %41 = zext nneg i32 %.0 to i64
  %42 = getelementptr inbounds nuw i32, ptr %4, i64 %41
  %43 = load i32, ptr %42, align 4
  br label %44
44:
  %45 = phi i32 [ %43, %40 ], [ %.0, %39 ]
  %46 = zext nneg i32 %.0 to i64
  %47 = getelementptr inbounds nuw i32, ptr %3, i64 %46
  %48 = load i32, ptr %47, align 4
  %49 = sext i32 %48 to i64
  %50 = getelementptr i32, ptr %9, i64 %49
  %51 = getelementptr i8, ptr %50, i64 4
  %52 = load i32, ptr %51, align 4
  %53 = add nsw i32 %52, 1
  store i32 %53, ptr %51, align 4
  %54 = sext i32 %52 to i64
  %55 = getelementptr inbounds i32, ptr %12, i64 %54
  store i32 %45, ptr %55, align 4
  %56 = add nuw nsw i32 %.0, 1
  br label %37
57:
  store i32 %1, ptr %0, align 8
  %58 = getelementptr inbounds nuw i8, ptr %0, i64 4
  store i32 %2, ptr %58, align 4
  %59 = getelementptr inbounds nuw i8, ptr %0, i64 8
  store ptr %9, ptr %59, align 8
  %60 = getelementptr inbounds nuw i8, ptr %0, i64 16
  store ptr %12, ptr %60, align 8
  ret void
}
define internal void @transposed(ptr dead_on_unwind noalias writable sret(%struct.Pattern) align 8 %0, ptr dead_on_return %1) #5 {
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %5 = call ptr @rows_of(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 4
  %7 = load i32, ptr %6, align 4
  %8 = load i32, ptr %1, align 8
  %9 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %10 = load ptr, ptr %9, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %11 = call i32 @entries_of(ptr dead_on_return nonnull %4)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  call void @grouped(ptr dead_on_unwind writable sret(%struct.Pattern) align 8 %0, i32 %7, i32 %8, ptr %10, ptr %5, i32 %11)
  call void @enzyme.free(ptr %5)
  ret void
}
define internal void @selected(ptr dead_on_unwind noalias writable sret(%struct.Pattern) align 8 %0, ptr dead_on_return %1, ptr %2, i32 %3) #5 {
  %5 = alloca %struct.Pattern, align 8
  %6 = load i32, ptr %1, align 8
  %7 = add nsw i32 %6, 1
  %8 = sext i32 %7 to i64
  %9 = call ptr @filled(i64 %8, i32 0)
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %5, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %10 = call i32 @entries_of(ptr dead_on_return nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  %11 = sext i32 %10 to i64
  %12 = shl nsw i64 %11, 2
  %13 = call ptr @enzyme.allocate(i64 %12)
  br label %14
14:
  %.025 = phi i32 [ 0, %4 ], [ %56, %55 ]
  %.0 = phi i32 [ 0, %4 ], [ %.1, %55 ]
  %15 = load i32, ptr %1, align 8
  %16 = icmp slt i32 %.025, %15
  br i1 %16, label %17, label %59
17:
  %.not = icmp eq ptr %2, null
  br i1 %.not, label %23, label %18
18:
  %19 = zext nneg i32 %.025 to i64
  %20 = getelementptr inbounds nuw i32, ptr %2, i64 %19
  %21 = load i32, ptr %20, align 4
  %22 = icmp eq i32 %21, %3
  br i1 %22, label %23, label %55
23:
  %24 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %25 = load ptr, ptr %24, align 8
  %26 = zext nneg i32 %.025 to i64
  %27 = getelementptr inbounds nuw i32, ptr %25, i64 %26
  %28 = load i32, ptr %27, align 4
  %29 = zext nneg i32 %.025 to i64
  %30 = getelementptr inbounds nuw i32, ptr %25, i64 %29
  %31 = getelementptr inbounds nuw i8, ptr %30, i64 4
  %32 = load i32, ptr %31, align 4
  br label %33
33:
  %.026 = phi i32 [ %28, %23 ], [ %54, %53 ]
  %.2 = phi i32 [ %.0, %23 ], [ %.3, %53 ]
  %34 = icmp slt i32 %.026, %32
  br i1 %34, label %35, label %55
35:
  %36 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %37 = load ptr, ptr %36, align 8
  %38 = sext i32 %.026 to i64
  %39 = getelementptr inbounds i32, ptr %37, i64 %38
  %40 = load i32, ptr %39, align 4
  %41 = getelementptr inbounds nuw i32, ptr %9, i64 %26
  %42 = load i32, ptr %41, align 4
  %43 = icmp eq i32 %.2, %42
  br i1 %43, label %49, label %44
44:
  %45 = sext i32 %.2 to i64
  %46 = getelementptr i32, ptr %13, i64 %45
  %47 = getelementptr i8, ptr %46, i64 -4
  %48 = load i32, ptr %47, align 4
  %.not27 = icmp eq i32 %48, %40
  br i1 %.not27, label %53, label %49
49:
  %50 = add nsw i32 %.2, 1
  %51 = sext i32 %.2 to i64
  %52 = getelementptr inbounds i32, ptr %13, i64 %51
  store i32 %40, ptr %52, align 4
  br label %53
53:
  %.3 = phi i32 [ %50, %49 ], [ %.2, %44 ]
  %54 = add nsw i32 %.026, 1
  br label %33
55:
  %.1 = phi i32 [ %.0, %18 ], [ %.2, %33 ]
  %56 = add nuw nsw i32 %.025, 1
  %57 = zext nneg i32 %56 to i64
  %58 = getelementptr inbounds nuw i32, ptr %9, i64 %57
  store i32 %.1, ptr %58, align 4
  br label %14
59:
  store i32 %15, ptr %0, align 8
  %60 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %61 = getelementptr inbounds nuw i8, ptr %1, i64 4
  %62 = load i32, ptr %61, align 4
  store i32 %62, ptr %60, align 4
  %63 = getelementptr inbounds nuw i8, ptr %0, i64 8
  store ptr %9, ptr %63, align 8
  %64 = getelementptr inbounds nuw i8, ptr %0, i64 16
  store ptr %13, ptr %64, align 8
  ret void
}
define internal void @colour_hessian(ptr dead_on_return %0, ptr %1) {
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  %.sroa.0 = alloca %struct.Pattern, align 8
  %5 = alloca %struct.Stars, align 8
  %6 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %7 = call i32 @entries_of(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  %8 = load i32, ptr %0, align 8
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %10 = load ptr, ptr %9, align 8
  call void @grouped(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %4, i32 %8, i32 %7, ptr %10, ptr null, i32 %7)
  call void @llvm.lifetime.start.p0(ptr nonnull %.sroa.0)
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %.sroa.0, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %11 = load ptr, ptr %1, align 8
  %12 = getelementptr inbounds nuw i8, ptr %4, i64 16
  %13 = load ptr, ptr %12, align 8
  %14 = sext i32 %7 to i64
  %15 = call ptr @filled(i64 %14, i32 0)
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %5, ptr noundef nonnull align 8 dereferenceable(24) %.sroa.0, i64 24, i1 false)
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %5, i64 24
  store ptr %11, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %5, i64 32
  store ptr %13, ptr %.sroa.5.0..sroa_idx, align 8
  %.sroa.7.0..sroa_idx = getelementptr inbounds nuw i8, ptr %5, i64 40
  store ptr %15, ptr %.sroa.7.0..sroa_idx, align 8
  %16 = call i32 @colour_stars(ptr dead_on_return nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  %17 = getelementptr inbounds nuw i8, ptr %1, i64 16
  store i32 %16, ptr %17, align 8
  br label %18
18:
  %.0 = phi i32 [ 0, %2 ], [ %35, %20 ]
  %19 = icmp slt i32 %.0, %7
  br i1 %19, label %20, label %36
20:
  %21 = zext nneg i32 %.0 to i64
  %22 = getelementptr inbounds nuw i32, ptr %13, i64 %21
  %23 = load i32, ptr %22, align 4
  %24 = call i32 @llvm.smin.i32(i32 %.0, i32 %23)
  %25 = sext i32 %24 to i64
  %26 = getelementptr inbounds i32, ptr %15, i64 %25
  %27 = load i32, ptr %26, align 4
  %.not = icmp eq i32 %27, 0
  %28 = call i32 @llvm.smax.i32(i32 %.0, i32 %23)
  %29 = select i1 %.not, i32 %24, i32 %28
  %30 = icmp eq i32 %.0, %29
  %31 = select i1 %30, i32 0, i32 3
  %32 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %33 = load ptr, ptr %32, align 8
  %34 = getelementptr inbounds nuw i32, ptr %33, i64 %21
  store i32 %31, ptr %34, align 4
  %35 = add nuw nsw i32 %.0, 1
  br label %18
36:
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %6, ptr noundef nonnull align 8 dereferenceable(24) %4, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %6)
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  call void @enzyme.free(ptr %15)
  call void @llvm.lifetime.end.p0(ptr nonnull %.sroa.0)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  ret void
}
define internal void @colour_jacobian(ptr dead_on_return %0, i64 %1, ptr %2) {
  %4 = alloca %struct.Pattern, align 8
  %5 = alloca %struct.Pattern, align 8
  %6 = alloca %struct.Pattern, align 8
  %7 = alloca %struct.Pattern, align 8
  %8 = alloca %struct.Pattern, align 8
  %9 = alloca %struct.Pattern, align 8
  %10 = alloca %struct.Pattern, align 8
  %11 = alloca %struct.Pattern, align 8
  %12 = alloca %struct.Pattern, align 8
  %13 = alloca %struct.Pattern, align 8
  %14 = alloca %struct.Pattern, align 8
  %15 = alloca %struct.Pattern, align 8
  %16 = alloca %struct.Pattern, align 8
  %17 = alloca %struct.Pattern, align 8
  %18 = alloca %struct.Pattern, align 8
  %19 = alloca %struct.Pattern, align 8
  %20 = alloca %struct.Pattern, align 8
  %21 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %5, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  call void @transposed(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %4, ptr dead_on_return nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %6, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %7, ptr noundef nonnull align 8 dereferenceable(24) %4, i64 24, i1 false)
  %22 = call i32 @longest_forward_row(ptr dead_on_return nonnull %6, ptr dead_on_return nonnull %7, i64 %1)
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  %23 = load i32, ptr %0, align 8
  %24 = sext i32 %23 to i64
  %25 = call ptr @filled(i64 %24, i32 0)
  br label %26
26:
  %.0 = phi i32 [ 0, %3 ], [ %39, %43 ]
  %27 = load i32, ptr %0, align 8
  %28 = icmp slt i32 %.0, %27
  br i1 %28, label %29, label %52
29:
  call void @llvm.lifetime.start.p0(ptr nonnull %8) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %8, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %30 = call i32 @length_of(ptr dead_on_return nonnull %8, i32 %.0)
  call void @llvm.lifetime.end.p0(ptr nonnull %8) #12
  %31 = icmp sgt i32 %30, %22
  %32 = zext i1 %31 to i32
  %33 = zext nneg i32 %.0 to i64
  %34 = getelementptr inbounds nuw i32, ptr %25, i64 %33
  store i32 %32, ptr %34, align 4
  %35 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %36 = load ptr, ptr %35, align 8
  %37 = getelementptr inbounds nuw i32, ptr %36, i64 %33
  %38 = load i32, ptr %37, align 4
  %39 = add nuw nsw i32 %.0, 1
  %40 = zext nneg i32 %39 to i64
  %41 = getelementptr inbounds nuw i32, ptr %36, i64 %40
  %42 = load i32, ptr %41, align 4
  br label %43
43:
  %.023 = phi i32 [ %38, %29 ], [ %51, %45 ]
  %44 = icmp slt i32 %.023, %42
  br i1 %44, label %45, label %26
45:
  %46 = load i32, ptr %34, align 4
  %47 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %48 = load ptr, ptr %47, align 8
  %49 = sext i32 %.023 to i64
  %50 = getelementptr inbounds i32, ptr %48, i64 %49
  store i32 %46, ptr %50, align 4
  %51 = add nsw i32 %.023, 1
  br label %43
52:
  call void @llvm.lifetime.start.p0(ptr nonnull %9) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %9, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %53 = call i32 @longest_row(ptr dead_on_return nonnull %9)
  call void @llvm.lifetime.end.p0(ptr nonnull %9) #12
  %54 = icmp slt i32 %22, %53
  br i1 %54, label %55, label %60
55:
  call void @llvm.lifetime.start.p0(ptr nonnull %10) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %11) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %11, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  call void @selected(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %10, ptr dead_on_return nonnull %11, ptr %25, i32 0)
  call void @llvm.lifetime.end.p0(ptr nonnull %11) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %12) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %13) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %13, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  call void @selected(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %12, ptr dead_on_return nonnull %13, ptr %25, i32 1)
  call void @llvm.lifetime.end.p0(ptr nonnull %13) #12
  %56 = getelementptr inbounds nuw i8, ptr %2, i64 8
  %57 = load ptr, ptr %56, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %14) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %14, ptr noundef nonnull align 8 dereferenceable(24) %12, i64 24, i1 false)
  %58 = call i32 @colour_rows(ptr dead_on_return nonnull %14, ptr %57)
  call void @llvm.lifetime.end.p0(ptr nonnull %14) #12
  %59 = getelementptr inbounds nuw i8, ptr %2, i64 20
  store i32 %58, ptr %59, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %15) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %15, ptr noundef nonnull align 8 dereferenceable(24) %12, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %15)
  call void @llvm.lifetime.end.p0(ptr nonnull %15) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %16) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %16, ptr noundef nonnull align 8 dereferenceable(24) %4, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %16)
  call void @llvm.lifetime.end.p0(ptr nonnull %16) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %17) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %18) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %18, ptr noundef nonnull align 8 dereferenceable(24) %10, i64 24, i1 false)
  call void @transposed(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %17, ptr dead_on_return nonnull %18)
  call void @llvm.lifetime.end.p0(ptr nonnull %18) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %17, i64 24, i1 false)
  call void @llvm.lifetime.end.p0(ptr nonnull %17) #12
  call void @llvm.lifetime.start.p0(ptr nonnull %19) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %19, ptr noundef nonnull align 8 dereferenceable(24) %10, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %19)
  call void @llvm.lifetime.end.p0(ptr nonnull %19) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %12) #12
  call void @llvm.lifetime.end.p0(ptr nonnull %10) #12
  br label %60
60:
  %61 = load ptr, ptr %2, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %20) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %20, ptr noundef nonnull align 8 dereferenceable(24) %4, i64 24, i1 false)
  %62 = call i32 @colour_rows(ptr dead_on_return nonnull %20, ptr %61)
  call void @llvm.lifetime.end.p0(ptr nonnull %20) #12
  %63 = getelementptr inbounds nuw i8, ptr %2, i64 16
  store i32 %62, ptr %63, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %21) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %21, ptr noundef nonnull align 8 dereferenceable(24) %4, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %21)
  call void @llvm.lifetime.end.p0(ptr nonnull %21) #12
  call void @enzyme.free(ptr %25)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  ret void
}
define internal i32 @add_section(ptr %0, ptr %1, i64 %2) #5 {
  %4 = call ptr @extend(ptr %0, i64 %2)
  %.not = icmp eq ptr %1, null
  br i1 %.not, label %7, label %5
5:
  %6 = shl i64 %2, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %4, ptr nonnull align 1 %1, i64 %6, i1 false)
  br label %7
7:
  %8 = load ptr, ptr %0, align 8
  %9 = ptrtoint ptr %4 to i64
  %10 = ptrtoint ptr %8 to i64
  %11 = sub i64 %9, %10
  %12 = lshr exact i64 %11, 2
  %13 = trunc i64 %12 to i32
  ret i32 %13
}
define internal [2 x i64] @spread_over_lanes(i32 %0, i32 %1, i32 %2) #3 {
  %.not = icmp eq i32 %0, 0
  br i1 %.not, label %23, label %4
4:
  %.not16 = icmp eq i32 %1, 0
  br i1 %.not16, label %5, label %13
5:
  %6 = add nsw i32 %0, 7
  %7 = sdiv i32 %6, 8
  %8 = add nsw i32 %0, %7
  %9 = add nsw i32 %8, -1
  %10 = sdiv i32 %9, %7
  %11 = shl nsw i32 %7, 1
  %12 = mul nsw i32 %11, %2
  %.not17 = icmp slt i32 %12, %0
  br i1 %.not17, label %14, label %13
13:
  %. = select i1 %.not16, i32 %2, i32 %1
  br label %14
14:
  %.0 = phi i32 [ %., %13 ], [ %10, %5 ]
  %15 = add nsw i32 %0, %.0
  %16 = add nsw i32 %15, -1
  %17 = sdiv i32 %16, %.0
  %18 = zext i32 %.0 to i64
  %19 = shl nuw i64 %18, 32
  %20 = zext i32 %0 to i64
  %21 = or disjoint i64 %19, %20
  %22 = zext i32 %17 to i64
  br label %23
23:
  %.sroa.5.0 = phi i64 [ %22, %14 ], [ 0, %3 ]
  %.sroa.0.0.insert.insert = phi i64 [ %21, %14 ], [ 0, %3 ]
  %.fca.0.insert = insertvalue [2 x i64] poison, i64 %.sroa.0.0.insert.insert, 0
  %.fca.1.insert = insertvalue [2 x i64] %.fca.0.insert, i64 %.sroa.5.0, 1
  ret [2 x i64] %.fca.1.insert
}
define internal i32 @passes_of(ptr %0) #3 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 28
  %3 = load i32, ptr %2, align 4
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 44
  %5 = load i32, ptr %4, align 4
  %6 = add nsw i32 %3, %5
  ret i32 %6
}
define internal void @place_entries(ptr %0, ptr dead_on_return %1, ptr %2) {
  %4 = alloca %struct.Pattern, align 8
  %5 = alloca %struct.Pattern, align 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 12
  %7 = load i32, ptr %6, align 4
  %8 = sext i32 %7 to i64
  %9 = call ptr @filled(i64 %8, i32 0)
  %10 = load i32, ptr %6, align 4
  %11 = sext i32 %10 to i64
  %12 = call ptr @filled(i64 %11, i32 0)
  br label %13
13:
  %.050 = phi i32 [ 0, %3 ], [ %22, %26 ]
  %14 = load i32, ptr %1, align 8
  %15 = icmp slt i32 %.050, %14
  br i1 %15, label %16, label %63
16:
  %17 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %18 = load ptr, ptr %17, align 8
  %19 = zext nneg i32 %.050 to i64
  %20 = getelementptr inbounds nuw i32, ptr %18, i64 %19
  %21 = load i32, ptr %20, align 4
  %22 = add nuw nsw i32 %.050, 1
  %23 = zext nneg i32 %22 to i64
  %24 = getelementptr inbounds nuw i32, ptr %18, i64 %23
  %25 = load i32, ptr %24, align 4
  br label %26
26:
  %.051 = phi i32 [ %21, %16 ], [ %62, %54 ]
  %27 = icmp slt i32 %.051, %25
  br i1 %27, label %28, label %13
28:
  %29 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %30 = load ptr, ptr %29, align 8
  %31 = sext i32 %.051 to i64
  %32 = getelementptr inbounds i32, ptr %30, i64 %31
  %33 = load i32, ptr %32, align 4
  %34 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %35 = load ptr, ptr %34, align 8
  %36 = getelementptr inbounds i32, ptr %35, i64 %31
  %37 = load i32, ptr %36, align 4
  %38 = getelementptr inbounds nuw i8, ptr %0, i64 20
  %39 = icmp eq i32 %33, 1
  %40 = zext i1 %39 to i64
  %41 = getelementptr inbounds nuw %struct.Direction, ptr %38, i64 %40
  %42 = getelementptr inbounds nuw i8, ptr %41, i64 4
  %43 = load i32, ptr %42, align 4
  %44 = getelementptr inbounds nuw ptr, ptr %2, i64 %40
  %45 = load ptr, ptr %44, align 8
  %46 = icmp eq i32 %33, 0
  %..050 = select i1 %46, i32 %37, i32 %.050
  %47 = sext i32 %..050 to i64
  %48 = getelementptr inbounds i32, ptr %45, i64 %47
  %49 = load i32, ptr %48, align 4
  %50 = sdiv i32 %49, %43
  br i1 %39, label %51, label %54
51:
  %52 = getelementptr inbounds nuw i8, ptr %0, i64 28
  %53 = load i32, ptr %52, align 4
  br label %54
54:
  %55 = phi i32 [ %53, %51 ], [ 0, %28 ]
  %56 = add nsw i32 %50, %55
  %57 = getelementptr inbounds i32, ptr %9, i64 %31
  store i32 %56, ptr %57, align 4
  %.050. = select i1 %46, i32 %.050, i32 %37
  %58 = shl nsw i32 %.050., 3
  %59 = srem i32 %49, %43
  %60 = add nsw i32 %58, %59
  %61 = getelementptr inbounds i32, ptr %12, i64 %31
  store i32 %60, ptr %61, align 4
  %62 = add nsw i32 %.051, 1
  br label %26
63:
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  %64 = call i32 @passes_of(ptr %0)
  %65 = load i32, ptr %6, align 4
  call void @grouped(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %4, i32 %64, i32 %65, ptr %9, ptr null, i32 %65)
  %66 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %67 = load i32, ptr %66, align 4
  %68 = call ptr @at(ptr %0, i32 %67)
  %69 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %70 = load ptr, ptr %69, align 8
  %71 = load i32, ptr %4, align 8
  %72 = add nsw i32 %71, 1
  %73 = sext i32 %72 to i64
  %74 = shl nsw i64 %73, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %68, ptr align 4 %70, i64 %74, i1 false)
  %75 = getelementptr inbounds nuw i8, ptr %0, i64 72
  %76 = load i32, ptr %75, align 4
  %77 = call ptr @at(ptr %0, i32 %76)
  %78 = getelementptr inbounds nuw i8, ptr %4, i64 16
  %79 = load ptr, ptr %78, align 8
  %80 = load i32, ptr %6, align 4
  %81 = sext i32 %80 to i64
  %82 = shl nsw i64 %81, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %77, ptr align 4 %79, i64 %82, i1 false)
  br label %83
83:
  %.0 = phi i32 [ 0, %63 ], [ %98, %86 ]
  %84 = load i32, ptr %6, align 4
  %85 = icmp slt i32 %.0, %84
  br i1 %85, label %86, label %99
86:
  %87 = load ptr, ptr %78, align 8
  %88 = zext nneg i32 %.0 to i64
  %89 = getelementptr inbounds nuw i32, ptr %87, i64 %88
  %90 = load i32, ptr %89, align 4
  %91 = sext i32 %90 to i64
  %92 = getelementptr inbounds i32, ptr %12, i64 %91
  %93 = load i32, ptr %92, align 4
  %94 = getelementptr inbounds nuw i8, ptr %0, i64 68
  %95 = load i32, ptr %94, align 4
  %96 = call ptr @at(ptr %0, i32 %95)
  %97 = getelementptr inbounds nuw i32, ptr %96, i64 %88
  store i32 %93, ptr %97, align 4
  %98 = add nuw nsw i32 %.0, 1
  br label %83
99:
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %5, ptr noundef nonnull align 8 dereferenceable(24) %4, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  call void @enzyme.free(ptr %9)
  call void @enzyme.free(ptr %12)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  ret void
}
define internal i32 @colour_stars(ptr dead_on_return %0) #5 {
  %.sroa.9 = alloca [20 x i8], align 4
  %2 = alloca %struct.Pattern, align 8
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  %5 = alloca %struct.Stars, align 8
  %6 = alloca %struct.Stars, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %.sroa.9)
  %.sroa.0.0.copyload = load i32, ptr %0, align 8
  %.sroa.9.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 4 dereferenceable(20) %.sroa.9, ptr noundef nonnull align 4 dereferenceable(20) %.sroa.9.0..sroa_idx, i64 20, i1 false)
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #12
  store i32 %.sroa.0.0.copyload, ptr %2, align 8
  %.sroa.9.0..sroa_idx35 = getelementptr inbounds nuw i8, ptr %2, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 4 dereferenceable(20) %.sroa.9.0..sroa_idx35, ptr noundef nonnull align 4 dereferenceable(20) %.sroa.9, i64 20, i1 false)
  %7 = call ptr @longest_first(ptr dead_on_return nonnull %2)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #12
  %8 = add nsw i32 %.sroa.0.0.copyload, 1
  %9 = sext i32 %8 to i64
  %10 = call ptr @filled(i64 %9, i32 -1)
  br label %11
11:
  %.039 = phi i32 [ 0, %1 ], [ %19, %18 ]
  %12 = icmp slt i32 %.039, %.sroa.0.0.copyload
  br i1 %12, label %13, label %.critedge
13:
  %14 = zext nneg i32 %.039 to i64
  %15 = getelementptr inbounds nuw i32, ptr %7, i64 %14
  %16 = load i32, ptr %15, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  store i32 %.sroa.0.0.copyload, ptr %3, align 8
  %.sroa.9.0..sroa_idx36 = getelementptr inbounds nuw i8, ptr %3, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 4 dereferenceable(20) %.sroa.9.0..sroa_idx36, ptr noundef nonnull align 4 dereferenceable(20) %.sroa.9, i64 20, i1 false)
  %17 = call i1 @is_hub(ptr dead_on_return nonnull %3, i32 %16)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  br i1 %17, label %18, label %.critedge
18:
  %19 = add nuw nsw i32 %.039, 1
  br label %11
.critedge:
  br label %20
20:
  %.041 = phi i32 [ 0, %.critedge ], [ %45, %39 ]
  %.040 = phi i32 [ %.039, %.critedge ], [ %46, %39 ]
  %21 = icmp slt i32 %.040, %.sroa.0.0.copyload
  br i1 %21, label %22, label %.critedge43
22:
  %23 = zext nneg i32 %.040 to i64
  %24 = getelementptr inbounds nuw i32, ptr %7, i64 %23
  %25 = load i32, ptr %24, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  store i32 %.sroa.0.0.copyload, ptr %4, align 8
  %.sroa.9.0..sroa_idx37 = getelementptr inbounds nuw i8, ptr %4, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 4 dereferenceable(20) %.sroa.9.0..sroa_idx37, ptr noundef nonnull align 4 dereferenceable(20) %.sroa.9, i64 20, i1 false)
  %26 = call i32 @length_of(ptr dead_on_return nonnull %4, i32 %25)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  %27 = icmp ne i32 %26, 0
  br i1 %27, label %28, label %.critedge43
28:
  %29 = zext nneg i32 %.040 to i64
  %30 = getelementptr inbounds nuw i32, ptr %7, i64 %29
  %31 = load i32, ptr %30, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(48) %5, ptr noundef nonnull align 8 dereferenceable(48) %0, i64 48, i1 false)
  call void @forbid(ptr dead_on_return nonnull %5, i32 %31, ptr %10)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  br label %32
32:
  %.038 = phi i32 [ 0, %28 ], [ %38, %37 ]
  %33 = zext nneg i32 %.038 to i64
  %34 = getelementptr inbounds nuw i32, ptr %10, i64 %33
  %35 = load i32, ptr %34, align 4
  %36 = icmp eq i32 %35, %31
  br i1 %36, label %37, label %39
37:
  %38 = add nuw nsw i32 %.038, 1
  br label %32
39:
  %40 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %41 = load ptr, ptr %40, align 8
  %42 = sext i32 %31 to i64
  %43 = getelementptr inbounds i32, ptr %41, i64 %42
  store i32 %.038, ptr %43, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(48) %6, ptr noundef nonnull align 8 dereferenceable(48) %0, i64 48, i1 false)
  call void @note_shared(ptr dead_on_return nonnull %6, i32 %31)
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  %44 = add nuw nsw i32 %.038, 1
  %45 = call i32 @llvm.smax.i32(i32 %.041, i32 %44)
  %46 = add nuw nsw i32 %.040, 1
  br label %20
.critedge43:
  br label %47
47:
  %.1 = phi i32 [ %.041, %.critedge43 ], [ %57, %49 ]
  %.0 = phi i32 [ 0, %.critedge43 ], [ %58, %49 ]
  %48 = icmp samesign ult i32 %.0, %.039
  br i1 %48, label %49, label %59
49:
  %50 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %51 = load ptr, ptr %50, align 8
  %52 = zext nneg i32 %.0 to i64
  %53 = getelementptr inbounds nuw i32, ptr %7, i64 %52
  %54 = load i32, ptr %53, align 4
  %55 = sext i32 %54 to i64
  %56 = getelementptr inbounds i32, ptr %51, i64 %55
  store i32 %.1, ptr %56, align 4
  %57 = add nsw i32 %.1, 1
  %58 = add nuw nsw i32 %.0, 1
  br label %47
59:
  call void @enzyme.free(ptr %7)
  call void @enzyme.free(ptr %10)
  call void @llvm.lifetime.end.p0(ptr nonnull %.sroa.9)
  ret i32 %.1
}
declare i32 @llvm.smax.i32(i32, i32) #4
define internal ptr @longest_first(ptr dead_on_return %0) #5 {
  %2 = alloca %struct.Pattern, align 8
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %5 = call i32 @longest_row(ptr dead_on_return nonnull %2)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #12
  %6 = load i32, ptr %0, align 8
  %7 = sext i32 %6 to i64
  %8 = call ptr @filled(i64 %7, i32 0)
  br label %9
9:
  %.0 = phi i32 [ 0, %1 ], [ %17, %12 ]
  %10 = load i32, ptr %0, align 8
  %11 = icmp slt i32 %.0, %10
  br i1 %11, label %12, label %18
12:
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %13 = call i32 @length_of(ptr dead_on_return nonnull %3, i32 %.0)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  %14 = sub nsw i32 %5, %13
  %15 = zext nneg i32 %.0 to i64
  %16 = getelementptr inbounds nuw i32, ptr %8, i64 %15
  store i32 %14, ptr %16, align 4
  %17 = add nuw nsw i32 %.0, 1
  br label %9
18:
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  %19 = add nsw i32 %5, 1
  %20 = load i32, ptr %0, align 8
  call void @grouped(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %4, i32 %19, i32 %20, ptr %8, ptr null, i32 %20)
  call void @enzyme.free(ptr %8)
  %21 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %22 = load ptr, ptr %21, align 8
  call void @enzyme.free(ptr %22)
  %23 = getelementptr inbounds nuw i8, ptr %4, i64 16
  %24 = load ptr, ptr %23, align 8
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  ret ptr %24
}
define internal i1 @is_hub(ptr dead_on_return %0, i32 %1) #3 {
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %5 = call i32 @length_of(ptr dead_on_return nonnull %3, i32 %1)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  %6 = icmp sgt i32 %5, 32
  br i1 %6, label %7, label %14
7:
  %8 = zext nneg i32 %5 to i64
  %9 = shl nuw nsw i64 %8, 2
  %10 = mul nuw nsw i64 %9, %8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %11 = call i32 @entries_of(ptr dead_on_return nonnull %4)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  %12 = sext i32 %11 to i64
  %13 = icmp sgt i64 %10, %12
  br label %14
14:
  %15 = phi i1 [ false, %2 ], [ %13, %7 ]
  ret i1 %15
}
define internal void @forbid(ptr dead_on_return %0, i32 %1, ptr %2) #3 {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load ptr, ptr %4, align 8
  %6 = sext i32 %1 to i64
  %7 = getelementptr inbounds i32, ptr %5, i64 %6
  %8 = load i32, ptr %7, align 4
  %9 = sext i32 %1 to i64
  %10 = getelementptr i32, ptr %5, i64 %9
  %11 = getelementptr i8, ptr %10, i64 4
  %12 = load i32, ptr %11, align 4
  br label %13
13:
  %.0 = phi i32 [ %8, %3 ], [ %67, %66 ]
  %14 = icmp slt i32 %.0, %12
  br i1 %14, label %15, label %68
15:
  %16 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %17 = load ptr, ptr %16, align 8
  %18 = sext i32 %.0 to i64
  %19 = getelementptr inbounds i32, ptr %17, i64 %18
  %20 = load i32, ptr %19, align 4
  %21 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %22 = load ptr, ptr %21, align 8
  %23 = sext i32 %20 to i64
  %24 = getelementptr inbounds i32, ptr %22, i64 %23
  %25 = load i32, ptr %24, align 4
  %26 = icmp eq i32 %25, -1
  br i1 %26, label %66, label %27
27:
  %28 = sext i32 %25 to i64
  %29 = getelementptr inbounds i32, ptr %2, i64 %28
  store i32 %1, ptr %29, align 4
  %30 = load ptr, ptr %4, align 8
  %31 = getelementptr inbounds i32, ptr %30, i64 %23
  %32 = load i32, ptr %31, align 4
  %33 = sext i32 %20 to i64
  %34 = getelementptr i32, ptr %30, i64 %33
  %35 = getelementptr i8, ptr %34, i64 4
  %36 = load i32, ptr %35, align 4
  br label %37
37:
  %.023 = phi i32 [ %32, %27 ], [ %65, %64 ]
  %38 = icmp slt i32 %.023, %36
  br i1 %38, label %39, label %66
39:
  %40 = load ptr, ptr %21, align 8
  %41 = load ptr, ptr %16, align 8
  %42 = sext i32 %.023 to i64
  %43 = getelementptr inbounds i32, ptr %41, i64 %42
  %44 = load i32, ptr %43, align 4
  %45 = sext i32 %44 to i64
  %46 = getelementptr inbounds i32, ptr %40, i64 %45
  %47 = load i32, ptr %46, align 4
  %.not = icmp eq i32 %47, -1
  br i1 %.not, label %64, label %48
48:
  %49 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %50 = load ptr, ptr %49, align 8
  %51 = getelementptr inbounds i32, ptr %50, i64 %18
  %52 = load i32, ptr %51, align 4
  %.not24 = icmp eq i32 %52, 0
  br i1 %.not24, label %53, label %61
53:
  %54 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %55 = load ptr, ptr %54, align 8
  %56 = getelementptr inbounds i32, ptr %55, i64 %42
  %57 = load i32, ptr %56, align 4
  %58 = sext i32 %57 to i64
  %59 = getelementptr inbounds i32, ptr %50, i64 %58
  %60 = load i32, ptr %59, align 4
  %.not25 = icmp eq i32 %60, 0
  br i1 %.not25, label %64, label %61
61:
  %62 = sext i32 %47 to i64
  %63 = getelementptr inbounds i32, ptr %2, i64 %62
  store i32 %1, ptr %63, align 4
  br label %64
64:
  %65 = add nsw i32 %.023, 1
  br label %37
66:
  %67 = add nsw i32 %.0, 1
  br label %13
68:
  ret void
}
define internal void @note_shared(ptr dead_on_return %0, i32 %1) #3 {
  %3 = alloca %struct.Pattern, align 8
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load ptr, ptr %4, align 8
  %6 = sext i32 %1 to i64
  %7 = getelementptr inbounds i32, ptr %5, i64 %6
  %8 = load i32, ptr %7, align 4
  %9 = sext i32 %1 to i64
  %10 = getelementptr i32, ptr %5, i64 %9
  %11 = getelementptr i8, ptr %10, i64 4
  %12 = load i32, ptr %11, align 4
  br label %13
13:
  %.0 = phi i32 [ %8, %2 ], [ %70, %69 ]
  %14 = icmp slt i32 %.0, %12
  br i1 %14, label %15, label %71
15:
  %16 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %17 = load ptr, ptr %16, align 8
  %18 = sext i32 %.0 to i64
  %19 = getelementptr inbounds i32, ptr %17, i64 %18
  %20 = load i32, ptr %19, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %21 = call i1 @is_hub(ptr dead_on_return nonnull %3, i32 %20)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  br i1 %21, label %22, label %31
22:
  %23 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %24 = load ptr, ptr %23, align 8
  %25 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %26 = load ptr, ptr %25, align 8
  %27 = getelementptr inbounds i32, ptr %26, i64 %18
  %28 = load i32, ptr %27, align 4
  %29 = sext i32 %28 to i64
  %30 = getelementptr inbounds i32, ptr %24, i64 %29
  store i32 1, ptr %30, align 4
  br label %69
31:
  %32 = load ptr, ptr %4, align 8
  %33 = sext i32 %20 to i64
  %34 = getelementptr inbounds i32, ptr %32, i64 %33
  %35 = load i32, ptr %34, align 4
  %36 = sext i32 %20 to i64
  %37 = getelementptr i32, ptr %32, i64 %36
  %38 = getelementptr i8, ptr %37, i64 4
  %39 = load i32, ptr %38, align 4
  br label %40
40:
  %.022 = phi i32 [ %35, %31 ], [ %68, %67 ]
  %41 = icmp slt i32 %.022, %39
  br i1 %41, label %42, label %69
42:
  %43 = load ptr, ptr %16, align 8
  %44 = sext i32 %.022 to i64
  %45 = getelementptr inbounds i32, ptr %43, i64 %44
  %46 = load i32, ptr %45, align 4
  %.not = icmp eq i32 %46, %1
  br i1 %.not, label %67, label %47
47:
  %48 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %49 = load ptr, ptr %48, align 8
  %50 = sext i32 %46 to i64
  %51 = getelementptr inbounds i32, ptr %49, i64 %50
  %52 = load i32, ptr %51, align 4
  %53 = getelementptr inbounds i32, ptr %49, i64 %6
  %54 = load i32, ptr %53, align 4
  %55 = icmp eq i32 %52, %54
  br i1 %55, label %56, label %67
56:
  %57 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %58 = load ptr, ptr %57, align 8
  %59 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %60 = load ptr, ptr %59, align 8
  %61 = getelementptr inbounds i32, ptr %60, i64 %18
  %62 = load i32, ptr %61, align 4
  %63 = sext i32 %62 to i64
  %64 = getelementptr inbounds i32, ptr %58, i64 %63
  store i32 1, ptr %64, align 4
  %65 = load ptr, ptr %57, align 8
  %66 = getelementptr inbounds i32, ptr %65, i64 %44
  store i32 1, ptr %66, align 4
  br label %67
67:
  %68 = add nsw i32 %.022, 1
  br label %40
69:
  %70 = add nsw i32 %.0, 1
  br label %13
71:
  ret void
}
define internal i32 @longest_row(ptr dead_on_return %0) #6 {
  %2 = alloca %struct.Pattern, align 8
  br label %3
3:
  %.05 = phi i32 [ 0, %1 ], [ %8, %6 ]
  %.0 = phi i32 [ 0, %1 ], [ %9, %6 ]
  %4 = load i32, ptr %0, align 8
  %5 = icmp slt i32 %.0, %4
  br i1 %5, label %6, label %10
6:
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %7 = call i32 @length_of(ptr dead_on_return nonnull %2, i32 %.0)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #12
  %8 = call i32 @llvm.smax.i32(i32 %.05, i32 %7)
  %9 = add nuw nsw i32 %.0, 1
  br label %3
10:
  ret i32 %.05
}
define internal i32 @longest_forward_row(ptr dead_on_return %0, ptr dead_on_return %1, i64 %2) {
  %4 = alloca %struct.Pattern, align 8
  %5 = alloca %struct.Pattern, align 8
  %6 = alloca %struct.Pattern, align 8
  %7 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %8 = call i32 @longest_row(ptr dead_on_return nonnull %4)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  switch i64 %2, label %9 [
    i64 2, label %10
    i64 0, label %34
  ]
9:
  br label %34
10:
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %5, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %11 = call i32 @longest_row(ptr dead_on_return nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #12
  %12 = shl nsw i32 %11, 1
  %13 = sext i32 %12 to i64
  %14 = sext i32 %8 to i64
  %15 = call i64 @llvm.smin.i64(i64 %14, i64 %13)
  %16 = sdiv i64 %15, 2
  %17 = call i64 @llvm.smax.i64(i64 %13, i64 8)
  %.not25 = icmp slt i64 %17, %14
  %. = select i1 %.not25, i32 0, i32 %8
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %6, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %18 = call ptr @longest_first(ptr dead_on_return nonnull %6)
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #12
  br label %19
19:
  %.023 = phi i64 [ %16, %10 ], [ %spec.select, %25 ]
  %.022 = phi i32 [ %., %10 ], [ %spec.select26, %25 ]
  %.021 = phi i64 [ 0, %10 ], [ %33, %25 ]
  %20 = icmp sgt i32 %8, 16
  br i1 %20, label %21, label %.critedge
21:
  %22 = load i32, ptr %0, align 8
  %23 = sext i32 %22 to i64
  %24 = icmp slt i64 %.021, %23
  br i1 %24, label %25, label %.critedge
25:
  %26 = getelementptr inbounds nuw i32, ptr %18, i64 %.021
  %27 = load i32, ptr %26, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %7, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %28 = call i32 @length_of(ptr dead_on_return nonnull %7, i32 %27)
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #12
  %29 = sext i32 %28 to i64
  %30 = shl nuw nsw i64 %.021, 1
  %31 = add nsw i64 %30, %29
  %32 = icmp slt i64 %31, %.023
  %spec.select = select i1 %32, i64 %31, i64 %.023
  %spec.select26 = select i1 %32, i32 %28, i32 %.022
  %33 = add nuw nsw i64 %.021, 1
  br label %19
.critedge:
  call void @enzyme.free(ptr %18)
  br label %34
34:
  %.0 = phi i32 [ %.022, %.critedge ], [ 0, %9 ], [ %8, %3 ]
  ret i32 %.0
}
define internal i32 @colour_rows(ptr dead_on_return %0, ptr %1) #5 {
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %5 = call ptr @longest_first(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #12
  %6 = load i32, ptr %0, align 8
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %8 = load i32, ptr %7, align 4
  %9 = sext i32 %8 to i64
  %10 = shl nsw i64 %9, 3
  %11 = call ptr @enzyme.allocate(i64 %10)
  br label %12
12:
  %.0 = phi i32 [ %6, %2 ], [ %21, %20 ]
  %.not = icmp eq i32 %.0, 0
  br i1 %.not, label %.critedge, label %13
13:
  %14 = sext i32 %.0 to i64
  %15 = getelementptr i32, ptr %5, i64 %14
  %16 = getelementptr i8, ptr %15, i64 -4
  %17 = load i32, ptr %16, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #12
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %18 = call i32 @length_of(ptr dead_on_return nonnull %4, i32 %17)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #12
  %19 = icmp eq i32 %18, 0
  br i1 %19, label %20, label %.critedge
20:
  %21 = add nsw i32 %.0, -1
  br label %12
.critedge:
  br label %22
22:
  %.048 = phi i32 [ 0, %.critedge ], [ %93, %92 ]
  %.045 = phi i32 [ 0, %.critedge ], [ %.146, %92 ]
  %.1 = phi i32 [ %.0, %.critedge ], [ %.2, %92 ]
  %.not54 = icmp eq i32 %.1, 0
  br i1 %.not54, label %94, label %23
23:
  %24 = load i32, ptr %7, align 4
  %25 = sext i32 %24 to i64
  %26 = shl nsw i64 %25, 3
  call void @llvm.memset.p0.i64(ptr align 8 %11, i8 0, i64 %26, i1 false)
  br label %27
27:
  %.053 = phi i32 [ 0, %23 ], [ %91, %90 ]
  %.146 = phi i32 [ %.045, %23 ], [ %.247, %90 ]
  %.2 = phi i32 [ 0, %23 ], [ %.3, %90 ]
  %28 = icmp slt i32 %.053, %.1
  br i1 %28, label %29, label %92
29:
  %30 = zext nneg i32 %.053 to i64
  %31 = getelementptr inbounds nuw i32, ptr %5, i64 %30
  %32 = load i32, ptr %31, align 4
  %33 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %34 = load ptr, ptr %33, align 8
  %35 = sext i32 %32 to i64
  %36 = getelementptr inbounds i32, ptr %34, i64 %35
  %37 = load i32, ptr %36, align 4
  %38 = add nsw i32 %32, 1
  %39 = sext i32 %38 to i64
  %40 = getelementptr inbounds i32, ptr %34, i64 %39
  %41 = load i32, ptr %40, align 4
  br label %42
42:
  %.050 = phi i64 [ 0, %29 ], [ %55, %56 ]
  %.049 = phi i32 [ %37, %29 ], [ %57, %56 ]
  %43 = icmp slt i32 %.049, %41
  br i1 %43, label %46, label %44
44:
  %45 = xor i64 %.050, -1
  br label %58
46:
  %47 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %48 = load ptr, ptr %47, align 8
  %49 = sext i32 %.049 to i64
  %50 = getelementptr inbounds i32, ptr %48, i64 %49
  %51 = load i32, ptr %50, align 4
  %52 = sext i32 %51 to i64
  %53 = getelementptr inbounds i64, ptr %11, i64 %52
  %54 = load i64, ptr %53, align 8
  %55 = or i64 %.050, %54
  %.not55 = icmp eq i64 %55, -1
  br i1 %.not55, label %58, label %56
56:
  %57 = add nsw i32 %.049, 1
  br label %42
58:
  %.151 = phi i64 [ %45, %44 ], [ 0, %46 ]
  %.not56 = icmp eq i64 %.151, 0
  br i1 %.not56, label %59, label %63
59:
  %60 = add nsw i32 %.2, 1
  %61 = sext i32 %.2 to i64
  %62 = getelementptr inbounds i32, ptr %5, i64 %61
  store i32 %32, ptr %62, align 4
  br label %90
63:
  %64 = call range(i64 0, 65) i64 @llvm.cttz.i64(i64 %.151, i1 true)
  %65 = trunc nuw nsw i64 %64 to i32
  %66 = load ptr, ptr %33, align 8
  %67 = getelementptr inbounds i32, ptr %66, i64 %35
  %68 = load i32, ptr %67, align 4
  %69 = getelementptr inbounds i32, ptr %66, i64 %39
  %70 = load i32, ptr %69, align 4
  br label %71
71:
  %.044 = phi i32 [ %68, %63 ], [ %84, %73 ]
  %72 = icmp slt i32 %.044, %70
  br i1 %72, label %73, label %85
73:
  %74 = shl nuw i64 1, %64
  %75 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %76 = load ptr, ptr %75, align 8
  %77 = sext i32 %.044 to i64
  %78 = getelementptr inbounds i32, ptr %76, i64 %77
  %79 = load i32, ptr %78, align 4
  %80 = sext i32 %79 to i64
  %81 = getelementptr inbounds i64, ptr %11, i64 %80
  %82 = load i64, ptr %81, align 8
  %83 = or i64 %82, %74
  store i64 %83, ptr %81, align 8
  %84 = add nsw i32 %.044, 1
  br label %71
85:
  %86 = or disjoint i32 %.048, %65
  %87 = getelementptr inbounds i32, ptr %1, i64 %35
  store i32 %86, ptr %87, align 4
  %88 = add nuw nsw i32 %86, 1
  %89 = call i32 @llvm.smax.i32(i32 %.146, i32 %88)
  br label %90
90:
  %.247 = phi i32 [ %89, %85 ], [ %.146, %59 ]
  %.3 = phi i32 [ %.2, %85 ], [ %60, %59 ]
  %91 = add nuw nsw i32 %.053, 1
  br label %27
92:
  %93 = add nuw nsw i32 %.048, 64
  br label %22
94:
  call void @enzyme.free(ptr %5)
  call void @enzyme.free(ptr %11)
  ret i32 %.045
}
declare i64 @llvm.smin.i64(i64, i64) #4
declare i64 @llvm.cttz.i64(i64, i1 immarg) #8
declare ptr @calloc(i64, i64) #9
declare void @enzyme.fail(ptr) #10
declare i32 @bcmp(ptr captures(none), ptr captures(none), i64) #11
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #3 = { nounwind }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { noinline }
attributes #6 = { noinline nounwind }
attributes #7 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #8 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #9 = { allocsize(0,1) }
attributes #10 = { noreturn }
attributes #11 = { nocallback nofree nounwind willreturn memory(argmem: read) }
attributes #12 = { nounwind }
attributes #13 = { allocsize(0,1) }
attributes #14 = { noreturn }
