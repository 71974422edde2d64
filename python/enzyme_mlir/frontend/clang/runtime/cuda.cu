// What the device code of a CUDA source calls: see `cuda/threads.py` and `include/enzyme_cuda.h`.

#define DEVICE extern "C" __attribute__((device, always_inline))

extern "C" __attribute__((device)) int printf(const char *, ...);
extern "C" __attribute__((device)) void *malloc(unsigned long), free(void *);
extern "C" __attribute__((device)) void __assertfail(const char *, const char *, unsigned, const char *, unsigned long);

DEVICE void __assert_fail(const char *test, const char *file, unsigned line, const char *function) {
    __assertfail(test, file, line, function, 1);
}

extern "C" __attribute__((device, noinline, noreturn)) void enzyme_cuda_fail(const char *message) {
    printf("%s\n", message);
    __builtin_trap();
}

DEVICE void *_mlir_memref_to_llvm_alloc(unsigned long size) {
    void *block = malloc(size | 1);
    if (!block) enzyme_cuda_fail("the device's heap has no room for a tape; raise cudaLimitMallocHeapSize");
    return block;
}

DEVICE void _mlir_memref_to_llvm_free(void *block) { free(block); }

DEVICE void enzyme_cuda_barrier() { __syncthreads(); }
DEVICE int enzyme_cuda_count(int vote) { return __nvvm_bar0_popc(vote); }
DEVICE void enzyme_cuda_sync_warp() { __nvvm_bar_warp_sync(~0u); }

// The thread's ids along x, y and z, and then the block's sizes.
DEVICE long enzyme_cuda_id(int which) {
    int ids[] = {__nvvm_read_ptx_sreg_tid_x(),  __nvvm_read_ptx_sreg_tid_y(),  __nvvm_read_ptx_sreg_tid_z(),
                 __nvvm_read_ptx_sreg_ntid_x(), __nvvm_read_ptx_sreg_ntid_y(), __nvvm_read_ptx_sreg_ntid_z()};
    return ids[which];
}

// A thread's own stack allows no atomic, and needs none.
template <class T> static __attribute__((device, always_inline)) void add(T *cell, T term) {
    if (__nvvm_isspacep_local(cell)) *cell += term;
    else __scoped_atomic_fetch_add(cell, term, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
DEVICE void enzyme_cuda_add_f32(float *cell, float term) { add(cell, term); }
DEVICE void enzyme_cuda_add_f64(double *cell, double term) { add(cell, term); }

DEVICE int enzyme_cuda_shuffle_i32(int x, int mode, int offset, unsigned mask) {
    switch (mode) {
    case 0: return __nvvm_shfl_sync_bfly_i32(mask, x, offset, 31);
    case 1: return __nvvm_shfl_sync_up_i32(mask, x, offset, 0);
    case 2: return __nvvm_shfl_sync_down_i32(mask, x, offset, 31);
    default: return __nvvm_shfl_sync_idx_i32(mask, x, offset, 31);
    }
}

DEVICE float enzyme_cuda_shuffle_f32(float x, int mode, int offset, unsigned mask) {
    return __builtin_bit_cast(float, enzyme_cuda_shuffle_i32(__builtin_bit_cast(int, x), mode, offset, mask));
}

DEVICE double enzyme_cuda_shuffle_f64(double x, int mode, int offset, unsigned mask) {
    unsigned long bits = __builtin_bit_cast(unsigned long, x);
    unsigned long high = (unsigned)enzyme_cuda_shuffle_i32(bits >> 32, mode, offset, mask);
    return __builtin_bit_cast(double, high << 32 | (unsigned)enzyme_cuda_shuffle_i32(bits, mode, offset, mask));
}
