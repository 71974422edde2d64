// The gradient of a tiled matrix product, in the style of Enzyme's own CUDA examples.
//
//     enzyme-c++ -O2 --cuda-device-only --cuda-gpu-arch=sm_80 -S examples/gpu/matmul.cu -o matmul.ptx

constexpr int TILE = 8;

__device__ int enzyme_dup, enzyme_const;
extern __device__ void __enzyme_autodiff(void *, ...);

// c = a b, for n x n matrices.
__device__ void multiply(const double *__restrict__ a, const double *__restrict__ b, double *__restrict__ c, int n) {
    __shared__ double of_a[TILE][TILE], of_b[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    double sum = 0;
    for (int start = 0; start < n; start += TILE) {
        of_a[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        of_b[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += of_a[y][k] * of_b[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

extern "C" __global__ void gradient(double *a, double *da, double *b, double *db, double *c, double *dc, int n) {
    __enzyme_autodiff((void *)multiply, enzyme_dup, a, da, enzyme_dup, b, db, enzyme_dup, c, dc, enzyme_const, n);
}
