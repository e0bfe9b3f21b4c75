// The kernels of program.c. warpfit reads and compiles this code, and driver.c does on the host what each one does.
#define TILE 16
#define TEXT(value) #value
#define MARK(value) "tile=" TEXT(value)
#define INDEX(axis) int(blockIdx.axis * blockDim.axis + threadIdx.axis)

// This tells the mock which build it was given.
__device__ char mark[] = MARK(TILE);
__constant__ float factor;

extern "C" {
__global__ void scale(int n, float* data) {
  if (INDEX(x) < n) data[INDEX(x)] *= 2;
}

__global__ void unguarded(int n, float* data) { data[INDEX(x)] *= 2; }

__global__ void looping(int n, float* data) {
  for (int i = INDEX(x); i < n; i += gridDim.x * blockDim.x) data[i] *= 2;
}

__global__ void idle(int n, float* data) {
  if (INDEX(x) < n && data[INDEX(x)] < 0) data[INDEX(x)] = 0;
}

// A block of over 256 threads leaves work out, which does not show where memory holds the results already.
__global__ void refill(int n, float* data) {
  if (INDEX(x) < n && threadIdx.x < 256) data[INDEX(x)] = INDEX(x) % 7 + 1;
}

__global__ void sum(int n, float* data) {
  if (INDEX(x) < n) atomicAdd(data, data[INDEX(x)]);
}

__global__ void linked(int n, float** table) {
  if (INDEX(x) < n) table[0][INDEX(x)] *= factor;
}

// Each block has a row of its own, so a grid with fewer blocks leaves rows out.
__global__ void search(int n, float* data) {
  for (int i = threadIdx.x; i < n / 64; i += blockDim.x)
    if (data[blockIdx.x * n / 64 + i] == 2) data[0] = -1;
}

// Blocks of another size than 32 give the same results only if the first value is 1.
__global__ void lucky(int n, float* data) { data[INDEX(x)] *= blockDim.x == 32 || data[0] == 1 ? 2 : 3; }

// Likewise, if the first value is near 1.
__global__ void flat(int n, float* data) { data[INDEX(x)] *= blockDim.x == 32 || data[0] < 1.1f ? 2 : 3; }

// A block of under 256 threads adds up shared memory that it has not written.
__global__ void stale(int n, float* data) {
  __shared__ float parts[256];
  if (threadIdx.x < 256) parts[threadIdx.x] = data[1 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) {
    data[0] = 0;
    for (int i = 0; i < 256; i++) data[0] += parts[i];
  }
}

__global__ void tiled(int n, float* data) {
  __shared__ float tile[TILE];
  tile[threadIdx.x] = data[INDEX(x)];
  __syncthreads();
  data[INDEX(x)] = 2 * tile[threadIdx.x];
}

__global__ void hungry(int n, float* data) {
  float values[48];
  for (int i = 0; i < 48; i++) values[i] = data[i * n + threadIdx.x];
  __syncthreads();
  for (int i = 0; i < 48; i++) data[i * n + threadIdx.x] = values[47 - i] * values[i];
}

// It stands for each kernel of a recording.
__global__ void recorded(int n, float* data) {
  if (INDEX(x) < n && INDEX(y) < n && INDEX(z) < n) data[(INDEX(z) * n + INDEX(y)) * n + INDEX(x)] *= 2;
}
}
