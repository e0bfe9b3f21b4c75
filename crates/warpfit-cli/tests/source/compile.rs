//! `.cu` files and PTX as input, and how the compiler is found.

use std::process::Command;

use serde_json::{Value, json};

use super::{TOOLKIT, compiling, compiling_in, fetch, figures, folder, named, nvidia, reported, rows, succeed};
use crate::common::{command, finish, warpfit};

const SIZED: &str =
    "#include \"size.h\"\n__global__ void k(int *p) { __shared__ int s[N]; s[*p] = 1; *p = s[p[1]]; }\n";

fn keys<const N: usize>(row: &Value, keys: [&str; N]) -> Value {
    keys.map(|key| row[key].clone()).to_vec().into()
}

#[test]
fn a_constant_launch_in_the_source_is_used_and_named() {
    let answer = compiling("check examples/tile.cu --gpu t4 --json").json();
    let result = &answer["results"][0];
    // 64 KiB hold four tiles of 64 x 64 floats.
    let expected = json!([true, "sm_75", 16384, 4, [32, 1, 1], [262144, 1, 1], "examples/tile.cu:15"]);
    assert_eq!(
        keys(result, ["launches", "arch", "static_smem", "blocks_per_sm", "block", "grid", "launched_at"]),
        expected
    );
    let (_, log) =
        succeed(nvidia("nvcc").args("-cubin -arch=sm_75 -Xptxas -v examples/tile.cu -o /dev/null".split(' ')));
    assert_eq!(figures(result), reported(&log, "transpose"));
}

#[test]
fn flags_reach_the_compiler_and_options_beat_the_source() {
    let answer = compiling("check examples/tile.cu --gpu a100 --block 256 --json -- -DTILE=32").json();
    assert_eq!(keys(&answer["results"][0], ["static_smem", "block", "grid"]), json!([4096, [256, 1, 1], null]));
}

#[test]
fn what_is_no_constant_is_not_passed_as_a_yes() {
    let source = "__global__ void a() {}\n__global__ void b() {}\n__global__ void c() {}\n__global__ void d() {}\n\
                  void go(int n) { a<<<1, n>>>(); b<<<1, 32, n>>>(); c<<<1, 32, 65536>>>();\n\
                  cudaFuncSetAttribute(d, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); d<<<1, 32, 65536>>>(); }";
    let folder = folder(&[("k.cu", source)]);
    let run = compiling_in(folder.path(), "check k.cu --gpu a100 --json");
    let results = &run.json()["results"];
    let verdicts = ["a(", "b(", "c(", "d("].map(|name| named(results, name)["verdict"].clone());
    let unknown = |is, kind| json!({"is": is, "on": [{"kind": kind}]});
    assert_eq!(
        verdicts,
        [
            json!({"is": "yes_if", "on": [{"kind": "block", "most": 1024}]}),
            unknown("yes_if", "dynamic_smem"),
            json!({"is": "no"}),
            json!({"is": "yes"})
        ]
    );
    assert_eq!(run.code, 1);
}

#[test]
fn kernels_that_no_launch_names_share_one_assumption() {
    let folder = folder(&[("k.cu", "__global__ void a() {}\n__global__ void b() {}\n")]);
    let run = compiling_in(folder.path(), "check k.cu --gpu a100");
    assert_eq!(run.stdout.matches("that the source does not launch").count(), 1, "{}", run.stdout);
}

#[test]
fn a_missing_header_gets_a_flag_that_finds_it() {
    let (sources, headers) = (folder(&[("k.cu", SIZED)]), folder(&[("size.h", "#define N 8\n")]));
    compiling_in(sources.path(), "inspect k.cu").refuses("`-- -IFOLDER`");
    assert_eq!(compiling_in(sources.path(), &format!("inspect k.cu -- -I{}", headers.path().display())).code, 0);
}

#[test]
fn a_gpu_that_nvcc_has_dropped_gets_the_older_ptxas_of_the_python_packages() {
    let packages = [TOOLKIT.join("../.."), fetch("fetch-older-ptxas")];
    let mut check = command("check examples/tile.cu --gpu gtx1060-6gb --json");
    check.env_remove("WARPFIT_NVCC").env("PYTHONPATH", std::env::join_paths(packages).unwrap());
    let run = finish(check, b"");
    let result = &run.json()["results"][0];
    // 96 KiB hold six tiles.
    assert_eq!(keys(result, ["launches", "arch", "blocks_per_sm"]), json!([true, "sm_61", 6]));
    assert!(result["regs"].is_u64(), "{result}");
}

#[test]
fn a_gpu_that_no_compiler_knows_gets_its_shared_memory_and_no_registers() {
    let source = "__global__ void k(int *p) { __shared__ int s[__CUDA_ARCH__]; s[*p] = 1; *p = s[p[1]]; }";
    let folder = folder(&[("k.cu", source)]);
    let answer = compiling_in(folder.path(), "check k.cu --gpu gtx480,b200 --block 1024 --json").json();
    let found: Vec<Value> = rows(&answer["results"]).iter().map(|row| keys(row, ["static_smem", "launches"])).collect();
    assert_eq!(found, [json!([800, null]), json!([4000, true])]);
}

#[test]
fn without_a_compiler_the_way_to_one_is_named_with_the_numbers_to_give() {
    warpfit("check examples/tile.cu --gpu t4")
        .refuses("pip install 'warpfit[compile]'")
        .refuses("--regs and --static-smem");
    warpfit("check examples/tile.cu --gpu t4 --nvcc no/such/nvcc").refuses("cannot run");
}

#[test]
fn a_compilers_errors_are_shown_as_they_are_and_cost_only_that_file() {
    let folder = folder(&[("bad.cu", "__global__ void k() {\n  oops;\n}\n"), ("good.cu", "__global__ void fine() {}")]);
    let run = compiling_in(folder.path(), "inspect bad.cu");
    run.refuses("\nbad.cu(2): error: identifier \"oops\" is undefined\n    oops;\n");
    compiling_in(folder.path(), "inspect bad.cu good.cu").says("fine").refuses("bad.cu(2): error");
}

#[test]
fn a_compile_that_takes_too_long_is_stopped() {
    compiling("inspect examples/tile.cu --time-limit 0.01").refuses("was stopped after 10ms").refuses("--time-limit");
}

#[test]
fn the_flags_of_compile_commands_are_taken_with_their_folder_and_their_suffix() {
    let line = "ccache /opt/bin/nvcc -forward-unknown-to-host-compiler --options-file flags.rsp -MD -MT k.o -MF k.d \
                -gencode arch=compute_90a,code=sm_90a -x cu -c ../src/k.cu -o k.o";
    let commands = json!([{"directory": ".", "file": "../src/k.cu", "command": line}]).to_string();
    let folder = folder(&[
        ("src/k.cu", SIZED),
        ("include/size.h", "#define N (SCALE * 8)"),
        ("build/flags.rsp", "-I../include -DSCALE=4"),
        ("build/compile_commands.json", &commands),
    ]);
    let run = compiling_in(folder.path(), "inspect src/k.cu --gpu h100 --json");
    assert_eq!(keys(&run.json()["kernels"][0], ["arch", "static_smem"]), json!(["sm_90a", 128]));
    run.says("the flags in build/compile_commands.json");
    assert_eq!(folder.path().join("build").read_dir().unwrap().count(), 2);
}

#[test]
fn a_source_is_compiled_under_any_name_and_in_any_encoding() {
    let folder = folder(&[("size.h", "#define N 8"), ("$(touch made).txt", SIZED)]);
    let utf16: Vec<u8> = format!("\u{feff}{SIZED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.path().join("wide.cu"), utf16).unwrap();
    let answer = compiling_in(folder.path(), "inspect '$(touch made).txt' wide.cu --json").json();
    let found: Vec<Value> = rows(&answer["kernels"]).iter().map(|row| keys(row, ["file", "static_smem"])).collect();
    assert_eq!(found, [json!(["$(touch made).txt", 32]), json!(["wide.cu", 32])]);
    assert!(!folder.path().join("made").exists());
}

#[test]
fn ptx_gets_the_registers_that_ptxas_gives_it_on_each_gpu() {
    let ptx = "fixtures/binaries/built/resources.ptx";
    let run = compiling(&format!("check {ptx} --kernel calls_gather --gpu a100,rtx5090 --block 256 --json"));
    for (result, target) in rows(&run.json()["results"]).iter().zip(["sm_80", "sm_120"]) {
        let (_, log) = succeed(nvidia("ptxas").args(["-v", "-arch", target, ptx, "-o", "/dev/null"]));
        assert_eq!((figures(result), &result["arch"]), (reported(&log, "calls_gather"), &json!("compute_80")));
    }
    run.says("a driver's own compiler may differ");
}

#[test]
fn a_whole_librarys_ptx_is_assembled_only_when_asked() {
    // Together these symbols pass the 2 MiB that Linux allows a command line.
    let entry = |index| format!(".visible .entry k{index}_{}() {{ ret; }}\n", "x".repeat(8000));
    let ptx = format!(".version 8.0\n.target sm_90\n.address_size 64\n{}", (0..300).map(entry).collect::<String>());
    let folder = folder(&[("all.ptx", &ptx)]);
    let with_registers = |options: &str| {
        let answer = compiling_in(folder.path(), &format!("{options} all.ptx --gpu h100 --json")).json();
        rows(&answer["kernels"]).iter().filter(|row| !row["regs"].is_null()).count()
    };
    assert_eq!(with_registers("inspect"), 0);
    assert_eq!(with_registers("inspect --kernel k299_"), 1);
    assert_eq!(with_registers("inspect --recompile"), 300);
    compiling_in(folder.path(), "inspect all.ptx").says("300 kernels is too much to assemble for 1 target");
    let on_two = compiling_in(folder.path(), "check all.ptx --gpu h100,b200 --block 32");
    on_two.says("300 kernels is too much to assemble for 2 targets");
}

#[test]
fn lines_of_a_source_need_no_flag() {
    let run = compiling("inspect fixtures/source/spills.cu --gpu a100 --kernel caller --lines");
    run.says("--> fixtures/source/helpers.cuh:20 20 | return copy[which & 7];");
}

#[test]
fn nvcc_is_found_on_the_path_and_in_cuda_home() {
    let host = succeed(Command::new("sh").args(["-c", "dirname $(command -v gcc)"])).0.trim().to_owned();
    for (variable, value) in
        [("PATH", format!("{}/bin:{host}", TOOLKIT.display())), ("CUDA_HOME", TOOLKIT.display().to_string())]
    {
        let mut inspect = command("inspect examples/tile.cu");
        inspect.env_remove("WARPFIT_NVCC").env("PATH", &host).env(variable, value);
        finish(inspect, b"").says("1 kernel for sm_");
    }
}

#[test]
fn a_launch_counts_for_one_instance_of_a_template_only_where_that_is_certain() {
    let source = "struct A {}; struct B {};\ntemplate <int N> __global__ void sized() {}\n\
                  template <class T> __global__ void typed() {}\n\
                  void go() { sized<1><<<1, 32>>>(); sized<1 + 1><<<1, 64>>>(); typed<A><<<1, 32>>>(); typed<B><<<1, 64>>>(); }";
    let folder = folder(&[("k.cu", source)]);
    for (kernel, expected) in [("sized<2>", json!([64, 1, 1])), ("typed<A>", Value::Null)] {
        let answer = compiling_in(folder.path(), &format!("check k.cu --gpu t4 --kernel '{kernel}' --json")).json();
        assert_eq!(rows(&answer["results"]).iter().map(|row| &row["block"]).collect::<Vec<_>>(), [&expected]);
    }
}

#[test]
fn code_that_needs_a_flag_gets_it_named() {
    let host_call = "constexpr float square(float x) { return x * x; }\n\
                     template <class T> __host__ __device__ T f(T x) { return square(x); }\n\
                     __global__ void k(float *x) { *x = f(*x); }";
    let nested = "__global__ void child() {}\n__global__ void parent() { child<<<1, 32>>>(); }";
    let folder = folder(&[("call.cu", host_call), ("nested.cu", nested)]);
    let inspect = |rest: &str| compiling_in(folder.path(), &format!("inspect --gpu a100 {rest}"));
    inspect("call.cu").says("warns at call.cu(2): calling a constexpr").says("-- --expt-relaxed-constexpr");
    assert!(!inspect("call.cu -- --expt-relaxed-constexpr").stdout.contains("warns"));
    inspect("nested.cu").refuses("`-- -rdc=true`");
    inspect("nested.cu -- -rdc=true").says("parent");
}

#[test]
fn parameters_over_4_kb_need_driver_530() {
    let folder =
        folder(&[("k.cu", "struct Big { char b[16000]; };\n__global__ void k(Big big, char *p) { *p = big.b[*p]; }")]);
    succeed(nvidia("nvcc").current_dir(folder.path()).args(["-ptx", "-arch=sm_80", "k.cu"]));
    let ptx = std::fs::read_to_string(folder.path().join("k.ptx")).unwrap();
    let body = ptx.lines().filter(|line| !line.starts_with(".version")).collect::<Vec<_>>().join("\n");
    std::fs::write(folder.path().join("k.ptx"), format!(".version 8.4\n{body}")).unwrap();
    let older = fetch("fetch-older-ptxas").join("nvidia/cuda_nvcc/bin/ptxas");
    succeed(Command::new(older).current_dir(folder.path()).args(["-arch=sm_80", "k.ptx", "-o", "k.cubin"]));
    let loads = |driver: u32| compiling_in(folder.path(), &format!("loads k.cubin --gpu a100 --driver {driver}")).code;
    assert_eq!([525, 530].map(loads), [1, 0]);
}

#[test]
fn a_target_that_nobody_named_is_an_assumption() {
    compiling("inspect examples/tile.cu").says("compiled for nvcc's default, sm_75, because no GPU was given");
    assert!(!compiling("inspect examples/tile.cu --gpu t4").stdout.contains("nvcc's default"));
}
