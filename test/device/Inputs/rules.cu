// Each function takes x and writes y, with a cell for each thread. `KERNELS` makes its three kernels.

#include <device_launch_parameters.h>
#include <enzyme.h>
#include <math_constants.h>
#include <vector>

#define KERNELS(f)                                                                                                     \
    extern "C" __global__ void f##_value(double *x, double *, double *y, double *) { f(x, y); }                        \
    extern "C" __global__ void f##_forward(double *x, double *dx, double *y, double *dy) {                             \
        __enzyme_fwddiff<void>(f, enzyme_dup, x, dx, enzyme_dup, y, dy);                                               \
    }                                                                                                                  \
    extern "C" __global__ void f##_reverse(double *x, double *dx, double *y, double *dy) {                             \
        __enzyme_autodiff<void>(f, enzyme_dup, x, dx, enzyme_dup, y, dy);                                              \
    }

__device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__constant__ double weights[2] = {0.5, 1.5};

__device__ void math(const double *x, double *y) {
    double v = x[id()], shared = x[0];
    float narrow = v;
    y[id()] = sin(v) * std::cos(shared) + pow(v, shared) + rsqrt(v) * tanh(v) + atan2(v, shared);
    y[id()] += erf(v) * weights[id() % 2];
    y[id()] += max(v, 0.9) + 1e-3 * (__expf(narrow) + sqrtf(narrow) + std::log(narrow));
    y[id()] += 1e-3 * (min(narrow, 2.0) + fminf(__frcp_rn(narrow), CUDART_INF_F));
}
KERNELS(math)

// Blocks of 40 have a warp of 8.
__device__ void shuffles(const double *x, double *y) {
    double v = x[id()];
    for (int offset = 4; offset > 0; offset >>= 1) v += 0.1 * v * __shfl_xor_sync(~0u, v, offset);
    v *= __shfl_up_sync(~0u, v, 3) + __shfl_xor_sync(~0u, threadIdx.x, 1) + __shfl_sync(~0u, size_t(id()), 1);
    y[id()] = v * __shfl_sync(~0u, v, 2) + __shfl_down_sync(~0u, v, 1, 4);
}
KERNELS(shuffles)

__device__ __noinline__ double neighbour(double *cells, double v) {
    cells[threadIdx.x] = v;
    __syncthreads();
    v = cells[(threadIdx.x + 1) % blockDim.x];
    __syncthreads();
    return v;
}

__device__ void steps(const double *x, double *y) {
    __shared__ double cells[40];
    double v = x[id()];
    for (int step = 0; step < 3; step++) v = v * neighbour(cells, v) / 2;
    atomicAdd(y + id() % 5, v);
    atomicSub(y + 7, v * v);
}
KERNELS(steps)

// The shadows are on the thread's stack, and the request is in a `__device__` function.
__device__ double cube(const double *v) { return *v * *v * *v; }
__device__ double square(double v) { return v * v; }
__device__ void locals(const double *x, double *y) {
    double v = x[id()], dv = 0;
    __enzyme_autodiff<void>(cube, enzyme_dup, &v, &dv);
    y[id()] = dv + __enzyme_autodiff(square, v);
}
KERNELS(locals)

// Tiles of structs, and a struct that is passed by value.
struct Options { double softening; int count; };
__device__ void pulls(const double2 *__restrict__ bodies, double *__restrict__ y, Options options) {
    __shared__ double2 tile[40];
    double sum = 0;
    for (int start = 0; start < options.count; start += 20) {
        tile[threadIdx.x] = bodies[start + threadIdx.x % 20];
        __syncthreads();
        for (int j = 0; j < 3; j++) sum += tile[j].x * rsqrt(tile[j + threadIdx.x / 2].y + options.softening);
        __syncthreads();
    }
    y[id()] = sum;
}
__device__ void tiles(const double *x, double *y) { pulls((const double2 *)x, y, {0.1, 40}); }
KERNELS(tiles)

// Host code is read, but not compiled.
void launch(std::vector<double> &numbers) {
    double *x;
    cudaMalloc(&x, numbers.size() * sizeof *x);
    math_value<<<dim3(2), 40>>>(x, x, x, x);
}
