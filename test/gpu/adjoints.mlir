// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=three_reads outfn=diffethree_reads mode=ReverseModeCombined argTys=enzyme_dup,enzyme_dup,enzyme_dup,enzyme_const,enzyme_dup,enzyme_const,enzyme_const" \
// RUN:   --enzyme-wrap="infn=tiles outfn=diffetiles mode=ReverseModeCombined argTys=enzyme_dup,enzyme_dup,enzyme_const" \
// RUN:   --enzyme-wrap="infn=in_place outfn=diffein_place mode=ReverseModeCombined argTys=enzyme_dup,enzyme_const,enzyme_const" \
// RUN:   --enzyme-pipeline | FileCheck %s

!vector = memref<?xf64>
!tile = memref<64xf64, #gpu.address_space<workgroup>>

// y[i] = x[i] * x[i] * scale[block] + table[keys[i]], in a loop over the whole grid. The cell of x is the thread's own,
// that of scale is the block's, and that of table is anybody's.
// CHECK-LABEL: func.func {{.*}}@diffethree_reads(
// CHECK-NOT:     alloc
// CHECK:         gpu.launch
// CHECK:         gpu.launch
// CHECK:           %[[SUM:.*]] = scf.for
// CHECK:             memref.atomic_rmw addf %{{.*}}, %arg5[
// CHECK:             memref.load %arg1[
// CHECK:             memref.store %{{.*}}, %arg1[
// CHECK:           %[[TOTAL:.*]] = gpu.all_reduce add %[[SUM]] uniform
// CHECK:           scf.if
// CHECK-NEXT:        memref.atomic_rmw addf %[[TOTAL]], %arg3[
func.func @three_reads(%x: !vector {llvm.noalias}, %scale: !vector {llvm.noalias}, %table: !vector {llvm.noalias},
                               %keys: memref<?xindex> {llvm.noalias}, %y: !vector {llvm.noalias}, %blocks: index, %threads: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !vector
  %all = arith.muli %blocks, %threads : index
  gpu.launch blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %first = gpu.global_id x
    scf.for %i = %first to %n step %all {
      %v = memref.load %x[%i] : !vector
      %s = memref.load %scale[%b] : !vector
      %key = memref.load %keys[%i] : memref<?xindex>
      %entry = memref.load %table[%key] : !vector
      %square = arith.mulf %v, %v : f64
      %r = math.fma %square, %s, %entry : f64
      memref.store %r, %y[%i] : !vector
    }
    gpu.terminator
  }
  return
}

// The adjoint stages each tile again, and so has no tape. All threads read tile[j], so the block reduces its adjoint.
// CHECK-LABEL: func.func {{.*}}@diffetiles(
// CHECK-NOT:     alloc
// CHECK:         gpu.launch
// CHECK:         gpu.launch {{.*}} workgroup(%[[DTILE:[^ ]*]] : {{[^%]*}}%[[TILE:[^ ]*]] :
// CHECK:           memref.store %{{.*}}, %[[TILE]]
// CHECK-NEXT:      gpu.barrier
// CHECK:           scf.for
// CHECK-NEXT:        memref.load %[[TILE]]
// CHECK:             gpu.all_reduce add
// CHECK:           gpu.barrier
// CHECK-NEXT:      memref.load %[[DTILE]]
// CHECK-NOT:     alloc
// CHECK:         return
func.func @tiles(%x: !vector {llvm.noalias}, %y: !vector {llvm.noalias}, %blocks: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : !vector
  gpu.launch blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) workgroup(%tile: !tile) {
    %total = scf.for %start = %c0 to %n step %c64 iter_args(%so_far = %zero) -> f64 {
      %at = arith.addi %start, %t : index
      %v = memref.load %x[%at] : !vector
      memref.store %v, %tile[%t] : !tile
      gpu.barrier
      %sum = scf.for %j = %c0 to %c64 step %c1 iter_args(%s = %so_far) -> f64 {
        %other = memref.load %tile[%j] : !tile
        %term = math.sin %other : f64
        %next = arith.addf %s, %term : f64
        scf.yield %next : f64
      }
      gpu.barrier
      scf.yield %sum : f64
    }
    %i = gpu.global_id x
    memref.store %total, %y[%i] : !vector
    gpu.terminator
  }
  return
}

// A kernel that overwrites its input needs a tape. The host allocates it, with the threads along its last axis.
// CHECK-LABEL: func.func {{.*}}@diffein_place(
// CHECK:         %[[TAPE:.*]] = gpu.alloc (%{{.*}}, %{{.*}}) : memref<?x?xf64>
// CHECK:         gpu.launch
// CHECK-NOT:       alloc
// CHECK:           memref.store %{{.*}}, %[[TAPE]]
// CHECK:         gpu.launch
// CHECK:           memref.load %[[TAPE]]
// CHECK:         gpu.dealloc %[[TAPE]]
func.func @in_place(%x: !vector, %blocks: index, %threads: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !vector
  %all = arith.muli %blocks, %threads : index
  gpu.launch blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %first = gpu.global_id x
    scf.for %i = %first to %n step %all {
      %v = memref.load %x[%i] : !vector
      %r = math.sin %v : f64
      memref.store %r, %x[%i] : !vector
    }
    gpu.terminator
  }
  return
}
