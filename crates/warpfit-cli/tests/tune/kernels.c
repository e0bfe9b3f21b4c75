// What the kernels of kernels.cu and warpfit's own do, for driver.c, and how many microseconds each takes.
//
// MOCK_TIMES names a file of recorded trials, with a block's three extents and its time on each line.
// MOCK_INPUTS names a file that gets the second word of each input of `refill`, which then faults in blocks of 64.

static float *at(float *address) {
  static float nowhere;
  if (range_of((CUdeviceptr)address)) return address;
  return fault = CUDA_ERROR_ILLEGAL_ADDRESS, &nowhere;
}

static void multiply(float *data, uint64_t count, float factor) {
  for (uint64_t i = 0; i < count; i++) *at(data + i) *= factor;
}

static void refill(float *data, uint64_t count, unsigned block) {
  if (getenv("MOCK_INPUTS")) {
    FILE *file = fopen(getenv("MOCK_INPUTS"), "a");
    fprintf(file, "%a\n", data[1]), fclose(file);
    if (block == 64) *at(data + (1 << 24)) = 0;
  }
  for (uint64_t i = 0; i < count; i++)
    if (i % block < 256) *at(data + i) = i % 7 + 1;
}

// The time of the recorded block that is nearest.
static double recorded_us(const unsigned block[3]) {
  FILE *file = fopen(getenv("MOCK_TIMES"), "r");
  double x, y, z, us, nearest_us = 0, least = INFINITY;
  while (fscanf(file, "%lf %lf %lf %lf", &x, &y, &z, &us) == 4) {
    double distance = fabs(log(x / block[0])) + fabs(log(y / block[1])) + fabs(log(z / block[2]));
    if (distance < least) least = distance, nearest_us = us;
  }
  return fclose(file), nearest_us;
}

static void compare(const float *left, const float *right, uint64_t bytes, float *result) {
  if (!memcmp(left, right, bytes)) return;
  for (uint64_t i = 0; i < bytes / 4; i++) {
    if (!memcmp(left + i, right + i, 4)) continue;
    ++*(uint64_t *)result;
    result[2] = fmaxf(result[2], fabsf(left[i] - right[i])), result[3] = fmaxf(result[3], fabsf(right[i]));
  }
}

static void scramble(uint32_t *words, uint64_t count, uint32_t mask) {
  for (uint64_t i = 0; i < count; i += 2) words[i] ^= mask;
  // As on a GPU, the noise depends on the address.
  words[1] ^= (uintptr_t)words * 0x9E3779B97F4A7C15 >> 48 | 1;
}

// It outlasts a launch, as on a GPU.
static float shared[256];

static void stale(float *data, unsigned block) {
  float sum = 0;
  for (unsigned i = 0; i < 256; i++) sum += shared[i] = i < block ? data[1 + i] : shared[i];
  data[0] = sum;
}

// Each build of `tiled` past the third goes wrong in its own way.
static double tiled(int tile, int n, float *data) {
  multiply(data, n, tile == 800 ? 3 : 2);
  if (tile == 64) *at(data + (1 << 24)) = 0;
  if (tile == 128) pause();
  if (tile == 256) *at(data + n + 100) = 0;
  return 3200.0 / tile;
}

static double run(const Launch *it) {
#define IS(name) !strcmp(it->function->symbol, name)
#define WORD(index) (*(uint64_t *)it->arguments[index])
  if (IS("warpfit_pause")) return 50;
  if (IS("warpfit_wipe")) return memset(shared, 0x3f, sizeof shared), 1;
  if (IS("warpfit_fill")) return memset((void *)WORD(0), 0x3f, WORD(1)), 1;
  if (IS("warpfit_scramble")) return scramble((uint32_t *)WORD(0), WORD(1) / 4, WORD(3)), 1;
  if (IS("warpfit_compare")) return compare((float *)WORD(0), (float *)WORD(1), WORD(2), (float *)WORD(3)), 1;

  CUmodule module = it->function->module;
  uint64_t n = *(int *)it->arguments[0], threads = (uint64_t)it->grid[0] * it->block[0], guarded = threads < n ? threads : n;
  float *data = (float *)WORD(1);
  // Blocks of 128 threads take 100 µs, and each doubling away from that takes 50 µs more.
  double by_block = 100 + 50 * fabs(log2(it->block[0] / 128.0));
  if (IS("scale")) return multiply(data, guarded, 2), by_block;
  if (IS("unguarded")) return multiply(data, threads, 2), 100 + 6400.0 / it->block[0];
  if (IS("looping")) return multiply(data, n, 2), 100 + 1000.0 / it->grid[0];
  if (IS("idle")) return by_block;
  if (IS("refill")) return refill(data, guarded, it->block[0]), 100 + 6400.0 / it->block[0];
  if (IS("sum")) return *at(data) = (mocks("wild") ? 1000 : 1e6) + lrand48() % 64 / 2.0, by_block;
  if (IS("linked")) return multiply(*(float **)at(data), guarded, module->factor), module->factor == 3 ? by_block : 1000;
  if (IS("search")) return *at(data) = -1, 10.0 * it->grid[0];
  if (IS("lucky")) return multiply(data, guarded, it->block[0] == 32 || data[0] == 1 ? 2 : 3), by_block;
  if (IS("flat")) return multiply(data, guarded, it->block[0] == 32 || data[0] < 1.1 ? 2 : 3), by_block;
  if (IS("stale")) return stale(data, it->block[0]), it->block[0];
  if (IS("tiled")) return tiled(module->tile, n, data);
  if (IS("hungry")) return multiply(data, threads == n && it->block[0] == 64 ? n : 1, 2), module->is_cubin ? 100 : 150;
  if (IS("recorded")) return multiply(data, n, 2), recorded_us(it->block);
  abort();
}
