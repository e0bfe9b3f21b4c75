//! Every launch in a source is judged or named. The limits are those of NVIDIA's table of compute capabilities.

use serde_json::{Value, json};

use super::{compiling_command, compiling_in, folder, named, rows};
use crate::common::{Run, finish, warpfit};

const DYNAMIC: &str =
    "(float *p) { extern __shared__ float s[]; s[threadIdx.x] = p[0]; __syncthreads(); p[threadIdx.x] = s[0]; }\n";

fn check(source: &str, options: &str) -> Run {
    compiling_in(folder(&[("k.cu", source)]).path(), &format!("check k.cu {options}"))
}

/// Each result's kernel, with its faults or else its verdict and what that rests on.
fn outcomes(run: &Run) -> Vec<String> {
    let outcome = |row: &Value| {
        let faults = rows(&row["faults"]).iter().map(|fault| &fault["code"]);
        let unknowns = row["verdict"]["on"].as_array().into_iter().flatten().map(|unknown| &unknown["kind"]);
        let words = [&row["verdict"]["is"]].into_iter().chain(faults).chain(unknowns).filter_map(Value::as_str);
        let name = row["name"].as_str().unwrap().split('(').next().unwrap();
        format!("{name}: {}", words.collect::<Vec<_>>().join(" "))
    };
    let mut all: Vec<String> = rows(&run.json()["results"]).iter().map(outcome).collect();
    all.sort();
    all
}

#[test]
fn launches_through_the_api_and_with_spaced_chevrons_count() {
    // 46 SMs hold 6 blocks of 256 threads each.
    let source = "__global__ void both() {}\n__global__ void spaced() {}\n__global__ void tall() {}\n\
                  __global__ void wraps() {}\n__global__ void clustered() {}\n\
                  void go(int n) { both<<<4, 256>>>();\n\
                  cudaLaunchCooperativeKernel((void *)both, dim3(277), dim3(256), nullptr, 0, 0);\n\
                  spaced << <1, dim3(48, 48) >> > ();\n dim3 g(n, 100000); tall<<<g, 32>>>();\n\
                  auto f = wraps; f<<<1ull << 32, 32>>>();\n\
                  cudaLaunchAttribute a[1]; a[0].id = cudaLaunchAttributeClusterDimension;\n\
                  a[0].val.clusterDim.x = 2; a[0].val.clusterDim.y = 1; a[0].val.clusterDim.z = 1;\n\
                  cudaLaunchConfig_t c = {}; c.gridDim = 4; c.blockDim = 32; c.attrs = a; c.numAttrs = 1;\n\
                  cudaLaunchKernelEx(&c, clustered); }";
    let expected = [
        "both: no cooperative_grid_too_large",
        "both: yes",
        "clustered: no clusters_unsupported",
        "spaced: no block_too_large",
        "tall: no grid_too_large",
        "wraps: no empty_grid",
    ];
    assert_eq!(outcomes(&check(source, "--gpu rtx4070 --json")), expected);
}

#[test]
fn a_block_that_is_a_template_argument_is_each_instances_own() {
    let source = "template <class T, int N> __global__ void k(T *p) { p[threadIdx.x] = N; }\n\
                  template <int N> void go(float *p) { k<float, N><<<1, N>>>(p); }\n\
                  void both(float *p) { go<64>(p); go<2048>(p); }";
    let expected = ["void k<float, 2048>: no block_too_large", "void k<float, 64>: yes"];
    assert_eq!(outcomes(&check(source, "--gpu h100 --json")), expected);
}

#[test]
fn an_attribute_is_judged_by_its_value_its_order_and_its_kernel() {
    let kernels = ["low", "late", "high", "idle", "twice", "k"].map(|name| format!("__global__ void {name}{DYNAMIC}"));
    let rest = "namespace b { __global__ void k(float *p) {} }\n\
                #define SET(kernel, bytes) cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)\n\
                void go(float *p) { SET(low, 16384); low<<<1, 32, 32768>>>(p);\n\
                late<<<1, 32, 65536>>>(p); SET(late, 65536);\n SET(high, 150000); high<<<1, 32, 65536>>>(p);\n\
                SET(idle, 150000); idle<<<1, 32, 1024>>>(p);\n SET(twice, 65536); SET(twice, 1024); twice<<<1, 32, 2048>>>(p);\n\
                SET(b::k, 65536); k<<<1, 32, 65536>>>(p); b::k<<<1, 32, 65536>>>(p); }";
    let refused = |name: &str| format!("{name}: no smem_needs_opt_in");
    let run = check(&(kernels.concat() + rest), "--gpu rtx4090 --json");
    let mut expected = ["high", "k", "late", "low", "twice"].map(refused).to_vec();
    expected.extend(["b::k: yes", "idle: yes_if refused_opt_in"].map(String::from));
    expected.sort();
    assert_eq!(outcomes(&run), expected);
    let answer = run.json();
    let fix = &named(&answer["results"], "low(")["fix"];
    let pasted = "cudaFuncSetAttribute(low, cudaFuncAttributeMaxDynamicSharedMemorySize, 32768);";
    assert_eq!((&fix["launches"], &fix["code"]), (&json!(true), &json!(pasted)));
}

#[test]
fn a_launch_that_cannot_be_read_is_listed_and_keeps_the_verdict_from_a_plain_yes() {
    let source = "__global__ void k() {}\nextern __global__ void elsewhere();\nvoid (*table[])() = {k};\n\
                  void go(int n) { k<<<1, 32>>>();\n table[n]<<<1, 2048>>>();\n elsewhere<<<1, 32>>>(); }";
    let run = check(source, "--gpu t4 --json");
    assert_eq!(outcomes(&run), ["k: yes_if unread_launch"]);
    assert_eq!(run.json()["unread_launches"], json!(["k.cu:5", "k.cu:6"]));
}

#[test]
fn a_librarys_own_kernels_do_not_spoil_the_verdict() {
    let library =
        "namespace lib { template <int N> __global__ void fill() {}\n inline void go(int n) { fill<1><<<1, n>>>(); } }";
    let source = "#include <lib.h>\n__global__ void mine() {}\nvoid go(int n) { mine<<<1, 256>>>(); lib::go(n); }";
    let folder = folder(&[("k.cu", source), ("system/lib.h", library)]);
    let check =
        |rest: &str| compiling_in(folder.path(), &format!("check k.cu --gpu t4 --json {rest} -- -isystem system"));
    assert_eq!(outcomes(&check("")), ["mine: yes"]);
    assert_eq!(outcomes(&check("--kernel fill")), ["void lib::fill<1>: yes_if block"]);
}

#[test]
fn code_that_nvcc_drops_with_a_warning_is_no_plain_yes() {
    let source = "constexpr float square(float x) { return x * x; }\n\
                  template <class T> __host__ __device__ T f(T x) { return square(x); }\n\
                  __global__ void k(float *x) { *x = f(*x); }\nvoid go(float *x) { k<<<1, 256>>>(x); }";
    check(source, "--gpu t4").says("if the code that nvcc left out").says("warns at k.cu(2)");
}

#[test]
fn with_no_block_the_answer_says_which_blocks_launch() {
    let source = "__global__ void __launch_bounds__(192) bounded() {}\nvoid go(int n) { bounded<<<1, n>>>(); }";
    let run = check(source, "--gpu a100 --json");
    let row = &run.json()["results"][0];
    assert_eq!(row["verdict"], json!({"is": "yes_if", "on": [{"kind": "block", "most": 192}]}));
    // 2,048 threads hold ten such blocks.
    let figures = ["block", "figures_at_threads", "blocks_per_sm"].map(|key| &row[key]);
    assert_eq!((run.code, json!(figures)), (0, json!([null, 192, 10])));

    // 65,536 registers hold 12 warps with 168 a thread.
    let binary = "check examples/kernels.fatbin --kernel matmul --gpu a100 --regs 162";
    assert_eq!(warpfit(binary).says("if a block has at most 384 threads").code, 0);
    assert_eq!(warpfit(&format!("{binary} --grid 1x65536")).says("Will not launch").code, 1);
}

#[test]
fn several_files_keep_their_namesakes_apart_and_share_the_rest() {
    let folder = folder(&[
        ("a.cu", "static __global__ void k() {}\n__global__ void shared() {}\nvoid a() { k<<<1, 64>>>(); }"),
        (
            "b.cu",
            "static __global__ void k() {}\n__global__ void shared();\nvoid b() { k<<<1, 2048>>>(); shared<<<1, 32>>>(); }",
        ),
    ]);
    let answer = compiling_in(folder.path(), "check a.cu b.cu --gpu t4 --json").json();
    let mut found: Vec<String> =
        rows(&answer["results"]).iter().map(|row| json!([row["file"], row["block"][0]]).to_string()).collect();
    found.sort();
    assert_eq!(found, [r#"["a.cu",32]"#, r#"["a.cu",64]"#, r#"["b.cu",2048]"#]);
}

#[test]
fn a_build_without_code_for_the_gpu_says_so_and_what_follows_once_it_has() {
    let source = "__global__ void k() {}\nvoid go() { k<<<1, BLOCK>>>(); }";
    let run = check(source, "--gpu t4,rtx4090 --json -- -arch=sm_80 -DBLOCK=256");
    assert_eq!(outcomes(&run), ["k: no no_kernel_image", "k: yes"]);
    // A T4 holds 1,024 threads on an SM.
    let fix = &run.json()["results"][0]["fix"];
    assert_eq!((&fix["launches"], &fix["blocks_per_sm"]), (&json!(true), &json!(4)));

    let entry = |flags: &str| json!({"directory": ".", "file": "k.cu", "command": format!("nvcc {flags} -c k.cu")});
    let entries = ["-arch=sm_75 -DBLOCK=256", "-arch=sm_80 -DBLOCK=32", "-arch=sm_75 -DBLOCK=2048"].map(entry);
    let folder = folder(&[("k.cu", source), ("compile_commands.json", &json!(entries).to_string())]);
    assert_eq!(
        outcomes(&compiling_in(folder.path(), "check k.cu --gpu t4 --json")),
        ["k: no block_too_large", "k: yes"]
    );
}

#[test]
fn the_summary_counts_two_launches_of_one_kernel_as_launches() {
    let source = |second: u32| {
        format!(
            "__global__ void k(int *p) {{ *p = 1; }}\nvoid f(int *p) {{\nk<<<1, 64>>>(p);\nk<<<1, {second}>>>(p);\n}}"
        )
    };
    check(&source(128), "--gpu t4").says("All 2 launches will succeed on Tesla T4");
    check(&source(2048), "--gpu t4").says("Will not launch: 1 of 2 launches on Tesla T4");
}

#[test]
fn an_extension_of_pytorch_and_a_checkouts_own_headers_need_no_flag() {
    let source = "#include <torch/extension.h>\n#include <lib/tile.h>\n\
                  #if defined(__CUDA_NO_HALF_OPERATORS__) || !defined(__CUDA_NO_HALF_CONVERSIONS__)\n#error\n#endif\n\
                  __global__ void k(char *p) { __shared__ char s[TILE * ROWS]; s[*p] = 1; *p = s[p[1]]; }";
    let folder = folder(&[
        ("project/csrc/k.cu", source),
        ("project/setup.py", "raise SystemExit(['-U__CUDA_NO_HALF_OPERATORS__'])"),
        ("project/third_party/include/lib/tile.h", "#define TILE 8"),
        ("packages/torch/include/torch/extension.h", "#include <torch/all.h>"),
        ("packages/torch/include/torch/csrc/api/include/torch/all.h", "#define ROWS 5"),
    ]);
    let mut command = compiling_command(&folder.path().join("project"), "check csrc/k.cu --gpu t4 --json");
    command.env("PYTHONPATH", folder.path().join("packages"));
    let run = finish(command, b"");
    assert_eq!(
        run.says("an extension of the PyTorch").says("-Ithird_party/include").json()["results"][0]["static_smem"],
        40
    );
}

/// On an H200 this launch took 479 µs with 128 threads and 349 µs with 256. A T4 holds half as many threads on an SM.
#[test]
fn advice_for_one_gpu_names_its_place_and_the_gpus_that_it_would_slow() {
    let source = |block: u32| {
        let kernel = "__global__ void add(const float *x, const float *y, float *z, int n) {
            int i = blockDim.x * blockIdx.x + threadIdx.x; if (i < n) z[i] = x[i] + y[i]; }";
        format!("{kernel}\nvoid run(float *p) {{ add<<<100000000 / {block}, {block}>>>(p, p, p, 100000000); }}")
    };
    check(&source(128), "--gpu h100").says("dim3 block(256);").says("Use these sizes in the launch at k.cu:3.");
    check(&source(256), "--gpu h100,t4").says("dim3 block(128);").says("is likely to be slower on H100");
}
