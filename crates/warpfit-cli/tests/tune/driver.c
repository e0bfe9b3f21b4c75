// A mock of an H100's driver whose memory is real, and whose kernels run on the host against a made-up clock. The
// kernels are in kernels.c. MOCK=moved never grants the addresses that are asked for, and MOCK=noisy has times that
// vary by a fifth.
#define _GNU_SOURCE
#include <elf.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../run/traced.h"

#define OK return CUDA_SUCCESS

struct CUmod_st { int is_cubin, tile; float factor; };
struct CUfunc_st { char symbol[64]; CUmodule module; };
struct CUevent_st { double us; };
typedef struct { CUfunction function; unsigned grid[3], block[3]; void **arguments; } Launch;

static double clock_us = 1;
// A fault stays until the process ends, as on a GPU.
static CUresult fault;

static struct Range { CUdeviceptr start, bytes; int is_host; } ranges[4096];
static int range_count;

static CUdeviceptr add_range(void *start, size_t bytes, int is_host) {
  ranges[range_count++] = (struct Range){(CUdeviceptr)start, bytes, is_host};
  return (CUdeviceptr)start;
}
static struct Range *range_of(CUdeviceptr address) {
  for (struct Range *range = ranges; range < ranges + range_count; range++)
    if (address - range->start < range->bytes) return range;
  return NULL;
}
static CUresult remove_range(CUdeviceptr start) { *range_of(start) = ranges[range_count - 1], range_count--; OK; }

#include "kernels.c"

CUresult cuInit(unsigned flags) { mock_inject(); OK; }
CUresult cuDriverGetVersion(int *version) { *version = 13000; OK; }
CUresult cuGetErrorName(CUresult code, const char **name) {
  *name = code == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR_INVALID_VALUE";
  OK;
}
CUresult cuDeviceGetCount(int *count) { *count = 1; OK; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { *device = 0; OK; }
CUresult cuCtxGetDevice(CUdevice *device) { *device = 0; OK; }
CUresult cuDeviceGetName(char *name, int bytes, CUdevice _) { strcpy(name, "NVIDIA H100 80GB HBM3"); OK; }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice _) {
#define ANSWER(name, figure) if (attribute == CU_DEVICE_ATTRIBUTE_##name) return *value = (figure), CUDA_SUCCESS;
  ANSWER(COMPUTE_CAPABILITY_MAJOR, 9) ANSWER(COMPUTE_CAPABILITY_MINOR, 0) ANSWER(MULTIPROCESSOR_COUNT, 132)
  ANSWER(L2_CACHE_SIZE, 4096)
  return CUDA_ERROR_INVALID_VALUE;
}
CUresult cuCtxSynchronize(void) { return fault; }

// The program's memory comes from one arena, whose place is free in another process.
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  static char *arena;
  if (!mock_call_back) return *address = add_range(malloc(bytes), bytes, 0), CUDA_SUCCESS;
  if (!arena) arena = mmap((void *)0x500000000000, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *address = add_range(arena, bytes, 0), arena += (bytes + 511) / 512 * 512;
  OK;
}
CUresult cuMemAllocHost(void **address, size_t bytes) { add_range(*address = calloc(1, bytes), bytes, 1); OK; }
CUresult cuMemFree(CUdeviceptr address) { free((void *)address); return remove_range(address); }
CUresult cuMemAddressReserve(CUdeviceptr *start, size_t bytes, size_t _, CUdeviceptr wanted, unsigned long long flags) {
  void *place = (void *)(wanted + (mocks("moved") ? 1ull << 36 : 0));
  *start = (CUdeviceptr)mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK;
}
CUresult cuMemAddressFree(CUdeviceptr start, size_t bytes) { return munmap((void *)start, bytes); }
CUresult cuMemMap(CUdeviceptr start, size_t bytes, size_t _, CUmemGenericAllocationHandle memory, unsigned long long flags) {
  add_range((void *)start, bytes, 0);
  OK;
}
CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) { return remove_range(start); }
CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
  if (!range_of(address)) return CUDA_ERROR_NOT_FOUND;
  *start = range_of(address)->start, *bytes = range_of(address)->bytes;
  OK;
}
CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  struct Range *range = range_of(address);
  if (!range) return CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *(int *)value = range->is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *(CUdeviceptr *)value = range->start;
  OK;
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) { memcpy((void *)to, from, bytes); OK; }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) { memcpy(to, (void *)from, bytes); OK; }
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream _) { return cuMemcpyDtoH(to, from, bytes); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream _) { return cuMemcpyDtoH((void *)to, from, bytes); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream _) { memset((void *)to, value, bytes); OK; }

CUresult cuEventCreate(CUevent *event, unsigned flags) { *event = malloc(sizeof **event); OK; }
CUresult cuEventDestroy(CUevent event) { free(event); OK; }
CUresult cuEventRecord(CUevent event, CUstream _) { event->us = clock_us; OK; }
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) { *ms = (end->us - start->us) / 1000; OK; }

static CUresult load(CUmodule *module, const char *image) {
  const Elf64_Ehdr *elf = (const Elf64_Ehdr *)image;
  int is_cubin = !memcmp(image, ELFMAG, SELFMAG);
  const char *mark = is_cubin ? memmem(image, elf->e_shoff, "tile=", 5) : NULL;
  *module = malloc(sizeof **module), **module = (struct CUmod_st){is_cubin, mark ? atoi(mark + 5) : 16};
  OK;
}
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  DRIVER(cuModuleLoadData, NULL, load(module, image), module, image);
}
static CUresult find(CUfunction *function, CUmodule module, const char *symbol) {
  *function = calloc(1, sizeof **function), strcpy((*function)->symbol, symbol), (*function)->module = module;
  OK;
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *symbol) {
  DRIVER(cuModuleGetFunction, NULL, find(function, module, symbol), function, module, symbol);
}
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
  *address = (CUdeviceptr)&module->factor, *bytes = sizeof module->factor;
  return strcmp(name, "factor") ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}
CUresult cuFuncGetModule(CUmodule *module, CUfunction function) { *module = function->module; OK; }
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS                           ? (strcmp(function->symbol, "hungry") ? 16 : 128)
           : attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK            ? 1024
           : attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT ? -1
                                                                             : 0;
  OK;
}
// Each kernel takes an `int` and a pointer.
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
  *offset = 8 * index, *bytes = index ? 8 : 4;
  return index < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult launch(Launch it, unsigned smem, uint32_t correlation) {
  double us = run(&it) * (1 + (mocks("noisy") ? 0.4 : 0.01) * (drand48() - 0.5));
  if (mock_ran && !fault)
    mock_ran(&(CUpti_ActivityKernel10){
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = it.function->symbol, .start = clock_us * 1000,
        .end = (clock_us + us) * 1000, .gridX = it.grid[0], .gridY = it.grid[1], .gridZ = it.grid[2], .blockX = it.block[0],
        .blockY = it.block[1], .blockZ = it.block[2], .dynamicSharedMemory = smem, .correlationId = correlation});
  clock_us += us;
  OK;
}
CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned smem, CUstream stream, void **arguments, void **extra) {
  DRIVER(cuLaunchKernel, f->symbol, launch((Launch){f, {gx, gy, gz}, {bx, by, bz}, arguments}, smem, data.correlationId), f,
         gx, gy, gz, bx, by, bz, smem, stream, arguments, extra);
}

// Calls that have nothing to do here, under the names that the library exports.
#define IDLE(name) CUresult idle_##name(void) __asm__(#name); CUresult idle_##name(void) { OK; }
IDLE(cuDevicePrimaryCtxRetain) IDLE(cuDevicePrimaryCtxRelease_v2) IDLE(cuCtxPushCurrent_v2) IDLE(cuCtxPopCurrent_v2)
IDLE(cuCtxGetStreamPriorityRange) IDLE(cuModuleUnload) IDLE(cuFuncSetAttribute) IDLE(cuLaunchCooperativeKernel)
IDLE(cuOccupancyMaxActiveBlocksPerMultiprocessor) IDLE(cuStreamCreateWithPriority) IDLE(cuStreamDestroy_v2)
IDLE(cuStreamWaitEvent) IDLE(cuStreamQuery) IDLE(cuStreamSynchronize) IDLE(cuEventSynchronize) IDLE(cuMemCreate)
IDLE(cuMemRelease) IDLE(cuMemSetAccess) IDLE(cuMemFreeHost) IDLE(cuMemcpyHtoDAsync_v2)
