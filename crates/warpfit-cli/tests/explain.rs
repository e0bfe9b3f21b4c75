//! `explain`.

use crate::common::{piped, warpfit};
use serde_json::{Value, json};

/// The one error that `text` is explained as.
fn only_error(flags: &str, text: &str) -> Value {
    let answer = piped(&format!("explain --json {flags}"), text).json();
    assert_eq!(answer["errors"].get(1), None, "{text}");
    answer["errors"][0].clone()
}

/// The answer of the command that an explanation offers.
fn followed(error: &Value) -> Value {
    warpfit(&format!("{} --json", error["command"].as_str().unwrap().strip_prefix("warpfit ").unwrap())).json()
}

#[test]
fn triton_on_a_t4_must_cut_a_fifth_or_move() {
    let run =
        warpfit("explain 'OutOfResources: out of resource: shared memory, Required: 81920, Hardware limit: 65536.'");
    run.says("cut 20%").says("hard limit").says("It would fit on v100 (98,304), a100").says("compute capability 7.5");
    // The command that it prints can be run as it stands.
    let command = run.stdout.lines().find_map(|line| line.trim().strip_prefix("warpfit ")).unwrap();
    warpfit(command).says("Will launch");
}

#[test]
fn no_gpu_has_what_this_triton_kernel_needs() {
    for text in [
        "out of resource: shared memory, Required: 663808, Hardware limit: 101376",
        "out of resource: shared memory, 663808, 101376",
        "out of resource shared memory Required 663,808 Hardware limit 101,376",
        "out of resource: shared memoryRequired:663808Hardware limit:101376",
    ] {
        piped("explain", text).says("No GPU has that much").says("Another card will not help");
        let error = &piped("explain - --json", text).json()["errors"][0];
        assert_eq!((&error["cut_bytes"], &error["fits_on"]), (&json!(562_432), &json!([])));
    }
}

#[test]
fn each_error_is_known_by_its_text_its_names_and_its_number() {
    let spellings = [
        (
            "launch_out_of_resources",
            "too many resources\r\n requested for launch|cudaErrorLaunchOutOfResources|CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES|701|CUDA error 7",
        ),
        (
            "invalid_configuration",
            "RuntimeError: CUDA error: invalid configuration argument|cudaErrorInvalidConfiguration",
        ),
        ("invalid_value", "CUDA error: invalid argument|cudaErrorInvalidValue|CUDA_ERROR_INVALID_VALUE"),
        (
            "cooperative_launch_too_large",
            "too many blocks in cooperative launch|CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
        ),
        (
            "no_kernel_image",
            "No kernel image is available for execution on the device|CUDA_ERROR_NO_BINARY_FOR_GPU|error 209|no kernel image is available",
        ),
        ("invalid_device_function", "invalid device function|cuda runtime error (8) : |CUDA error 98"),
        (
            "insufficient_driver",
            "CUDA driver version is insufficient for CUDA runtime version|cudaErrorInsufficientDriver",
        ),
        ("invalid_image", "Triton Error [CUDA]: device kernel image is invalid|CUDA_ERROR_INVALID_IMAGE"),
        ("invalid_ptx", "CUDADriverError: CUDA_ERROR_INVALID_PTX: a PTX JIT compilation failed|error 218"),
        ("out_of_memory", "GPUassert: out of memory a.cu 7|torch.OutOfMemoryError: CUDA out of memory. Tried to"),
        ("illegal_address", "CUDA error: an illegal memory access was encountered (code 700, ERROR_ILLEGAL_ADDRESS)"),
        ("driver_mismatch", "Error 804: forward compatibility was attempted on non supported HW|CUDA error: 803"),
        ("unknown_target", "nvcc fatal   : Unsupported gpu architecture 'compute_120'|Unknown CUDA arch (8.9) or GPU"),
        ("nvrtc_unknown_target", "nvrtc: error: invalid value for --gpu-architecture (-arch)"),
        ("feature_needs_newer_target", "error   : Feature '.m16n8k16' requires .target sm_80 or higher"),
        ("parameters_too_large", "Entry function 'k' uses too much parameter space (0x1100 bytes, 0x1000 max)."),
        ("grid_too_small", "NumbaPerformanceWarning: Grid size 1 will likely result in GPU under-utilization due to"),
        ("library_missing", "ImportError: libcudart.so.11.0: cannot open shared object file: No such file"),
        ("no_driver", "libcuda.so.1: cannot open shared object file"),
        ("ptx_refused", "error : Label expected\nptxas fatal   : Ptx assembly aborted due to errors"),
        (
            "unsupported_ptx_version",
            "Unsupported .version 8.6; current version is '8.5'\nPtx assembly aborted due to errors",
        ),
        ("triton_tensor_memory", "out of resource: tensor memory, Required: 704, Hardware limit: 512"),
        ("static_smem_too_large", "Entry function 'k' uses too much shared data (0xc400 bytes, 0xc000 max)"),
        ("min_blocks_ignored", "Value of threads per SM for entry k is out of range. .minnctapersm will be ignored"),
    ];
    for (code, texts) in spellings {
        for text in texts.split('|') {
            assert_eq!(only_error("", text)["code"], code, "{text}");
        }
    }
}

#[test]
fn too_many_resources_are_registers_and_not_memory() {
    warpfit("explain too many resources requested for launch --gpu rtx4090")
        .says("not about device memory")
        .says("128 registers with 512 threads")
        .says("--gpu rtx4090");
}

#[test]
fn pytorch_s_warning_gives_the_target_to_add() {
    let warning = "NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch installation.\n\
                   The current PyTorch install supports CUDA capabilities sm_50 sm_80 sm_90.";
    piped("explain", warning).says("none of that runs on compute capability 12.0").says("code=sm_120");
}

#[test]
fn pytorch_s_warning_is_judged_as_loads_judges_its_list() {
    let old = |gpu: &str, list: &str| {
        format!(
            "A GPU with CUDA capability {gpu} is not compatible with the current PyTorch installation.\n\
             The current PyTorch install supports CUDA capabilities {list}.\nIf you want to use"
        )
    };
    let new = "Found GPU0 Tesla P100-PCIE-16GB which is of compute capability (CC) 6.0.\nThe following list shows\n\
               - 7.5 which supports hardware CC >=7.5,<8.0\n- 9.0 which supports hardware CC >=9.0,<10.0";
    let range = "Found GPU0 NVIDIA GB10 which is of cuda capability 12.1.\nMinimum and Maximum cuda capability \
                 supported by this version of PyTorch is\n(8.0) - (12.0)";
    for (warning, code, loads) in [
        (old("sm_86", "sm_37 sm_50 sm_75 compute_37"), "pytorch_has_only_ptx", "jit"),
        (old("sm_86", "sm_37 sm_50 sm_75"), "no_kernel_image", "no"),
        (new.into(), "no_kernel_image", "no"),
        (range.into(), "pytorch_warns_needlessly", "native"),
    ] {
        let error = only_error("", &warning);
        assert_eq!(json!([error["code"], followed(&error)["results"][0]["loads"]]), json!([code, loads]), "{warning}");
    }
}

/// The texts are those of the driver's log, CUDA.jl, XLA and CUTLASS.
#[test]
fn check_finds_the_fault_that_an_error_s_figures_describe() {
    for text in [
        "Number of threads per block exceeds kernel limit (768 > 640).",
        "Number of threads per block exceeds kernel limit (128 > 64).",
        "Block register count exceeds device limit (96 regs/thread * 768 threads/block = 73728 > 65536 regs/block).",
        "Number of blocks in y-dimension exceeds device limit (70000 > 65535).",
        "Number of threads in z-dimension exceeds device limit (128 > 64).",
        "Amount of dynamic shared memory exceeds kernel limit (64.000 KiB > 48.000 KiB).",
        "Amount of dynamic shared memory exceeds device limit (400.000 KiB > 48.000 KiB).",
        "RESOURCE_EXHAUSTED: Shared memory size limit exceeded: requested 4194304, available: 232448",
        "Failed to set the allowed dynamic shared memory size to 300000 with error: invalid argument",
        "[CUDA][E] Requested block size of 2048 threads exceeds device maximum 1024",
        "[CUDA][E] Requested block size of 256 threads exceeds maximum set at compilation of 64",
        "[CUDA][E] Grid Dimension Z of 70000 exceeds maximum value of 65535\n\
         [CUDA][E] Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuLaunchKernel",
        "One or more of block dimensions of (1,1,128) exceeds correspsonding maximum value of (1024,1024,64)",
        "Requested block dimensions (64,1,1) do not match block dimensions required by kernel with value of (128,1,1)",
        "Cluster dimensions of (4,1,1) blocks does not evenly divide Grid dimensions of (130,1,1)",
        "Requested cluster size of 16 blocks exceeds portable size 8 and non-portable sizes are not enabled",
        "Requested cluster dimensions of (4,1,1) blocks does not match the required value of (2,1,1) for function k",
    ] {
        let error = only_error("--gpu h100", text);
        assert_eq!(error["code"], followed(&error)["results"][0]["faults"][0]["code"], "{text}");
    }
}

#[test]
fn figures_are_worked_out() {
    for (text, phrase) in [
        // 65,536 registers hold 20 warps at 96 a thread, and 24 at 80.
        ("Number of threads per block exceeds kernel limit (768 > 640)", "81 to 96 registers"),
        ("fatal   : Unsupported .version 8.3; current version is '8.2'", "needs CUDA 12.3 (driver 545)"),
        ("Entry function 'a' with max regcount of 64 calls function 'b' with regcount of 128", "-maxrregcount=64"),
        ("Failed to set the allowed dynamic shared memory size to 300000 with error: invalid argument", "hard limit"),
        ("The NVIDIA driver on your system is too old (found version 11040).", "built by CUDA 11.x or older"),
        ("nvcc fatal : Unsupported gpu architecture 'compute_35'", "to 11.8 build for 3.5"),
        ("ptxas fatal : Value 'sm_120a' is not defined for option 'gpu-name'", "CUDA 12.8 or newer"),
    ] {
        piped("explain", text).says(phrase);
    }
    let callee = "_ZN4cuvs".repeat(100);
    piped("explain", format!("'k' with max regcount of 64 calls function '{callee}' with regcount of 255")).says("255");
}

#[test]
fn a_pasted_nvidia_smi_supplies_the_gpu_and_the_driver() {
    let smi = std::fs::read_to_string(crate::common::root().join("fixtures/devices/nvidia-smi.txt")).unwrap();
    piped("explain", format!("invalid device function\n{smi}")).says("code=sm_90").says("--gpu h100");
    piped("explain", format!("cudaErrorInsufficientDriver\n{smi}")).says("This driver has CUDA 13.0");
}

#[test]
fn other_errors_are_not_guessed_at() {
    for text in [
        "make: *** [Makefile:3: all] Error 1",
        "OSError: [Errno 22] Invalid argument",
        "File \"torch/cuda/memory.py\", line 3\nOSError: [Errno 22] Invalid argument: '/usr/local/cuda'",
        "mount: /mnt: Invalid argument",
        "RuntimeError: invalid argument 0: Sizes of tensors must match, at THCTensorMath.cu:71",
        "java.lang.OutOfMemoryError: out of memory",
        "chmod: Operation not supported",
        "fatal error: 'cuda.h' file not found",
        "rm: cannot remove '/usr/local/cuda': Operation not permitted",
        "CreateFile gave ERROR_FILE_NOT_FOUND",
        "if (status == cudaErrorNotReady) {",
        "nvcc a.cu failed with exit code 2",
        "RuntimeError: HIP error: invalid device function",
        "hipErrorInvalidDeviceFunction: invalid device function",
    ] {
        piped("explain", text).refuses("no error that warpfit knows");
    }
    warpfit("explain examples/kernels.fatbin").refuses("`warpfit inspect` reads it");
}

/// The first error of `text`, whose first line must have `phrase`.
#[track_caller]
fn leads_with(text: &str, code: &str, phrase: &str) -> Value {
    let error = piped("explain --json", text).json()["errors"][0].clone();
    assert!(error["code"] == code && error["means"].as_str().unwrap().contains(phrase), "{text}\n{error:#}");
    error
}

#[test]
fn the_first_error_leads_and_its_consequences_are_only_named() {
    let capture = "sim: CUDA error 900: operation not permitted when stream is capturing (unload, rt.cu:88)\n\
        E graph.cc:41] CUDA error: Failed to destroy CUDA graph: CUDA_ERROR_INVALID_VALUE: invalid argument\n\
        E client.cc:77] CUDA error: Failed to end stream capture: CUDA_ERROR_STREAM_CAPTURE_INVALIDATED: operation \
        failed due to a previous error during capture";
    let error = only_error("", capture);
    assert_eq!(error["cuda_error"], "cudaErrorStreamCaptureUnsupported");
    piped("explain", capture).says("not allowed while a CUDA graph is being captured").says("`cudaErrorInvalidValue`");

    let filler = "step done\n".repeat(40);
    for (text, code) in [
        ("CUDA error: an illegal memory access was encountered\nCUDA error: out of memory".into(), "illegal_address"),
        ("CUDA error: out of memory\ncudaFree: invalid argument".into(), "out_of_memory"),
        (format!("CUDA error 700\n{filler}CUDA error: invalid configuration argument"), "illegal_address"),
        ("CUBLAS_STATUS_EXECUTION_FAILED\nCUDA error: no kernel image is available".into(), "no_kernel_image"),
        ("Assertion `srcIndex < srcSelectDimSize` failed.\ndevice-side assert triggered".into(), "index_out_of_range"),
    ] {
        assert_eq!(only_error("", &text)["code"], code, "{text}");
    }

    // Errors that do not follow from each other keep the order of the text, and warnings come after them.
    let text = "registers are spilled to local memory in function k\nno kernel image\ntoo many resources requested";
    let errors = piped("explain --json", text).json()["errors"].clone();
    let codes: Vec<&Value> = errors.as_array().unwrap().iter().map(|error| &error["code"]).collect();
    assert_eq!(codes, ["no_kernel_image", "launch_out_of_resources", "registers_spilled"]);
}

#[test]
fn cuda_s_errors_are_told_apart() {
    for (text, code, phrase) in [
        (
            "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized",
            "fabric_manager_not_running",
            "fabric manager",
        ),
        ("Error 304: OS call failed or operation not supported on this OS", "system_call_failed", "operating system"),
        ("CUDA error = 999 at trace.cu:50 'cudaDeviceSynchronize()'", "unknown_error", "gives no reason"),
        ("cuInit failed with error 999", "unknown_error", "could not start"),
        (
            "cuDevSmResourceSplit failed: CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION",
            "bad_resource_split",
            "green context",
        ),
        ("operation would result in a merge of separate capture sequences", "capture_broken", "merged"),
        ("capture was not ended in the same stream as it began", "capture_broken", "another stream"),
        (
            "attempt to terminate a thread-local capture sequence from another thread",
            "capture_broken",
            "another thread",
        ),
        ("cuda runtime error (8) : invalid device function at a.cu:3", "invalid_device_function", "no code"),
        ("cudaMemcpy(a, b, n, cudaMemcpyHostToDevice) failed: invalid argument", "bad_copy", "refused a copy"),
        ("cudaHostAlloc: out of memory", "pinning_failed", "pin this host memory"),
    ] {
        leads_with(text, code, phrase);
        only_error("", text);
    }
}

#[test]
fn a_harmless_message_is_called_harmless_and_never_hides_an_error() {
    let line = "E0101 10:00:00.000000 77 torch/_inductor/select_algorithm.py:2100] [0/0]";
    let shortage = "OutOfResources: out of resource: shared memory, Required: 122880, Hardware limit: 101376. Reducing \
                    block sizes or `num_stages` may help..";
    let skipped = format!(
        "{line} Runtime error during autotuning:\n{line} No valid triton configs. {shortage}\n{line} Ignoring this choice.\n"
    );
    for text in [
        &skipped.repeat(1200),
        "E cuda_dnn.cc:9261] Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN",
        "'+ptx85' is not a recognized feature for this target (ignoring feature)",
    ] {
        let error = only_error("", text);
        assert_eq!(json!([error["severity"], error["command"]]), json!(["harmless", ""]));
        assert!(error["means"].as_str().unwrap().starts_with("This message is harmless"));
    }
    leads_with(&format!("{skipped}{shortage}"), "triton_shared_memory", "cut 18%");
    leads_with(&format!("{skipped}NoValidChoicesError: No choices to select"), "triton_shared_memory", "cut 18%");
    leads_with(&format!("{skipped}CUDA error: misaligned address"), "illegal_address", "misaligned");
    let pinned = "ggml_cuda_host_malloc: failed to allocate 512.00 MiB of pinned memory: out of memory";
    assert_eq!(only_error("", pinned)["severity"], "warning");
}

#[test]
fn the_figures_in_the_text_are_judged_by_check() {
    for (text, code, phrase) in [
        (
            "CUDA error: invalid argument\nlaunch failed: grid=(1,80000,1) block=(128,1,1) shmem=0",
            "grid_too_large",
            "grid y is 80,000",
        ),
        (
            "    scale[(1, 70000)](x, y)\nRuntimeError: Triton Error [CUDA]: invalid argument",
            "grid_too_large",
            "65,535",
        ),
        ("k[(n, 2, 70000)](x, BLOCK=4096)\nTriton Error [CUDA]: invalid argument", "grid_too_large", "grid z"),
        ("add[64, 2048](a)\nCudaAPIError: [1] cuLaunchKernel: CUDA_ERROR_INVALID_VALUE", "block_too_large", "2,048"),
        ("k<<<blocks(n, 2), dim3(64, 32)>>>(p);\ninvalid configuration argument", "block_too_large", "2,048"),
        ("k<<<10, 256, 65536, stream>>>(p);\nCUDA error: invalid argument", "smem_needs_opt_in", "65,536"),
        ("invalid configuration argument; gridDim: 0, 1, 1 blockDim: 256, 1, 1", "empty_grid", "grid x is 0"),
        ("block dimensions: 1x1x128; grid dimensions: 4x1x1: CUDA_ERROR_INVALID_VALUE", "block_axis_too_large", "128"),
        ("too many resources requested for launch: grid 8, block 512, regs=162", "too_many_registers", "162 registers"),
    ] {
        leads_with(text, code, phrase);
        let error = only_error("--gpu h100", text);
        assert_eq!(followed(&error)["results"][0]["faults"][0]["code"], code, "{text}");
    }
    leads_with(
        "blockDim=(32,32,1): too many resources requested",
        "launch_out_of_resources",
        "each thread 64 registers",
    );
    leads_with("CUDA error: invalid argument, grid=4 block=256 smem=0", "invalid_value", "within the limits");
    leads_with("RuntimeError: Triton Error [CUDA]: invalid argument", "triton_launch_refused", "65,535");
}

#[test]
fn figures_that_are_not_a_launch_s_are_left_alone() {
    for other in [
        "Maximum grid dimensions: 2147483647 x 65535 x 65535\nMaximum block dimensions: 1024 x 1024 x 64",
        "Total amount of shared memory: 65536\nmaxGridSize = (0, 0, 0)",
        "block_size=2048, n_threads = 4096",
        "grid = 0.5\nblockDim = 4096 / 8",
        "grid=4 by thread (1,0,0) in block (0,0,0)",
    ] {
        assert_eq!(
            only_error("", &format!("{other}\nCUDA error: invalid argument"))["code"],
            "invalid_value",
            "{other}"
        );
    }
}

#[test]
fn the_gpu_and_the_targets_in_the_text_are_judged_by_loads() {
    let missing = "CUDA error: no kernel image is available for execution on the device";
    let gtx970 = "  Device 0: NVIDIA GeForce GTX 970, compute capability 5.2, VMM: yes";
    let ggml = format!("{gtx970}\nsystem_info: CUDA : ARCHS = 750,860,890 | USE_GRAPHS = 1 |\n{missing}");
    let error = leads_with(&ggml, "no_kernel_image", "none of that runs on GTX 970");
    assert_eq!(error["command"], "warpfit loads --targets '750,860,890' --gpu gtx970");
    // What the program printed goes before the flag, and of two GPUs the one without code is at fault.
    assert_eq!(only_error("--gpu h100", &ggml)["command"], error["command"]);
    let two = format!("Device 1: NVIDIA GeForce RTX 4090, compute capability 8.9, VMM: yes\n{ggml}");
    assert_eq!(only_error("", &two)["command"], error["command"]);

    let built = format!("nvcc -gencode arch=compute_90,code=sm_90 a.cu\nGPU 0: Tesla T4\n{missing}");
    assert_eq!(followed(&leads_with(&built, "no_kernel_image", "sm_90"))["results"][0]["loads"], "no");
    for (facts, phrase) in [
        ("torch 2.4.0+cu121 on my RTX 5090.", "built with CUDA 12.1. It takes CUDA 12.8 or newer"),
        ("TORCH_CUDA_ARCH_LIST=\"8.0;8.6\" on an A100", "comes from another library"),
        ("works on an A100 and fails on a T4", "for this GPU"),
        ("see kernel.cu#L40", "for this GPU"),
    ] {
        leads_with(&format!("{facts}\n{missing}"), "no_kernel_image", phrase);
    }
}

#[test]
fn a_kernel_that_was_compiled_out_is_not_a_missing_target() {
    let text = "dots.cu:310: ERROR: CUDA kernel dot_i8 has no device code compatible with CUDA arch 520. ggml-cuda.cu was \
                compiled for: 520,610,750\nCUDA error: unspecified launch failure";
    leads_with(text, "kernel_compiled_out", "5.2 is in the build, but this kernel needs a later compute capability");
    piped("explain --gpu rtx3090", text).says("-DCMAKE_CUDA_ARCHITECTURES=86");
    piped("explain --gpu gtx970", text).says("No rebuild helps");
}

#[test]
fn a_compiler_s_error_comes_with_its_fix() {
    let unsupported = |instruction: &str, target: &str| {
        format!(
            "ptxas q.ptx, line 40; error   : Instruction '{instruction}' not supported on .target '{target}'\n\
             ptxas fatal   : Ptx assembly aborted due to errors"
        )
    };
    leads_with(&unsupported("mma with block scale", "sm_121"), "feature_not_on_target", "build for sm_121a");
    leads_with(&unsupported("wgmma.fence", "sm_90"), "feature_not_on_target", "build for sm_90a");
    leads_with(&unsupported("tcgen05.fence", "sm_120a"), "feature_not_on_target", "no GPU of compute capability 12.0");

    let triton = "PTXASError: PTXAS error: Internal Triton PTX codegen error\n`ptxas` stderr:\n\
                  ptxas fatal   : Value 'sm_103a' is not defined for option 'gpu-name'";
    leads_with(triton, "unknown_target", "TRITON_PTXAS_PATH");
    // A warp of 140 registers takes 4,608, so each quarter of an SM holds 3 warps.
    let registers = "ptxas fatal   : (C7602) Insufficient registers (96) to compile instruction at line 310 in function \
                     gemm. Try to compile with register target of 140 or higher.";
    leads_with(registers, "register_cap_too_low", "140 registers allow blocks of up to 384 threads");
}

#[test]
fn the_launch_errors_of_libraries_are_known() {
    let openacc = |built: &str| {
        format!(
            "Accelerator Fatal Error: This file was compiled: -acc=gpu -gpu={built}\n\
             Rebuild this file with -gpu=cc100 to use NVIDIA Tesla GPU 0"
        )
    };
    leads_with(&openacc("cc80"), "no_kernel_image", "-gpu=cc100");
    leads_with(&openacc("cc100"), "device_code_not_linked", "already");
    for (text, code, phrase) in [
        (
            "Accelerator Fatal Error: call to cuLaunchKernel returned error 701: Launch out of resources",
            "launch_out_of_resources",
            "vector_length",
        ),
        ("call to cuStreamSynchronize returned error 719: Launch failed", "launch_failure", "crashed"),
        ("what():  Kokkos::Impl::ParallelFor< Cuda > requested too large team size.", "team_too_large", "more threads"),
        ("Kokkos::Impl::ParallelFor< Cuda > insufficient shared memory", "smem_too_large", "scratch"),
        (
            "Warp UserWarning: Failed to configure kernel dynamic shared memory for this device, tried to configure \
             blur_cuda_kernel_forward kernel for 140000 bytes, but maximum available is 101376",
            "smem_too_large",
            "140,000 bytes of shared memory",
        ),
        ("error: static assertion failed with \"SMEM usage exceeded capacity.\"", "smem_too_large", "fewer stages"),
        ("Got cutlass error: Error Internal at: 285", "cutlass_launch_failed", "shared memory"),
        (
            "ptxas info    : (C7504) Potential Performance Loss: 'setmaxnreg' ignored to maintain compatibility across \
             compilation units.",
            "setmaxnreg_ignored",
            "Separate compilation",
        ),
        ("out of resource: threads, Required: 2048, Hardware limit: 1024", "triton_threads", "too many warps"),
        ("out of resource: threads, Required: 1024, Hardware limit: 512", "triton_threads", "its registers"),
    ] {
        leads_with(text, code, phrase);
        only_error("", text);
    }
}

#[test]
fn pytorch_has_no_code_for_an_orin_unless_its_driver_is_known_to_share_code() {
    let warning = "Found GPU0 Orin which is of compute capability (CC) 8.7.\n\
                   - 8.0 which supports hardware CC >=8.0,<9.0 except {8.7}\n- 9.0 which supports hardware CC >=9.0,<10.0";
    leads_with(warning, "no_kernel_image", "not built for the GPU");
    leads_with(&format!("{warning}\nCUDA driver version: 12.6"), "no_kernel_image", "not built for the GPU");
    leads_with(&format!("{warning}\nCUDA driver version: 13.2"), "pytorch_warns_needlessly", "harmless");
}
