// Derivatives of one thread's share of a kernel, which the threads of a block compute together.
//
//     enzyme-c++ -O2 --cuda-device-only --cuda-gpu-arch=sm_80 -S examples/gpu/smooth.cu -o smooth.ptx

#include <enzyme.h>

constexpr int THREADS = 64;

// Adds the sum of log(1 + exp(gain * x[i] * x[i + 1])) to *total. Neighbours wrap around within a block.
__device__ void energy(const double *x, double gain, double *total) {
    __shared__ double cells[THREADS];
    int t = threadIdx.x;
    cells[t] = x[blockIdx.x * THREADS + t];
    __syncthreads();
    double term = log1p(exp(gain * cells[t] * cells[(t + 1) % THREADS]));
    __syncthreads();
    cells[t] = term;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (t < half) cells[t] += cells[t + half];
        __syncthreads();
    }
    if (t == 0) atomicAdd(total, cells[0]);
}

extern "C" __global__ void value(const double *x, double gain, double *total) { energy(x, gain, total); }

// Adds *d_total times the gradient to dx.
extern "C" __global__ void gradient(const double *x, double *dx, double gain, double *total, double *d_total) {
    __enzyme_autodiff<void>(energy, enzyme_dup, x, dx, enzyme_const, gain, enzyme_dup, total, d_total);
}

// Adds the derivative along dx to *d_total.
extern "C" __global__ void tangent(const double *x, double *dx, double gain, double *total, double *d_total) {
    __enzyme_fwddiff<void>(energy, enzyme_dup, x, dx, enzyme_const, gain, enzyme_dup, total, d_total);
}
