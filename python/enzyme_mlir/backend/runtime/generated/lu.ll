; Generated from lu.c by tools/generate-runtime. Do not edit.
%struct.Lu = type { %struct.Recovery, %struct.Factors }
%struct.Recovery = type { i32, i32, %struct.Pattern, ptr, i8, ptr, i32, i32, ptr }
%struct.Pattern = type { i32, i32, ptr, ptr }
%struct.Factors = type { i32, ptr, ptr, ptr, ptr, %struct.Triangle, %struct.Triangle }
%struct.Triangle = type { ptr, %struct.List, %struct.List }
%struct.List = type { ptr, i64, i64 }
%struct.Work = type { ptr, ptr, ptr, ptr, i32, ptr, ptr, i32, ptr }
%struct.Graph = type { %struct.Pattern, ptr, ptr, i32 }
define ptr @enzyme.sparse_lu.begin(i64 %0) {
  %2 = alloca %struct.Lu, align 8
  %3 = call ptr @enzyme.allocate(i64 224)
  call void @new_recovery(ptr dead_on_unwind nonnull writable sret(%struct.Recovery) align 8 %2, i64 %0)
  %4 = getelementptr inbounds nuw i8, ptr %2, i64 72
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(152) %4, i8 0, i64 152, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(224) %3, ptr noundef nonnull align 8 dereferenceable(224) %2, i64 224, i1 false)
  ret ptr %3
}
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1
declare ptr @enzyme.allocate(i64)
define internal void @new_recovery(ptr dead_on_unwind noalias writable sret(%struct.Recovery) align 8 %0, i64 %1) {
  %3 = icmp sgt i64 %1, 268435455
  br i1 %3, label %4, label %6
4:
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(72) %0, i8 0, i64 72, i1 false)
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 40
  store i8 1, ptr %5, align 8
  br label %25
6:
  %7 = call ptr @filled(i64 %1, i32 0)
  br label %8
8:
  %.0 = phi i32 [ 2, %6 ], [ %13, %12 ]
  %9 = shl nuw i32 1, %.0
  %10 = zext nneg i32 %9 to i64
  %11 = icmp sgt i64 %1, %10
  br i1 %11, label %12, label %14
12:
  %13 = add nuw nsw i32 %.0, 2
  br label %8
14:
  %15 = trunc i64 %1 to i32
  store i32 %15, ptr %0, align 8
  %16 = getelementptr inbounds nuw i8, ptr %0, i64 4
  store i32 %.0, ptr %16, align 4
  %17 = getelementptr inbounds nuw i8, ptr %0, i64 8
  call void @grouped(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %17, i32 1, i32 %15, ptr %7, ptr null, i32 %15)
  %18 = getelementptr inbounds nuw i8, ptr %0, i64 32
  store ptr null, ptr %18, align 8
  %19 = getelementptr inbounds nuw i8, ptr %0, i64 40
  store i8 0, ptr %19, align 8
  %20 = getelementptr inbounds nuw i8, ptr %0, i64 41
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 1 dereferenceable(7) %20, i8 0, i64 7, i1 false)
  %21 = getelementptr inbounds nuw i8, ptr %0, i64 48
  store ptr null, ptr %21, align 8
  %22 = getelementptr inbounds nuw i8, ptr %0, i64 56
  store i32 0, ptr %22, align 8
  %23 = getelementptr inbounds nuw i8, ptr %0, i64 60
  store i32 0, ptr %23, align 4
  %24 = getelementptr inbounds nuw i8, ptr %0, i64 64
  store ptr null, ptr %24, align 8
  call void @enzyme.free(ptr %7)
  br label %25
25:
  ret void
}
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #2
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #3
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1
define i64 @enzyme.sparse_lu.seed(ptr %0, ptr %1, ptr %2, i64 %3, i64 %4, i64 %5) {
  %7 = call i1 @next_seed(ptr %0, ptr %2)
  %8 = zext i1 %7 to i64
  ret i64 %8
}
define internal i1 @next_seed(ptr %0, ptr %1) {
  br label %3
3:
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %5 = load ptr, ptr %4, align 8
  %.not = icmp eq ptr %5, null
  br i1 %.not, label %12, label %6
6:
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %8 = load i32, ptr %7, align 8
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 60
  %10 = load i32, ptr %9, align 4
  %11 = icmp eq i32 %8, %10
  br label %12
12:
  %13 = phi i1 [ true, %3 ], [ %11, %6 ]
  br i1 %13, label %14, label %26
14:
  %15 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %16 = load i32, ptr %15, align 4
  %.not34 = icmp eq i32 %16, 0
  br i1 %.not34, label %68, label %17
17:
  %18 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %19 = load i8, ptr %18, align 8
  %20 = trunc nuw i8 %19 to i1
  br i1 %20, label %68, label %21
21:
  %22 = load ptr, ptr %4, align 8
  %.not35 = icmp eq ptr %22, null
  br i1 %.not35, label %24, label %23
23:
  call void @end_level(ptr %0)
  br label %25
24:
  call void @start_level(ptr %0)
  br label %25
25:
  br label %3
26:
  %27 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %28 = load i32, ptr %27, align 4
  %29 = add nsw i32 %28, -2
  %30 = shl nuw i32 1, %29
  %31 = load i32, ptr %0, align 8
  %32 = sext i32 %31 to i64
  %33 = shl nsw i64 %32, 3
  call void @llvm.memset.p0.i64(ptr align 8 %1, i8 0, i64 %33, i1 false)
  br label %34
34:
  %.032 = phi i32 [ 0, %26 ], [ %67, %66 ]
  %35 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %36 = load i32, ptr %35, align 8
  %37 = icmp slt i32 %.032, %36
  br i1 %37, label %38, label %68
38:
  %39 = load ptr, ptr %4, align 8
  %40 = zext nneg i32 %.032 to i64
  %41 = getelementptr inbounds nuw i32, ptr %39, i64 %40
  %42 = load i32, ptr %41, align 4
  %43 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %44 = load i32, ptr %43, align 8
  %45 = sdiv i32 %44, 4
  %.not33 = icmp eq i32 %42, %45
  br i1 %.not33, label %46, label %66
46:
  %47 = shl nsw i32 %.032, 2
  %48 = srem i32 %44, 4
  %49 = add nsw i32 %47, %48
  %50 = shl i32 %49, %29
  %51 = add nsw i32 %50, %30
  %52 = load i32, ptr %0, align 8
  %53 = call i32 @llvm.smin.i32(i32 %51, i32 %52)
  br label %54
54:
  %.0 = phi i32 [ %50, %46 ], [ %65, %61 ]
  %55 = icmp slt i32 %.0, %53
  br i1 %55, label %56, label %66
56:
  %57 = icmp sgt i32 %30, 1
  br i1 %57, label %58, label %61
58:
  %59 = sext i32 %.0 to i64
  %60 = call double @weight_of(i64 %59)
  br label %61
61:
  %62 = phi double [ %60, %58 ], [ 1.000000e+00, %56 ]
  %63 = sext i32 %.0 to i64
  %64 = getelementptr inbounds double, ptr %1, i64 %63
  store double %62, ptr %64, align 8
  %65 = add nsw i32 %.0, 1
  br label %54
66:
  %67 = add nuw nsw i32 %.032, 1
  br label %34
68:
  %.031 = xor i1 %13, true
  ret i1 %.031
}
define void @enzyme.sparse_lu.read(ptr %0, ptr %1, ptr %2, i64 %3, i64 %4, i64 %5) {
  call void @read_product(ptr %0, ptr %2)
  ret void
}
define internal void @read_product(ptr %0, ptr %1) #4 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %4 = load i32, ptr %3, align 8
  %5 = sdiv i32 %4, 4
  %6 = add nsw i32 %4, 1
  store i32 %6, ptr %3, align 8
  %7 = srem i32 %4, 4
  br label %8
8:
  %.0 = phi i32 [ 0, %2 ], [ %46, %45 ]
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %10 = load i32, ptr %9, align 8
  %11 = icmp slt i32 %.0, %10
  br i1 %11, label %12, label %47
12:
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %14 = load ptr, ptr %13, align 8
  %15 = zext nneg i32 %.0 to i64
  %16 = getelementptr inbounds nuw i32, ptr %14, i64 %15
  %17 = load i32, ptr %16, align 4
  %18 = icmp eq i32 %17, %5
  br i1 %18, label %19, label %45
19:
  %20 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %21 = load ptr, ptr %20, align 8
  %22 = getelementptr inbounds nuw i32, ptr %21, i64 %15
  %23 = load i32, ptr %22, align 4
  %24 = zext nneg i32 %.0 to i64
  %25 = getelementptr inbounds nuw i32, ptr %21, i64 %24
  %26 = getelementptr inbounds nuw i8, ptr %25, i64 4
  %27 = load i32, ptr %26, align 4
  br label %28
28:
  %.020 = phi i32 [ %23, %19 ], [ %44, %30 ]
  %29 = icmp slt i32 %.020, %27
  br i1 %29, label %30, label %45
30:
  %31 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %32 = load ptr, ptr %31, align 8
  %33 = sext i32 %.020 to i64
  %34 = getelementptr inbounds i32, ptr %32, i64 %33
  %35 = load i32, ptr %34, align 4
  %36 = sext i32 %35 to i64
  %37 = getelementptr inbounds double, ptr %1, i64 %36
  %38 = load double, ptr %37, align 8
  %39 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %40 = load ptr, ptr %39, align 8
  %41 = sext i32 %7 to i64
  %.idx = shl nsw i64 %33, 5
  %42 = getelementptr i8, ptr %40, i64 %.idx
  %43 = getelementptr double, ptr %42, i64 %41
  store double %38, ptr %43, align 8
  %44 = add nsw i32 %.020, 1
  br label %28
45:
  %46 = add nuw nsw i32 %.0, 1
  br label %8
47:
  ret void
}
define i64 @enzyme.sparse_lu.factorise(ptr %0) {
  %2 = alloca %struct.Pattern, align 8
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %4 = load i8, ptr %3, align 8
  %5 = trunc nuw i8 %4 to i1
  br i1 %5, label %13, label %6
6:
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 72
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %10 = load ptr, ptr %9, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %8, i64 24, i1 false)
  %11 = call i1 @find_factors(ptr nonnull %7, ptr dead_on_return nonnull %2, ptr %10)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
  %12 = zext i1 %11 to i64
  br label %13
13:
  %14 = phi i64 [ 0, %1 ], [ %12, %6 ]
  ret i64 %14
}
define internal i1 @find_factors(ptr %0, ptr dead_on_return %1, ptr %2) {
  %.sroa.9 = alloca { %struct.List, %struct.List }, align 8
  %.sroa.11 = alloca { %struct.List, %struct.List }, align 8
  %4 = alloca %struct.Pattern, align 8
  %5 = alloca %struct.Pattern, align 8
  %6 = alloca %struct.Work, align 8
  %7 = alloca %struct.Pattern, align 8
  %8 = load i32, ptr %1, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %9 = call ptr @dissected(ptr dead_on_return nonnull %4)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #8
  %10 = sext i32 %8 to i64
  %11 = call ptr @filled(i64 %10, i32 0)
  %12 = call ptr @zeros(i32 %8)
  %13 = call ptr @zeros(i32 %8)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(48) %.sroa.9, i8 0, i64 48, i1 false)
  %14 = add nsw i32 %8, 1
  %15 = sext i32 %14 to i64
  %16 = call ptr @filled(i64 %15, i32 0)
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(48) %.sroa.11, i8 0, i64 48, i1 false)
  %17 = call ptr @filled(i64 %15, i32 0)
  store i32 %8, ptr %0, align 8
  %.sroa.2.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 4
  store i32 0, ptr %.sroa.2.0..sroa_idx, align 4
  %.sroa.3.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 8
  store ptr %9, ptr %.sroa.3.0..sroa_idx, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 16
  store ptr %11, ptr %.sroa.4.0..sroa_idx, align 8
  %.sroa.5.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 24
  store ptr %12, ptr %.sroa.5.0..sroa_idx, align 8
  %.sroa.6.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 32
  store ptr %13, ptr %.sroa.6.0..sroa_idx, align 8
  %.sroa.7.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 40
  store ptr %16, ptr %.sroa.7.0..sroa_idx, align 8
  %.sroa.9.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 48
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(48) %.sroa.9.0..sroa_idx, ptr noundef nonnull align 8 dereferenceable(48) %.sroa.9, i64 48, i1 false)
  %.sroa.914.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 96
  store ptr %17, ptr %.sroa.914.0..sroa_idx, align 8
  %.sroa.11.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 104
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(48) %.sroa.11.0..sroa_idx, ptr noundef nonnull align 8 dereferenceable(48) %.sroa.11, i64 48, i1 false)
  %18 = load ptr, ptr %.sroa.5.0..sroa_idx, align 8
  br label %19
19:
  %.041 = phi i32 [ 0, %3 ], [ %40, %22 ]
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %5, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %20 = call i32 @entries_of(ptr dead_on_return nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #8
  %21 = icmp slt i32 %.041, %20
  br i1 %21, label %22, label %41
22:
  %23 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %24 = load ptr, ptr %23, align 8
  %25 = zext nneg i32 %.041 to i64
  %26 = getelementptr inbounds nuw i32, ptr %24, i64 %25
  %27 = load i32, ptr %26, align 4
  %28 = sext i32 %27 to i64
  %29 = getelementptr inbounds double, ptr %18, i64 %28
  %30 = load double, ptr %29, align 8
  %31 = getelementptr inbounds nuw double, ptr %2, i64 %25
  %32 = load double, ptr %31, align 8
  %33 = call double @size_of(double %32)
  %34 = call double @llvm.maxnum.f64(double %30, double %33)
  %35 = load ptr, ptr %23, align 8
  %36 = getelementptr inbounds nuw i32, ptr %35, i64 %25
  %37 = load i32, ptr %36, align 4
  %38 = sext i32 %37 to i64
  %39 = getelementptr inbounds double, ptr %18, i64 %38
  store double %34, ptr %39, align 8
  %40 = add nuw nsw i32 %.041, 1
  br label %19
41:
  %.0 = phi i32 [ %50, %43 ], [ 0, %19 ]
  %42 = icmp slt i32 %.0, %8
  br i1 %42, label %43, label %51
43:
  %44 = zext nneg i32 %.0 to i64
  %45 = getelementptr inbounds nuw double, ptr %18, i64 %44
  %46 = load double, ptr %45, align 8
  %47 = fcmp ult double %46, 0x10000000000000
  %48 = fdiv double 1.000000e+00, %46
  %49 = select i1 %47, double 1.000000e+00, double %48
  store double %49, ptr %45, align 8
  %50 = add nuw nsw i32 %.0, 1
  br label %41
51:
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #8
  %52 = call ptr @filled(i64 %10, i32 -1)
  store ptr %52, ptr %6, align 8
  %53 = getelementptr inbounds nuw i8, ptr %6, i64 8
  %54 = call ptr @filled(i64 %10, i32 -1)
  store ptr %54, ptr %53, align 8
  %55 = getelementptr inbounds nuw i8, ptr %6, i64 16
  %56 = call ptr @filled(i64 %10, i32 -1)
  store ptr %56, ptr %55, align 8
  %57 = getelementptr inbounds nuw i8, ptr %6, i64 24
  %58 = call ptr @filled(i64 %10, i32 0)
  store ptr %58, ptr %57, align 8
  %59 = getelementptr inbounds nuw i8, ptr %6, i64 32
  store i32 0, ptr %59, align 8
  %60 = getelementptr inbounds nuw i8, ptr %6, i64 36
  store i32 0, ptr %60, align 4
  %61 = getelementptr inbounds nuw i8, ptr %6, i64 40
  %62 = call ptr @filled(i64 %10, i32 0)
  store ptr %62, ptr %61, align 8
  %63 = getelementptr inbounds nuw i8, ptr %6, i64 48
  %64 = call ptr @filled(i64 %10, i32 0)
  store ptr %64, ptr %63, align 8
  %65 = getelementptr inbounds nuw i8, ptr %6, i64 56
  store i32 0, ptr %65, align 8
  %66 = getelementptr inbounds nuw i8, ptr %6, i64 60
  store i32 0, ptr %66, align 4
  %67 = getelementptr inbounds nuw i8, ptr %6, i64 64
  %68 = call ptr @zeros(i32 %8)
  store ptr %68, ptr %67, align 8
  br label %69
69:
  %.042 = phi i32 [ 0, %51 ], [ %79, %78 ]
  %70 = icmp slt i32 %.042, %8
  br i1 %70, label %71, label %.critedge
71:
  %72 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %73 = load i64, ptr %72, align 8
  %74 = getelementptr inbounds nuw i8, ptr %0, i64 112
  %75 = load i64, ptr %74, align 8
  %76 = add nsw i64 %73, %75
  %77 = icmp slt i64 %76, 268435456
  br i1 %77, label %78, label %.critedge
78:
  %79 = add nuw nsw i32 %.042, 1
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %7, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  call void @eliminate(ptr nonnull %0, ptr nonnull %6, ptr dead_on_return nonnull %7, ptr %2, i32 %.042)
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #8
  br label %69
.critedge:
  %80 = load ptr, ptr %6, align 8
  call void @enzyme.free(ptr %80)
  %81 = load ptr, ptr %53, align 8
  call void @enzyme.free(ptr %81)
  %82 = load ptr, ptr %55, align 8
  call void @enzyme.free(ptr %82)
  %83 = load ptr, ptr %57, align 8
  call void @enzyme.free(ptr %83)
  %84 = load ptr, ptr %61, align 8
  call void @enzyme.free(ptr %84)
  %85 = load ptr, ptr %63, align 8
  call void @enzyme.free(ptr %85)
  %86 = load ptr, ptr %67, align 8
  call void @enzyme.free(ptr %86)
  %87 = icmp eq i32 %.042, %8
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #8
  ret i1 %87
}
define void @enzyme.sparse_lu.solve(ptr %0, ptr %1, ptr %2, i64 %3, i64 %4, i64 %5, ptr %6, ptr %7, i64 %8, i64 %9, i64 %10) {
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 72
  call void @substitute(ptr nonnull %12, ptr %2, ptr %7)
  ret void
}
define internal void @substitute(ptr %0, ptr %1, ptr %2) {
  br label %4
4:
  %.0 = phi i32 [ 0, %3 ], [ %16, %7 ]
  %5 = load i32, ptr %0, align 8
  %6 = icmp slt i32 %.0, %5
  br i1 %6, label %7, label %17
7:
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %9 = load ptr, ptr %8, align 8
  %10 = zext nneg i32 %.0 to i64
  %11 = getelementptr inbounds nuw double, ptr %9, i64 %10
  %12 = load double, ptr %11, align 8
  %13 = getelementptr inbounds nuw double, ptr %1, i64 %10
  %14 = load double, ptr %13, align 8
  %15 = fmul double %14, %12
  store double %15, ptr %13, align 8
  %16 = add nuw nsw i32 %.0, 1
  br label %4
17:
  %.032 = phi i32 [ %30, %20 ], [ 0, %4 ]
  %18 = load i32, ptr %0, align 8
  %19 = icmp slt i32 %.032, %18
  br i1 %19, label %20, label %31
20:
  %21 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %22 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %23 = load ptr, ptr %22, align 8
  %24 = zext nneg i32 %.032 to i64
  %25 = getelementptr inbounds nuw i32, ptr %23, i64 %24
  %26 = load i32, ptr %25, align 4
  %27 = sext i32 %26 to i64
  %28 = getelementptr inbounds double, ptr %1, i64 %27
  %29 = load double, ptr %28, align 8
  call void @subtract_column(ptr %1, ptr nonnull %21, i32 %.032, double %29)
  %30 = add nuw nsw i32 %.032, 1
  br label %17
31:
  %.031.in = phi i32 [ %.031, %33 ], [ %18, %17 ]
  %.031 = add nsw i32 %.031.in, -1
  %32 = icmp sgt i32 %.031.in, 0
  br i1 %32, label %33, label %56
33:
  %34 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %35 = load ptr, ptr %34, align 8
  %36 = sext i32 %.031 to i64
  %37 = getelementptr inbounds i32, ptr %35, i64 %36
  %38 = load i32, ptr %37, align 4
  %39 = sext i32 %38 to i64
  %40 = getelementptr inbounds double, ptr %1, i64 %39
  %41 = load double, ptr %40, align 8
  %42 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %43 = load ptr, ptr %42, align 8
  %44 = getelementptr inbounds double, ptr %43, i64 %36
  %45 = load double, ptr %44, align 8
  %46 = fdiv double %41, %45
  %47 = getelementptr inbounds nuw i8, ptr %0, i64 96
  call void @subtract_column(ptr %1, ptr nonnull %47, i32 %.031, double %46)
  %48 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %49 = load ptr, ptr %48, align 8
  %50 = getelementptr inbounds i32, ptr %49, i64 %36
  %51 = load i32, ptr %50, align 4
  %52 = sext i32 %51 to i64
  %53 = getelementptr inbounds double, ptr %2, i64 %52
  %54 = load double, ptr %53, align 8
  %55 = fadd double %54, %46
  store double %55, ptr %53, align 8
  br label %31
56:
  ret void
}
define void @enzyme.sparse_lu.end(ptr %0) {
  %2 = alloca %struct.Pattern, align 8
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %3, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %2)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %5 = load ptr, ptr %4, align 8
  call void @enzyme.free(ptr %5)
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 72
  call void @drop_factors(ptr nonnull %6)
  call void @enzyme.free(ptr %0)
  ret void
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
declare void @enzyme.free(ptr)
define internal void @drop_factors(ptr %0) {
  %2 = alloca %struct.Triangle, align 8
  %3 = alloca %struct.Triangle, align 8
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load ptr, ptr %4, align 8
  call void @enzyme.free(ptr %5)
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %7 = load ptr, ptr %6, align 8
  call void @enzyme.free(ptr %7)
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %9 = load ptr, ptr %8, align 8
  call void @enzyme.free(ptr %9)
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %11 = load ptr, ptr %10, align 8
  call void @enzyme.free(ptr %11)
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 40
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(56) %2, ptr noundef nonnull align 8 dereferenceable(56) %12, i64 56, i1 false)
  call void @drop_triangle(ptr dead_on_return nonnull %2)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 96
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(56) %3, ptr noundef nonnull align 8 dereferenceable(56) %13, i64 56, i1 false)
  call void @drop_triangle(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #8
  ret void
}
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
define internal void @end_level(ptr %0) {
  %.sroa.026 = alloca { i32, i32 }, align 8
  %2 = alloca %struct.Pattern, align 8
  %3 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %.sroa.026)
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load i64, ptr %4, align 8
  store i64 %5, ptr %.sroa.026, align 8
  %.sroa.527.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 16
  %.sroa.527.0.copyload = load ptr, ptr %.sroa.527.0..sroa_idx, align 8
  %.sroa.733.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 24
  %.sroa.733.0.copyload = load ptr, ptr %.sroa.733.0..sroa_idx, align 8
  br label %6
6:
  %.054 = phi i64 [ 0, %1 ], [ %20, %12 ]
  %.0 = phi i64 [ 0, %1 ], [ %19, %12 ]
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  %7 = load i64, ptr %.sroa.026, align 8
  store i64 %7, ptr %2, align 8
  %.sroa.527.0..sroa_idx28 = getelementptr inbounds nuw i8, ptr %2, i64 8
  store ptr %.sroa.527.0.copyload, ptr %.sroa.527.0..sroa_idx28, align 8
  %.sroa.733.0..sroa_idx34 = getelementptr inbounds nuw i8, ptr %2, i64 16
  store ptr %.sroa.733.0.copyload, ptr %.sroa.733.0..sroa_idx34, align 8
  %8 = call i32 @entries_of(ptr dead_on_return nonnull %2)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
  %9 = sext i32 %8 to i64
  %10 = shl nsw i64 %9, 2
  %11 = icmp slt i64 %.054, %10
  br i1 %11, label %12, label %21
12:
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %14 = load ptr, ptr %13, align 8
  %15 = getelementptr inbounds nuw double, ptr %14, i64 %.054
  %16 = load double, ptr %15, align 8
  %17 = fcmp une double %16, 0.000000e+00
  %18 = zext i1 %17 to i64
  %19 = add nuw nsw i64 %.0, %18
  %20 = add nuw nsw i64 %.054, 1
  br label %6
21:
  %22 = icmp samesign ugt i64 %.0, 268435455
  %23 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %24 = zext i1 %22 to i8
  store i8 %24, ptr %23, align 8
  br i1 %22, label %85, label %25
25:
  %26 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %27 = load i32, ptr %26, align 4
  %28 = add nsw i32 %27, -2
  store i32 %28, ptr %26, align 4
  %29 = load i32, ptr %0, align 8
  %30 = shl nuw i32 1, %28
  %31 = add nsw i32 %29, %30
  %32 = add nsw i32 %31, -1
  %33 = ashr i32 %32, %28
  %34 = add nsw i32 %33, 1
  %35 = sext i32 %34 to i64
  %36 = call ptr @filled(i64 %35, i32 0)
  %37 = call ptr @filled(i64 %.0, i32 0)
  %38 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %39 = load ptr, ptr %38, align 8
  call void @enzyme.free(ptr %39)
  %40 = shl nuw nsw i64 %.0, 3
  %41 = call ptr @enzyme.allocate(i64 %40)
  store ptr %41, ptr %38, align 8
  br label %42
42:
  %.058 = phi i32 [ 0, %25 ], [ %.1, %75 ]
  %.056 = phi i32 [ 0, %25 ], [ %76, %75 ]
  %43 = icmp slt i32 %.056, %33
  br i1 %43, label %44, label %79
44:
  %45 = lshr i32 %.056, 2
  %46 = zext nneg i32 %45 to i64
  %47 = getelementptr inbounds nuw i32, ptr %.sroa.527.0.copyload, i64 %46
  %48 = load i32, ptr %47, align 4
  %49 = zext nneg i32 %45 to i64
  %50 = getelementptr inbounds nuw i32, ptr %.sroa.527.0.copyload, i64 %49
  %51 = getelementptr inbounds nuw i8, ptr %50, i64 4
  %52 = load i32, ptr %51, align 4
  br label %53
53:
  %.1 = phi i32 [ %.058, %44 ], [ %.2, %73 ]
  %.055 = phi i32 [ %48, %44 ], [ %74, %73 ]
  %54 = icmp slt i32 %.055, %52
  br i1 %54, label %55, label %75
55:
  %56 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %57 = load ptr, ptr %56, align 8
  %58 = sext i32 %.055 to i64
  %59 = and i32 %.056, 3
  %60 = zext nneg i32 %59 to i64
  %.idx = shl nsw i64 %58, 5
  %61 = getelementptr i8, ptr %57, i64 %.idx
  %62 = getelementptr double, ptr %61, i64 %60
  %63 = load double, ptr %62, align 8
  %64 = fcmp une double %63, 0.000000e+00
  br i1 %64, label %65, label %73
65:
  %66 = getelementptr inbounds i32, ptr %.sroa.733.0.copyload, i64 %58
  %67 = load i32, ptr %66, align 4
  %68 = sext i32 %.1 to i64
  %69 = getelementptr inbounds i32, ptr %37, i64 %68
  store i32 %67, ptr %69, align 4
  %70 = load ptr, ptr %38, align 8
  %71 = add nsw i32 %.1, 1
  %72 = getelementptr inbounds double, ptr %70, i64 %68
  store double %63, ptr %72, align 8
  br label %73
73:
  %.2 = phi i32 [ %71, %65 ], [ %.1, %55 ]
  %74 = add nsw i32 %.055, 1
  br label %53
75:
  %76 = add nuw nsw i32 %.056, 1
  %77 = zext nneg i32 %76 to i64
  %78 = getelementptr inbounds nuw i32, ptr %36, i64 %77
  store i32 %.1, ptr %78, align 4
  br label %42
79:
  store i32 %33, ptr %4, align 8
  %.sroa.4.0..sroa_idx = getelementptr inbounds nuw i8, ptr %0, i64 12
  store i32 %29, ptr %.sroa.4.0..sroa_idx, align 4
  store ptr %36, ptr %.sroa.527.0..sroa_idx, align 8
  store ptr %37, ptr %.sroa.733.0..sroa_idx, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #8
  %80 = load i64, ptr %.sroa.026, align 8
  store i64 %80, ptr %3, align 8
  %.sroa.527.0..sroa_idx30 = getelementptr inbounds nuw i8, ptr %3, i64 8
  store ptr %.sroa.527.0.copyload, ptr %.sroa.527.0..sroa_idx30, align 8
  %.sroa.733.0..sroa_idx36 = getelementptr inbounds nuw i8, ptr %3, i64 16
  store ptr %.sroa.733.0.copyload, ptr %.sroa.733.0..sroa_idx36, align 8
  call void @drop(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #8
  %81 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %82 = load ptr, ptr %81, align 8
  call void @enzyme.free(ptr %82)
  %83 = getelementptr inbounds nuw i8, ptr %0, i64 48
  %84 = load ptr, ptr %83, align 8
  call void @enzyme.free(ptr %84)
  store ptr null, ptr %83, align 8
  br label %85
85:
  call void @llvm.lifetime.end.p0(ptr nonnull %.sroa.026)
  ret void
}
define internal void @start_level(ptr %0) {
  %2 = alloca %struct.Pattern, align 8
  %3 = alloca %struct.Pattern, align 8
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %5 = load i32, ptr %4, align 8
  %6 = sext i32 %5 to i64
  %7 = call ptr @filled(i64 %6, i32 -1)
  %8 = getelementptr inbounds nuw i8, ptr %0, i64 48
  store ptr %7, ptr %8, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %4, i64 24, i1 false)
  %9 = call i32 @colour_rows(ptr dead_on_return nonnull %2, ptr %7)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
  %10 = shl nsw i32 %9, 2
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 60
  store i32 %10, ptr %11, align 4
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 56
  store i32 0, ptr %12, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %4, i64 24, i1 false)
  %13 = call i32 @entries_of(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #8
  %14 = sext i32 %13 to i64
  %15 = shl nsw i64 %14, 5
  %16 = call ptr @enzyme.allocate(i64 %15)
  %17 = getelementptr inbounds nuw i8, ptr %0, i64 64
  store ptr %16, ptr %17, align 8
  ret void
}
declare i32 @llvm.smin.i32(i32, i32) #6
define internal double @weight_of(i64 %0) #4 {
  %2 = add i64 %0, 1
  br label %3
3:
  %.07 = phi i64 [ %2, %1 ], [ %8, %5 ]
  %.0 = phi i32 [ 0, %1 ], [ %9, %5 ]
  %4 = icmp samesign ult i32 %.0, 2
  br i1 %4, label %5, label %10
5:
  %6 = mul i64 %.07, 2685821657736338717
  %7 = lshr i64 %6, 31
  %8 = xor i64 %6, %7
  %9 = add nuw nsw i32 %.0, 1
  br label %3
10:
  %11 = lshr i64 %.07, 11
  %12 = uitofp nneg i64 %11 to double
  %13 = call double @llvm.fmuladd.f64(double %12, double 0x3CA0000000000000, double 1.000000e+00)
  ret double %13
}
define internal i32 @entries_of(ptr dead_on_return %0) #4 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %3 = load ptr, ptr %2, align 8
  %4 = load i32, ptr %0, align 8
  %5 = sext i32 %4 to i64
  %6 = getelementptr inbounds i32, ptr %3, i64 %5
  %7 = load i32, ptr %6, align 4
  ret i32 %7
}
define internal i32 @colour_rows(ptr dead_on_return %0, ptr %1) #5 {
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %5 = call ptr @longest_first(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #8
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
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %18 = call i32 @length_of(ptr dead_on_return nonnull %4, i32 %17)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #8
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
define internal ptr @longest_first(ptr dead_on_return %0) #5 {
  %2 = alloca %struct.Pattern, align 8
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %5 = call i32 @longest_row(ptr dead_on_return nonnull %2)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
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
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %13 = call i32 @length_of(ptr dead_on_return nonnull %3, i32 %.0)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #8
  %14 = sub nsw i32 %5, %13
  %15 = zext nneg i32 %.0 to i64
  %16 = getelementptr inbounds nuw i32, ptr %8, i64 %15
  store i32 %14, ptr %16, align 4
  %17 = add nuw nsw i32 %.0, 1
  br label %9
18:
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #8
  %19 = add nsw i32 %5, 1
  %20 = load i32, ptr %0, align 8
  call void @grouped(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %4, i32 %19, i32 %20, ptr %8, ptr null, i32 %20)
  call void @enzyme.free(ptr %8)
  %21 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %22 = load ptr, ptr %21, align 8
  call void @enzyme.free(ptr %22)
  %23 = getelementptr inbounds nuw i8, ptr %4, i64 16
  %24 = load ptr, ptr %23, align 8
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #8
  ret ptr %24
}
define internal i32 @length_of(ptr dead_on_return %0, i32 %1) #4 {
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
declare i64 @llvm.cttz.i64(i64, i1 immarg) #7
declare i32 @llvm.smax.i32(i32, i32) #6
define internal i32 @longest_row(ptr dead_on_return %0) #5 {
  %2 = alloca %struct.Pattern, align 8
  br label %3
3:
  %.05 = phi i32 [ 0, %1 ], [ %8, %6 ]
  %.0 = phi i32 [ 0, %1 ], [ %9, %6 ]
  %4 = load i32, ptr %0, align 8
  %5 = icmp slt i32 %.0, %4
  br i1 %5, label %6, label %10
6:
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %7 = call i32 @length_of(ptr dead_on_return nonnull %2, i32 %.0)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
  %8 = call i32 @llvm.smax.i32(i32 %.05, i32 %7)
  %9 = add nuw nsw i32 %.0, 1
  br label %3
10:
  ret i32 %.05
}
declare double @llvm.fmuladd.f64(double, double, double) #6
define internal ptr @dissected(ptr dead_on_return %0) {
  %2 = alloca %struct.Graph, align 8
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.List, align 8
  %5 = alloca %struct.Pattern, align 8
  %6 = load i32, ptr %0, align 8
  %7 = sext i32 %6 to i64
  %8 = call ptr @filled(i64 %7, i32 0)
  %9 = call ptr @filled(i64 %7, i32 0)
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  call void @edges_of(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %2, ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #8
  %10 = getelementptr inbounds nuw i8, ptr %2, i64 24
  %11 = call ptr @filled(i64 %7, i32 0)
  store ptr %11, ptr %10, align 8
  %12 = getelementptr inbounds nuw i8, ptr %2, i64 32
  %13 = call ptr @filled(i64 %7, i32 0)
  store ptr %13, ptr %12, align 8
  %14 = getelementptr inbounds nuw i8, ptr %2, i64 40
  store i32 0, ptr %14, align 8
  %15 = getelementptr inbounds nuw i8, ptr %2, i64 44
  store i32 0, ptr %15, align 4
  br label %16
16:
  %.0 = phi i32 [ 0, %1 ], [ %21, %18 ]
  %17 = icmp slt i32 %.0, %6
  br i1 %17, label %18, label %22
18:
  %19 = zext nneg i32 %.0 to i64
  %20 = getelementptr inbounds nuw i32, ptr %8, i64 %19
  store i32 %.0, ptr %20, align 4
  %21 = add nuw nsw i32 %.0, 1
  br label %16
22:
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #8
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, i8 0, i64 24, i1 false)
  call void @append(ptr nonnull %4, i32 0)
  call void @append(ptr nonnull %4, i32 %6)
  br label %23
23:
  %24 = getelementptr inbounds nuw i8, ptr %4, i64 8
  %25 = load i64, ptr %24, align 8
  %.not = icmp eq i64 %25, 0
  br i1 %.not, label %60, label %26
26:
  %27 = load ptr, ptr %4, align 8
  %28 = add nsw i64 %25, -1
  store i64 %28, ptr %24, align 8
  %29 = getelementptr inbounds i32, ptr %27, i64 %28
  %30 = load i32, ptr %29, align 4
  %31 = add nsw i64 %25, -2
  store i64 %31, ptr %24, align 8
  %32 = getelementptr inbounds i32, ptr %27, i64 %31
  %33 = load i32, ptr %32, align 4
  %34 = load i32, ptr %14, align 8
  %35 = sext i32 %33 to i64
  %36 = getelementptr inbounds i32, ptr %8, i64 %35
  %37 = sext i32 %30 to i64
  %38 = shl nsw i64 %37, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %9, ptr align 4 %36, i64 %38, i1 false)
  br label %39
39:
  %.035 = phi i32 [ 0, %26 ], [ %59, %58 ]
  %.034 = phi i32 [ %33, %26 ], [ %.1, %58 ]
  %40 = icmp slt i32 %.035, %30
  br i1 %40, label %41, label %23
41:
  %42 = load ptr, ptr %12, align 8
  %43 = zext nneg i32 %.035 to i64
  %44 = getelementptr inbounds nuw i32, ptr %9, i64 %43
  %45 = load i32, ptr %44, align 4
  %46 = sext i32 %45 to i64
  %47 = getelementptr inbounds i32, ptr %42, i64 %46
  %48 = load i32, ptr %47, align 4
  %49 = icmp sgt i32 %48, %34
  br i1 %49, label %58, label %50
50:
  %51 = sext i32 %.034 to i64
  %52 = getelementptr inbounds i32, ptr %8, i64 %51
  %53 = call i32 @search(ptr nonnull %2, i32 %45, ptr %52)
  %54 = call i32 @separate(ptr nonnull %2, ptr %52, i32 %53)
  %.not36 = icmp eq i32 %54, 0
  br i1 %.not36, label %56, label %55
55:
  call void @append(ptr nonnull %4, i32 %.034)
  call void @append(ptr nonnull %4, i32 %54)
  br label %56
56:
  %57 = add nsw i32 %.034, %53
  br label %58
58:
  %.1 = phi i32 [ %57, %56 ], [ %.034, %41 ]
  %59 = add nuw nsw i32 %.035, 1
  br label %39
60:
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %5, ptr noundef nonnull align 8 dereferenceable(24) %2, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #8
  %61 = load ptr, ptr %10, align 8
  call void @enzyme.free(ptr %61)
  %62 = load ptr, ptr %12, align 8
  call void @enzyme.free(ptr %62)
  call void @enzyme.free(ptr %9)
  %63 = load ptr, ptr %4, align 8
  call void @enzyme.free(ptr %63)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #8
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
  ret ptr %8
}
define internal ptr @zeros(i32 %0) {
  %2 = shl nsw i32 %0, 1
  %3 = sext i32 %2 to i64
  %4 = call ptr @filled(i64 %3, i32 0)
  ret ptr %4
}
define internal double @size_of(double %0) #4 {
  %2 = call double @llvm.fabs.f64(double %0)
  ret double %2
}
declare double @llvm.maxnum.f64(double, double) #6
define internal void @eliminate(ptr %0, ptr %1, ptr dead_on_return %2, ptr %3, i32 %4) {
  %6 = load i32, ptr %0, align 8
  %7 = getelementptr inbounds nuw i8, ptr %1, i64 32
  store i32 %6, ptr %7, align 8
  %8 = getelementptr inbounds nuw i8, ptr %2, i64 8
  %9 = load ptr, ptr %8, align 8
  %10 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %11 = load ptr, ptr %10, align 8
  %12 = sext i32 %4 to i64
  %13 = getelementptr inbounds i32, ptr %11, i64 %12
  %14 = load i32, ptr %13, align 4
  %15 = sext i32 %14 to i64
  %16 = getelementptr inbounds i32, ptr %9, i64 %15
  %17 = load i32, ptr %16, align 4
  %18 = sext i32 %14 to i64
  %19 = getelementptr i32, ptr %9, i64 %18
  %20 = getelementptr i8, ptr %19, i64 4
  %21 = load i32, ptr %20, align 4
  br label %22
22:
  %.0 = phi i32 [ %17, %5 ], [ %48, %47 ]
  %23 = icmp slt i32 %.0, %21
  br i1 %23, label %24, label %49
24:
  %25 = getelementptr inbounds nuw i8, ptr %2, i64 16
  %26 = load ptr, ptr %25, align 8
  %27 = sext i32 %.0 to i64
  %28 = getelementptr inbounds i32, ptr %26, i64 %27
  %29 = load i32, ptr %28, align 4
  %30 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %31 = load ptr, ptr %30, align 8
  %32 = sext i32 %29 to i64
  %33 = getelementptr inbounds double, ptr %31, i64 %32
  %34 = load double, ptr %33, align 8
  %35 = getelementptr inbounds double, ptr %3, i64 %27
  %36 = load double, ptr %35, align 8
  %37 = fmul double %34, %36
  %38 = getelementptr inbounds nuw i8, ptr %1, i64 64
  %39 = load ptr, ptr %38, align 8
  %40 = getelementptr inbounds double, ptr %39, i64 %32
  store double %37, ptr %40, align 8
  %41 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %42 = load ptr, ptr %41, align 8
  %43 = getelementptr inbounds i32, ptr %42, i64 %32
  %44 = load i32, ptr %43, align 4
  %.not = icmp eq i32 %44, %4
  br i1 %.not, label %47, label %45
45:
  %46 = getelementptr inbounds nuw i8, ptr %0, i64 40
  call void @reach(ptr nonnull %46, ptr %1, i32 %4, i32 %29)
  br label %47
47:
  %48 = add nsw i32 %.0, 1
  br label %22
49:
  %50 = load i32, ptr %7, align 8
  br label %51
51:
  %.092 = phi i32 [ %50, %49 ], [ %78, %77 ]
  %52 = icmp slt i32 %.092, %6
  br i1 %52, label %53, label %79
53:
  %54 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %55 = load ptr, ptr %54, align 8
  %56 = sext i32 %.092 to i64
  %57 = getelementptr inbounds i32, ptr %55, i64 %56
  %58 = load i32, ptr %57, align 4
  %59 = load ptr, ptr %1, align 8
  %60 = sext i32 %58 to i64
  %61 = getelementptr inbounds i32, ptr %59, i64 %60
  %62 = load i32, ptr %61, align 4
  %63 = icmp eq i32 %62, -1
  br i1 %63, label %77, label %64
64:
  %65 = getelementptr inbounds nuw i8, ptr %0, i64 96
  %66 = getelementptr inbounds nuw i8, ptr %1, i64 64
  %67 = load ptr, ptr %66, align 8
  %68 = getelementptr inbounds double, ptr %67, i64 %60
  %69 = load double, ptr %68, align 8
  call void @add_entry(ptr nonnull %65, i32 %58, double %69)
  %70 = load ptr, ptr %66, align 8
  %71 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %72 = load ptr, ptr %1, align 8
  %73 = getelementptr inbounds i32, ptr %72, i64 %60
  %74 = load i32, ptr %73, align 4
  %75 = getelementptr inbounds double, ptr %70, i64 %60
  %76 = load double, ptr %75, align 8
  call void @subtract_column(ptr %70, ptr nonnull %71, i32 %74, double %76)
  br label %77
77:
  %78 = add nsw i32 %.092, 1
  br label %51
79:
  %80 = load ptr, ptr %10, align 8
  %81 = getelementptr inbounds i32, ptr %80, i64 %12
  %82 = load i32, ptr %81, align 4
  %83 = call i32 @choose_pivot(ptr %1, i32 %6, i32 %82)
  %84 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %85 = load ptr, ptr %84, align 8
  %86 = getelementptr inbounds i32, ptr %85, i64 %12
  store i32 %83, ptr %86, align 4
  %87 = getelementptr inbounds nuw i8, ptr %1, i64 64
  %88 = load ptr, ptr %87, align 8
  %89 = sext i32 %83 to i64
  %90 = getelementptr inbounds double, ptr %88, i64 %89
  %91 = load double, ptr %90, align 8
  %92 = fcmp une double %91, 0.000000e+00
  %. = select i1 %92, double %91, double 0x7FF0000000000000
  %93 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %94 = load ptr, ptr %93, align 8
  %95 = getelementptr inbounds double, ptr %94, i64 %12
  store double %., ptr %95, align 8
  %96 = load ptr, ptr %1, align 8
  %97 = getelementptr inbounds i32, ptr %96, i64 %89
  store i32 %4, ptr %97, align 4
  %98 = load i32, ptr %7, align 8
  br label %99
99:
  %.093 = phi i32 [ %98, %79 ], [ %124, %121 ]
  %100 = icmp slt i32 %.093, %6
  br i1 %100, label %101, label %125
101:
  %102 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %103 = load ptr, ptr %102, align 8
  %104 = sext i32 %.093 to i64
  %105 = getelementptr inbounds i32, ptr %103, i64 %104
  %106 = load i32, ptr %105, align 4
  %107 = load ptr, ptr %1, align 8
  %108 = sext i32 %106 to i64
  %109 = getelementptr inbounds i32, ptr %107, i64 %108
  %110 = load i32, ptr %109, align 4
  %111 = icmp eq i32 %110, -1
  br i1 %111, label %112, label %121
112:
  %113 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %114 = load ptr, ptr %87, align 8
  %115 = getelementptr inbounds double, ptr %114, i64 %108
  %116 = load double, ptr %115, align 8
  %117 = load ptr, ptr %93, align 8
  %118 = getelementptr inbounds double, ptr %117, i64 %12
  %119 = load double, ptr %118, align 8
  %120 = fdiv double %116, %119
  call void @add_entry(ptr nonnull %113, i32 %106, double %120)
  br label %121
121:
  %122 = load ptr, ptr %87, align 8
  %123 = getelementptr inbounds double, ptr %122, i64 %108
  store double 0.000000e+00, ptr %123, align 8
  %124 = add nsw i32 %.093, 1
  br label %99
125:
  %126 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %127 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %128 = load i64, ptr %127, align 8
  %129 = trunc i64 %128 to i32
  %130 = load ptr, ptr %126, align 8
  %131 = add nsw i32 %4, 1
  %132 = sext i32 %131 to i64
  %133 = getelementptr inbounds i32, ptr %130, i64 %132
  store i32 %129, ptr %133, align 4
  %134 = getelementptr inbounds nuw i8, ptr %0, i64 96
  %135 = getelementptr inbounds nuw i8, ptr %0, i64 104
  %136 = getelementptr inbounds nuw i8, ptr %0, i64 112
  %137 = load i64, ptr %136, align 8
  %138 = trunc i64 %137 to i32
  %139 = load ptr, ptr %134, align 8
  %140 = getelementptr inbounds i32, ptr %139, i64 %132
  store i32 %138, ptr %140, align 4
  %141 = load ptr, ptr %134, align 8
  %142 = getelementptr inbounds i32, ptr %141, i64 %12
  %143 = load i32, ptr %142, align 4
  %144 = getelementptr inbounds i32, ptr %141, i64 %132
  %145 = load i32, ptr %144, align 4
  br label %146
146:
  %.091 = phi i32 [ %143, %125 ], [ %157, %148 ]
  %147 = icmp slt i32 %.091, %145
  br i1 %147, label %148, label %158
148:
  %149 = load ptr, ptr %1, align 8
  %150 = load ptr, ptr %135, align 8
  %151 = sext i32 %.091 to i64
  %152 = getelementptr inbounds i32, ptr %150, i64 %151
  %153 = load i32, ptr %152, align 4
  %154 = sext i32 %153 to i64
  %155 = getelementptr inbounds i32, ptr %149, i64 %154
  %156 = load i32, ptr %155, align 4
  call void @prune(ptr nonnull %126, ptr nonnull %1, i32 %156, i32 %83)
  %157 = add nsw i32 %.091, 1
  br label %146
158:
  ret void
}
define internal void @edges_of(ptr dead_on_unwind noalias writable sret(%struct.Pattern) align 8 %0, ptr dead_on_return %1) {
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  %5 = alloca [2 x %struct.List], align 8
  %6 = alloca %struct.List, align 8
  %7 = alloca %struct.List, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %8 = call i32 @entries_of(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %9 = call ptr @rows_of(ptr dead_on_return nonnull %4)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #8
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #8
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(48) %5, i8 0, i64 48, i1 false)
  br label %10
10:
  %.0 = phi i32 [ 0, %2 ], [ %31, %29 ]
  %11 = icmp samesign ult i32 %.0, 2
  br i1 %11, label %12, label %32
12:
  %13 = zext nneg i32 %.0 to i64
  %14 = getelementptr inbounds nuw %struct.List, ptr %5, i64 %13
  %15 = shl nsw i32 %8, 1
  %16 = sext i32 %15 to i64
  call void @reserve(ptr nonnull %14, i64 %16)
  %17 = sext i32 %8 to i64
  %18 = call ptr @extend(ptr nonnull %14, i64 %17)
  %.not = icmp eq i32 %.0, 0
  br i1 %.not, label %19, label %22
19:
  %20 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %21 = load ptr, ptr %20, align 8
  br label %22
22:
  %23 = phi ptr [ %21, %19 ], [ %9, %12 ]
  %24 = shl nsw i64 %17, 2
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %18, ptr align 4 %23, i64 %24, i1 false)
  %25 = call ptr @extend(ptr nonnull %14, i64 %17)
  br i1 %.not, label %29, label %26
26:
  %27 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %28 = load ptr, ptr %27, align 8
  br label %29
29:
  %30 = phi ptr [ %28, %26 ], [ %9, %22 ]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %25, ptr align 4 %30, i64 %24, i1 false)
  %31 = add nuw nsw i32 %.0, 1
  br label %10
32:
  %33 = load i32, ptr %1, align 8
  %34 = getelementptr inbounds nuw i8, ptr %5, i64 24
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %6, ptr noundef nonnull align 8 dereferenceable(24) %5, i64 24, i1 false)
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %7, ptr noundef nonnull align 8 dereferenceable(24) %34, i64 24, i1 false)
  call void @pattern_of(ptr dead_on_unwind writable sret(%struct.Pattern) align 8 %0, i32 %33, i32 %33, ptr dead_on_return nonnull %6, ptr dead_on_return nonnull %7)
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #8
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #8
  call void @enzyme.free(ptr %9)
  %35 = load ptr, ptr %5, align 8
  call void @enzyme.free(ptr %35)
  %36 = load ptr, ptr %34, align 8
  call void @enzyme.free(ptr %36)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #8
  ret void
}
define internal void @append(ptr %0, i32 %1) {
  %3 = call ptr @extend(ptr %0, i64 1)
  store i32 %1, ptr %3, align 4
  ret void
}
define internal i32 @search(ptr %0, i32 %1, ptr %2) #4 {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 40
  %5 = load i32, ptr %4, align 8
  %6 = add nsw i32 %5, 1
  store i32 %6, ptr %4, align 8
  store i32 %1, ptr %2, align 4
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %8 = load ptr, ptr %7, align 8
  %9 = sext i32 %1 to i64
  %10 = getelementptr inbounds i32, ptr %8, i64 %9
  store i32 0, ptr %10, align 4
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %12 = load ptr, ptr %11, align 8
  %13 = getelementptr inbounds i32, ptr %12, i64 %9
  store i32 %6, ptr %13, align 4
  br label %14
14:
  %.037 = phi i32 [ 0, %3 ], [ %57, %56 ]
  %.0 = phi i32 [ 1, %3 ], [ %.1, %56 ]
  %15 = icmp slt i32 %.037, %.0
  br i1 %15, label %16, label %58
16:
  %17 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %18 = load ptr, ptr %17, align 8
  %19 = zext nneg i32 %.037 to i64
  %20 = getelementptr inbounds nuw i32, ptr %2, i64 %19
  %21 = load i32, ptr %20, align 4
  %22 = sext i32 %21 to i64
  %23 = getelementptr inbounds i32, ptr %18, i64 %22
  %24 = load i32, ptr %23, align 4
  %25 = sext i32 %21 to i64
  %26 = getelementptr i32, ptr %18, i64 %25
  %27 = getelementptr i8, ptr %26, i64 4
  %28 = load i32, ptr %27, align 4
  br label %29
29:
  %.038 = phi i32 [ %24, %16 ], [ %55, %54 ]
  %.1 = phi i32 [ %.0, %16 ], [ %.2, %54 ]
  %30 = icmp slt i32 %.038, %28
  br i1 %30, label %31, label %56
31:
  %32 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %33 = load ptr, ptr %32, align 8
  %34 = sext i32 %.038 to i64
  %35 = getelementptr inbounds i32, ptr %33, i64 %34
  %36 = load i32, ptr %35, align 4
  %37 = load ptr, ptr %11, align 8
  %38 = sext i32 %36 to i64
  %39 = getelementptr inbounds i32, ptr %37, i64 %38
  %40 = load i32, ptr %39, align 4
  %.not.not = icmp sgt i32 %40, %5
  br i1 %.not.not, label %54, label %41
41:
  %42 = add nsw i32 %.1, 1
  %43 = sext i32 %.1 to i64
  %44 = getelementptr inbounds i32, ptr %2, i64 %43
  store i32 %36, ptr %44, align 4
  %45 = load ptr, ptr %7, align 8
  %46 = load i32, ptr %20, align 4
  %47 = sext i32 %46 to i64
  %48 = getelementptr inbounds i32, ptr %45, i64 %47
  %49 = load i32, ptr %48, align 4
  %50 = add nsw i32 %49, 1
  %51 = getelementptr inbounds i32, ptr %45, i64 %38
  store i32 %50, ptr %51, align 4
  %52 = load ptr, ptr %11, align 8
  %53 = getelementptr inbounds i32, ptr %52, i64 %38
  store i32 %6, ptr %53, align 4
  br label %54
54:
  %.2 = phi i32 [ %42, %41 ], [ %.1, %31 ]
  %55 = add nsw i32 %.038, 1
  br label %29
56:
  %57 = add nuw nsw i32 %.037, 1
  br label %14
58:
  ret i32 %.0
}
define internal i32 @separate(ptr %0, ptr %1, i32 %2) {
  %4 = icmp slt i32 %2, 9
  br i1 %4, label %49, label %5
5:
  %6 = add nsw i32 %2, -1
  %7 = sext i32 %6 to i64
  %8 = getelementptr inbounds i32, ptr %1, i64 %7
  %9 = load i32, ptr %8, align 4
  %10 = call i32 @search(ptr %0, i32 %9, ptr %1)
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %12 = load ptr, ptr %11, align 8
  %13 = load i32, ptr %8, align 4
  %14 = sext i32 %13 to i64
  %15 = getelementptr inbounds i32, ptr %12, i64 %14
  %16 = load i32, ptr %15, align 4
  %17 = lshr i32 %2, 1
  %18 = zext nneg i32 %17 to i64
  %19 = getelementptr inbounds nuw i32, ptr %1, i64 %18
  %20 = load i32, ptr %19, align 4
  %21 = sext i32 %20 to i64
  %22 = getelementptr inbounds i32, ptr %12, i64 %21
  %23 = load i32, ptr %22, align 4
  %24 = add nsw i32 %16, -1
  %25 = call i32 @llvm.smin.i32(i32 %23, i32 %24)
  %26 = icmp slt i32 %25, 1
  br i1 %26, label %49, label %27
27:
  %.036 = phi i32 [ %.137, %47 ], [ %2, %5 ]
  %.034 = phi i32 [ %48, %47 ], [ %6, %5 ]
  %28 = icmp sgt i32 %.034, -1
  br i1 %28, label %29, label %49
29:
  %30 = zext nneg i32 %.034 to i64
  %31 = getelementptr inbounds nuw i32, ptr %1, i64 %30
  %32 = load i32, ptr %31, align 4
  %33 = load ptr, ptr %11, align 8
  %34 = sext i32 %32 to i64
  %35 = getelementptr inbounds i32, ptr %33, i64 %34
  %36 = load i32, ptr %35, align 4
  %.not = icmp eq i32 %36, %25
  br i1 %.not, label %37, label %47
37:
  %38 = call i1 @leads_on(ptr %0, i32 %32)
  br i1 %38, label %39, label %47
39:
  %40 = add nsw i32 %.036, -1
  %41 = sext i32 %40 to i64
  %42 = getelementptr inbounds i32, ptr %1, i64 %41
  %43 = load i32, ptr %42, align 4
  store i32 %43, ptr %31, align 4
  store i32 %32, ptr %42, align 4
  %44 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %45 = load ptr, ptr %44, align 8
  %46 = getelementptr inbounds i32, ptr %45, i64 %34
  store i32 2147483647, ptr %46, align 4
  br label %47
47:
  %.137 = phi i32 [ %40, %39 ], [ %.036, %37 ], [ %.036, %29 ]
  %48 = add nsw i32 %.034, -1
  br label %27
49:
  %.0 = phi i32 [ 0, %3 ], [ 0, %5 ], [ %.036, %27 ]
  ret i32 %.0
}
define internal ptr @rows_of(ptr dead_on_return %0) #5 {
  %2 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %2, ptr noundef nonnull align 8 dereferenceable(24) %0, i64 24, i1 false)
  %3 = call i32 @entries_of(ptr dead_on_return nonnull %2)
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #8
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
define internal void @pattern_of(ptr dead_on_unwind noalias writable sret(%struct.Pattern) align 8 %0, i32 %1, i32 %2, ptr dead_on_return %3, ptr dead_on_return %4) {
  %6 = alloca %struct.Pattern, align 8
  %7 = alloca %struct.Pattern, align 8
  %8 = alloca %struct.Pattern, align 8
  %9 = alloca %struct.Pattern, align 8
  %10 = alloca %struct.Pattern, align 8
  %11 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %6) #8
  %12 = load ptr, ptr %4, align 8
  %13 = load ptr, ptr %3, align 8
  %14 = getelementptr inbounds nuw i8, ptr %3, i64 8
  %15 = load i64, ptr %14, align 8
  %16 = trunc i64 %15 to i32
  call void @grouped(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %6, i32 %2, i32 %1, ptr %12, ptr %13, i32 %16)
  call void @llvm.lifetime.start.p0(ptr nonnull %7) #8
  call void @llvm.lifetime.start.p0(ptr nonnull %8) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %8, ptr noundef nonnull align 8 dereferenceable(24) %6, i64 24, i1 false)
  call void @transposed(ptr dead_on_unwind nonnull writable sret(%struct.Pattern) align 8 %7, ptr dead_on_return nonnull %8)
  call void @llvm.lifetime.end.p0(ptr nonnull %8) #8
  call void @llvm.lifetime.start.p0(ptr nonnull %9) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %9, ptr noundef nonnull align 8 dereferenceable(24) %6, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %9)
  call void @llvm.lifetime.end.p0(ptr nonnull %9) #8
  call void @llvm.lifetime.start.p0(ptr nonnull %10) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %10, ptr noundef nonnull align 8 dereferenceable(24) %7, i64 24, i1 false)
  call void @selected(ptr dead_on_unwind writable sret(%struct.Pattern) align 8 %0, ptr dead_on_return nonnull %10, ptr null, i32 0)
  call void @llvm.lifetime.end.p0(ptr nonnull %10) #8
  call void @llvm.lifetime.start.p0(ptr nonnull %11) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %11, ptr noundef nonnull align 8 dereferenceable(24) %7, i64 24, i1 false)
  call void @drop(ptr dead_on_return nonnull %11)
  call void @llvm.lifetime.end.p0(ptr nonnull %11) #8
  call void @llvm.lifetime.end.p0(ptr nonnull %7) #8
  call void @llvm.lifetime.end.p0(ptr nonnull %6) #8
  ret void
}
define internal void @transposed(ptr dead_on_unwind noalias writable sret(%struct.Pattern) align 8 %0, ptr dead_on_return %1) #5 {
  %3 = alloca %struct.Pattern, align 8
  %4 = alloca %struct.Pattern, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %3, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %5 = call ptr @rows_of(ptr dead_on_return nonnull %3)
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #8
  %6 = getelementptr inbounds nuw i8, ptr %1, i64 4
  %7 = load i32, ptr %6, align 4
  %8 = load i32, ptr %1, align 8
  %9 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %10 = load ptr, ptr %9, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %4, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %11 = call i32 @entries_of(ptr dead_on_return nonnull %4)
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #8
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
  call void @llvm.lifetime.start.p0(ptr nonnull %5) #8
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 8 dereferenceable(24) %5, ptr noundef nonnull align 8 dereferenceable(24) %1, i64 24, i1 false)
  %10 = call i32 @entries_of(ptr dead_on_return nonnull %5)
  call void @llvm.lifetime.end.p0(ptr nonnull %5) #8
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
define internal i1 @leads_on(ptr %0, i32 %1) #4 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load ptr, ptr %3, align 8
  %5 = sext i32 %1 to i64
  %6 = getelementptr inbounds i32, ptr %4, i64 %5
  %7 = load i32, ptr %6, align 4
  %8 = sext i32 %1 to i64
  %9 = getelementptr i32, ptr %4, i64 %8
  %10 = getelementptr i8, ptr %9, i64 4
  %11 = load i32, ptr %10, align 4
  br label %12
12:
  %.019 = phi i32 [ %7, %2 ], [ %36, %35 ]
  %.0 = phi i1 [ undef, %2 ], [ %.2, %35 ]
  %13 = icmp slt i32 %.019, %11
  br i1 %13, label %14, label %37
14:
  %15 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %16 = load ptr, ptr %15, align 8
  %17 = sext i32 %.019 to i64
  %18 = getelementptr inbounds i32, ptr %16, i64 %17
  %19 = load i32, ptr %18, align 4
  %20 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %21 = load ptr, ptr %20, align 8
  %22 = sext i32 %19 to i64
  %23 = getelementptr inbounds i32, ptr %21, i64 %22
  %24 = load i32, ptr %23, align 4
  %.not = icmp eq i32 %24, 2147483647
  br i1 %.not, label %33, label %25
25:
  %26 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %27 = load ptr, ptr %26, align 8
  %28 = getelementptr inbounds i32, ptr %27, i64 %22
  %29 = load i32, ptr %28, align 4
  %30 = getelementptr inbounds i32, ptr %27, i64 %5
  %31 = load i32, ptr %30, align 4
  %32 = icmp sgt i32 %29, %31
  br i1 %32, label %34, label %33
33:
  br label %34
34:
  %.118 = phi i32 [ 0, %33 ], [ 1, %25 ]
  %.2 = phi i1 [ %.0, %33 ], [ true, %25 ]
  %trunc = trunc nuw i32 %.118 to i1
  %cond = icmp eq i1 %trunc, false
  br i1 %cond, label %35, label %37
35:
  %36 = add nsw i32 %.019, 1
  br label %12
37:
  %.017 = phi i32 [ %.118, %34 ], [ 2, %12 ]
  %.1 = phi i1 [ %.2, %34 ], [ %.0, %12 ]
  switch i32 %.017, label %40 [
    i32 2, label %38
    i32 1, label %39
  ]
38:
  br label %39
39:
  %.3 = phi i1 [ false, %38 ], [ %.1, %37 ]
  ret i1 %.3
40:
  unreachable
}
declare double @llvm.fabs.f64(double) #6
define internal void @reach(ptr %0, ptr %1, i32 %2, i32 %3) #4 {
  %5 = getelementptr inbounds nuw i8, ptr %1, i64 40
  %6 = load ptr, ptr %5, align 8
  store i32 %3, ptr %6, align 4
  br label %7
7:
  %.042 = phi i32 [ 0, %4 ], [ %.1, %90 ]
  %8 = icmp sgt i32 %.042, -1
  br i1 %8, label %9, label %91
9:
  %10 = load ptr, ptr %5, align 8
  %11 = zext nneg i32 %.042 to i64
  %12 = getelementptr inbounds nuw i32, ptr %10, i64 %11
  %13 = load i32, ptr %12, align 4
  %14 = load ptr, ptr %1, align 8
  %15 = sext i32 %13 to i64
  %16 = getelementptr inbounds i32, ptr %14, i64 %15
  %17 = load i32, ptr %16, align 4
  %18 = getelementptr inbounds nuw i8, ptr %1, i64 48
  %19 = load ptr, ptr %18, align 8
  %20 = getelementptr inbounds nuw i32, ptr %19, i64 %11
  %21 = getelementptr inbounds nuw i8, ptr %1, i64 16
  %22 = load ptr, ptr %21, align 8
  %23 = getelementptr inbounds i32, ptr %22, i64 %15
  %24 = load i32, ptr %23, align 4
  %.not = icmp eq i32 %24, %2
  br i1 %.not, label %34, label %25
25:
  store i32 %2, ptr %23, align 4
  %26 = icmp eq i32 %17, -1
  br i1 %26, label %32, label %27
27:
  %28 = load ptr, ptr %0, align 8
  %29 = sext i32 %17 to i64
  %30 = getelementptr inbounds i32, ptr %28, i64 %29
  %31 = load i32, ptr %30, align 4
  br label %32
32:
  %33 = phi i32 [ %31, %27 ], [ 0, %25 ]
  store i32 %33, ptr %20, align 4
  br label %34
34:
  %.not43 = icmp eq i32 %17, -1
  br i1 %.not43, label %48, label %35
35:
  %36 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %37 = load ptr, ptr %36, align 8
  %38 = sext i32 %17 to i64
  %39 = getelementptr inbounds i32, ptr %37, i64 %38
  %40 = load i32, ptr %39, align 4
  %41 = icmp eq i32 %40, -1
  br i1 %41, label %42, label %48
42:
  %43 = load ptr, ptr %0, align 8
  %44 = sext i32 %17 to i64
  %45 = getelementptr i32, ptr %43, i64 %44
  %46 = getelementptr i8, ptr %45, i64 4
  %47 = load i32, ptr %46, align 4
  br label %48
48:
  %.0 = phi i32 [ 0, %34 ], [ %47, %42 ], [ %40, %35 ]
  br label %49
49:
  %50 = load i32, ptr %20, align 4
  %51 = icmp slt i32 %50, %.0
  br i1 %51, label %52, label %.critedge
52:
  %53 = load ptr, ptr %21, align 8
  %54 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %55 = load ptr, ptr %54, align 8
  %56 = sext i32 %50 to i64
  %57 = getelementptr inbounds i32, ptr %55, i64 %56
  %58 = load i32, ptr %57, align 4
  %59 = sext i32 %58 to i64
  %60 = getelementptr inbounds i32, ptr %53, i64 %59
  %61 = load i32, ptr %60, align 4
  %62 = icmp eq i32 %61, %2
  br i1 %62, label %63, label %.critedge
63:
  %64 = load i32, ptr %20, align 4
  %65 = add nsw i32 %64, 1
  store i32 %65, ptr %20, align 4
  br label %49
.critedge:
  %66 = load i32, ptr %20, align 4
  %67 = icmp slt i32 %66, %.0
  br i1 %67, label %68, label %78
68:
  %69 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %70 = load ptr, ptr %69, align 8
  %71 = sext i32 %66 to i64
  %72 = getelementptr inbounds i32, ptr %70, i64 %71
  %73 = load i32, ptr %72, align 4
  %74 = load ptr, ptr %5, align 8
  %75 = add nuw nsw i32 %.042, 1
  %76 = zext nneg i32 %75 to i64
  %77 = getelementptr inbounds nuw i32, ptr %74, i64 %76
  store i32 %73, ptr %77, align 4
  br label %90
78:
  %79 = load ptr, ptr %5, align 8
  %80 = add nsw i32 %.042, -1
  %81 = getelementptr inbounds nuw i32, ptr %79, i64 %11
  %82 = load i32, ptr %81, align 4
  %83 = getelementptr inbounds nuw i8, ptr %1, i64 24
  %84 = load ptr, ptr %83, align 8
  %85 = getelementptr inbounds nuw i8, ptr %1, i64 32
  %86 = load i32, ptr %85, align 8
  %87 = add nsw i32 %86, -1
  store i32 %87, ptr %85, align 8
  %88 = sext i32 %87 to i64
  %89 = getelementptr inbounds i32, ptr %84, i64 %88
  store i32 %82, ptr %89, align 4
  br label %90
90:
  %.1 = phi i32 [ %75, %68 ], [ %80, %78 ]
  br label %7
91:
  ret void
}
define internal void @add_entry(ptr %0, i32 %1, double %2) {
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 8
  call void @append(ptr nonnull %4, i32 %1)
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %6 = call ptr @extend(ptr nonnull %5, i64 2)
  store double %2, ptr %6, align 8
  ret void
}
define internal void @subtract_column(ptr %0, ptr %1, i32 %2, double %3) {
  %5 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %6 = load ptr, ptr %5, align 8
  %7 = call ptr @values_of(ptr %1)
  %8 = load ptr, ptr %1, align 8
  %9 = sext i32 %2 to i64
  %10 = getelementptr inbounds i32, ptr %8, i64 %9
  %11 = load i32, ptr %10, align 4
  %12 = sext i32 %2 to i64
  %13 = getelementptr i32, ptr %8, i64 %12
  %14 = getelementptr i8, ptr %13, i64 4
  %15 = load i32, ptr %14, align 4
  br label %16
16:
  %.0 = phi i32 [ %11, %4 ], [ %29, %18 ]
  %17 = icmp slt i32 %.0, %15
  br i1 %17, label %18, label %30
18:
  %19 = sext i32 %.0 to i64
  %20 = getelementptr inbounds double, ptr %7, i64 %19
  %21 = load double, ptr %20, align 8
  %22 = getelementptr inbounds i32, ptr %6, i64 %19
  %23 = load i32, ptr %22, align 4
  %24 = sext i32 %23 to i64
  %25 = getelementptr inbounds double, ptr %0, i64 %24
  %26 = load double, ptr %25, align 8
  %27 = fneg double %3
  %28 = call double @llvm.fmuladd.f64(double %27, double %21, double %26)
  store double %28, ptr %25, align 8
  %29 = add nsw i32 %.0, 1
  br label %16
30:
  ret void
}
define internal i32 @choose_pivot(ptr %0, i32 %1, i32 %2) #4 {
  br label %4
4:
  %5 = load ptr, ptr %0, align 8
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 56
  %7 = load i32, ptr %6, align 8
  %8 = sext i32 %7 to i64
  %9 = getelementptr inbounds i32, ptr %5, i64 %8
  %10 = load i32, ptr %9, align 4
  %.not = icmp eq i32 %10, -1
  br i1 %.not, label %13, label %11
11:
  %12 = add nsw i32 %7, 1
  store i32 %12, ptr %6, align 8
  br label %4
13:
  %14 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %15 = load i32, ptr %14, align 8
  br label %16
16:
  %.025 = phi i32 [ %15, %13 ], [ %43, %42 ]
  %.0 = phi i32 [ %7, %13 ], [ %.1, %42 ]
  %17 = icmp slt i32 %.025, %1
  br i1 %17, label %18, label %44
18:
  %19 = getelementptr inbounds nuw i8, ptr %0, i64 24
  %20 = load ptr, ptr %19, align 8
  %21 = sext i32 %.025 to i64
  %22 = getelementptr inbounds i32, ptr %20, i64 %21
  %23 = load i32, ptr %22, align 4
  %24 = load ptr, ptr %0, align 8
  %25 = sext i32 %23 to i64
  %26 = getelementptr inbounds i32, ptr %24, i64 %25
  %27 = load i32, ptr %26, align 4
  %28 = icmp eq i32 %27, -1
  br i1 %28, label %29, label %42
29:
  %30 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %31 = load ptr, ptr %30, align 8
  %32 = getelementptr inbounds double, ptr %31, i64 %25
  %33 = load double, ptr %32, align 8
  %34 = call double @size_of(double %33)
  %35 = load ptr, ptr %30, align 8
  %36 = sext i32 %.0 to i64
  %37 = getelementptr inbounds double, ptr %35, i64 %36
  %38 = load double, ptr %37, align 8
  %39 = call double @size_of(double %38)
  %40 = fcmp ogt double %34, %39
  br i1 %40, label %41, label %42
41:
  br label %42
42:
  %.1 = phi i32 [ %23, %41 ], [ %.0, %29 ], [ %.0, %18 ]
  %43 = add nsw i32 %.025, 1
  br label %16
44:
  %45 = getelementptr inbounds nuw i8, ptr %0, i64 64
  %46 = load ptr, ptr %45, align 8
  %47 = sext i32 %2 to i64
  %48 = getelementptr inbounds double, ptr %46, i64 %47
  %49 = load double, ptr %48, align 8
  %50 = call double @size_of(double %49)
  %51 = load ptr, ptr %45, align 8
  %52 = sext i32 %.0 to i64
  %53 = getelementptr inbounds double, ptr %51, i64 %52
  %54 = load double, ptr %53, align 8
  %55 = call double @size_of(double %54)
  %56 = fmul double %55, 1.000000e-02
  %57 = fcmp ult double %50, %56
  br i1 %57, label %63, label %58
58:
  %59 = load ptr, ptr %0, align 8
  %60 = getelementptr inbounds i32, ptr %59, i64 %47
  %61 = load i32, ptr %60, align 4
  %62 = icmp eq i32 %61, -1
  br i1 %62, label %64, label %63
63:
  br label %64
64:
  %65 = phi i32 [ %.0, %63 ], [ %2, %58 ]
  ret i32 %65
}
define internal void @prune(ptr %0, ptr %1, i32 %2, i32 %3) #4 {
  %5 = getelementptr inbounds nuw i8, ptr %1, i64 8
  %6 = load ptr, ptr %5, align 8
  %7 = sext i32 %2 to i64
  %8 = getelementptr inbounds i32, ptr %6, i64 %7
  %9 = load i32, ptr %8, align 4
  %.not = icmp eq i32 %9, -1
  br i1 %.not, label %10, label %65
10:
  %11 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %12 = load ptr, ptr %11, align 8
  %13 = load ptr, ptr %0, align 8
  %14 = getelementptr inbounds i32, ptr %13, i64 %7
  %15 = load i32, ptr %14, align 4
  %16 = call ptr @values_of(ptr nonnull %0)
  %17 = load ptr, ptr %0, align 8
  %18 = getelementptr inbounds i32, ptr %17, i64 %7
  %19 = load i32, ptr %18, align 4
  %20 = add nsw i32 %2, 1
  %21 = sext i32 %20 to i64
  %22 = getelementptr inbounds i32, ptr %17, i64 %21
  %23 = load i32, ptr %22, align 4
  br label %24
24:
  %.050 = phi i32 [ %19, %10 ], [ %32, %26 ]
  %.049.off0 = phi i1 [ false, %10 ], [ %31, %26 ]
  %25 = icmp slt i32 %.050, %23
  br i1 %25, label %26, label %33
26:
  %27 = sext i32 %.050 to i64
  %28 = getelementptr inbounds i32, ptr %12, i64 %27
  %29 = load i32, ptr %28, align 4
  %30 = icmp eq i32 %29, %3
  %31 = or i1 %.049.off0, %30
  %32 = add nsw i32 %.050, 1
  br label %24
33:
  br i1 %.049.off0, label %34, label %65
34:
  %35 = load ptr, ptr %0, align 8
  %36 = getelementptr inbounds i32, ptr %35, i64 %7
  %37 = load i32, ptr %36, align 4
  %38 = getelementptr inbounds i32, ptr %35, i64 %21
  %39 = load i32, ptr %38, align 4
  br label %40
40:
  %.051 = phi i32 [ %37, %34 ], [ %61, %60 ]
  %.0 = phi i32 [ %15, %34 ], [ %.1, %60 ]
  %41 = icmp slt i32 %.051, %39
  br i1 %41, label %42, label %62
42:
  %43 = sext i32 %.051 to i64
  %44 = getelementptr inbounds i32, ptr %12, i64 %43
  %45 = load i32, ptr %44, align 4
  %46 = load ptr, ptr %1, align 8
  %47 = sext i32 %45 to i64
  %48 = getelementptr inbounds i32, ptr %46, i64 %47
  %49 = load i32, ptr %48, align 4
  %50 = icmp eq i32 %49, -1
  br i1 %50, label %60, label %51
51:
  %52 = getelementptr inbounds double, ptr %16, i64 %43
  %53 = load double, ptr %52, align 8
  %54 = sext i32 %.0 to i64
  %55 = getelementptr inbounds i32, ptr %12, i64 %54
  %56 = load i32, ptr %55, align 4
  store i32 %56, ptr %44, align 4
  %57 = getelementptr inbounds double, ptr %16, i64 %54
  %58 = load double, ptr %57, align 8
  store double %58, ptr %52, align 8
  store i32 %45, ptr %55, align 4
  %59 = add nsw i32 %.0, 1
  store double %53, ptr %57, align 8
  br label %60
60:
  %.1 = phi i32 [ %59, %51 ], [ %.0, %42 ]
  %61 = add nsw i32 %.051, 1
  br label %40
62:
  %63 = load ptr, ptr %5, align 8
  %64 = getelementptr inbounds i32, ptr %63, i64 %7
  store i32 %.0, ptr %64, align 4
  br label %65
65:
  ret void
}
define internal ptr @values_of(ptr %0) #4 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %3 = load ptr, ptr %2, align 8
  ret ptr %3
}
define internal void @drop_triangle(ptr dead_on_return %0) {
  %2 = load ptr, ptr %0, align 8
  call void @enzyme.free(ptr %2)
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = load ptr, ptr %3, align 8
  call void @enzyme.free(ptr %4)
  %5 = getelementptr inbounds nuw i8, ptr %0, i64 32
  %6 = load ptr, ptr %5, align 8
  call void @enzyme.free(ptr %6)
  ret void
}
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #3 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #4 = { nounwind }
attributes #5 = { noinline }
attributes #6 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #7 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #8 = { nounwind }
