//! What is said of the launches.

use serde_json::json;

use super::{column, run, run_with, tells};
use crate::common::warpfit;

const MATMUL: &str = "_Z6matmulILi16ELi8EEviPKfS1_Pf";

#[test]
fn a_failed_launch_gets_the_faults_of_check_and_its_place_in_the_source() {
    let run = run("--json -- PROGRAM saxpy:4:256 matmul:8:512:0:3");
    let failed = &run.json()["failed"];
    assert_eq!((run.code, column(failed, "symbol"), column(failed, "count")), (1, json!([MATMUL]), json!([3])));
    assert_eq!((&failed[0]["grid"], &failed[0]["block"]), (&json!([8, 1, 1]), &json!([512, 1, 1])));
    assert_eq!(failed[0]["cuda_error"], "cudaErrorLaunchOutOfResources");
    let check = warpfit("check examples/kernels.fatbin --kernel matmul --gpu h100 --block 512 --grid 8 --json");
    assert_eq!(failed[0]["faults"], check.json()["results"][0]["faults"]);
    let line = 1 + include_str!("program.c").lines().position(|line| line.contains("cudaLaunchKernel(")).unwrap();
    tells(&run, &format!("tests/run/program.c:{line} main at"));
    tells(&run, "The launch of `matmul<16, 8>` failed");
}

#[test]
fn a_launch_from_python_names_the_line_of_the_script() {
    // `ctypes` lets go of the GIL for a call, as the frameworks do.
    let script = "import ctypes
cuda, module, kernel = ctypes.CDLL('libcuda.so.1'), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b'_Z5saxpyifPKfPf')
def launch(threads):
    cuda.cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, None, None, None)
list(map(launch, [2048]))";
    let answer = run(&format!("--json -- python3 -c \"{script}\"")).json();
    let callers = answer["failed"][0]["callers"].as_array().unwrap().iter().filter(|caller| caller["python"] == true);
    let places: Vec<_> = callers.map(|caller| json!([caller["function"], caller["line"]])).collect();
    assert_eq!(places, [json!(["launch", 5]), json!(["<module>", 6])]);
}

#[test]
fn a_launch_that_the_runtime_refuses_by_itself_is_seen_with_its_kernel() {
    let failed = &run("--json -- PROGRAM matmul:1:2048").json()["failed"][0];
    assert_eq!((&failed["cuda_error"], &failed["regs"]), (&json!("cudaErrorInvalidConfiguration"), &json!(168)));
    assert_eq!(failed["faults"][0]["code"], "block_too_large");
}

#[test]
fn launches_are_counted_across_threads_and_processes() {
    let run = run("--json -- sh -c 'PROGRAM threads fork histogram:264:256:0:7 && PROGRAM histogram:264:256:0:2'");
    let answer = run.json();
    assert_eq!((run.code, &answer["processes"], &answer["launches"]), (0, &json!(2), &json!(20_009)));
    assert_eq!(column(&answer["kernels"], "count"), json!([20_000, 9]));
    // 228 KiB hold five blocks of 40 KiB and the reserve, and so 40 of 64 warps.
    let histogram = &answer["kernels"][1];
    assert_eq!((&histogram["blocks_per_sm"], &histogram["occupancy"]), (&json!(5), &json!(0.625)));
    assert_eq!((&histogram["limited_by"], &histogram["waves"]), (&json!(["shared_memory"]), &json!(0.4)));
}

#[test]
fn no_launch_is_lost_when_the_counters_are_used_up() {
    let run = run("--top 1 -- PROGRAM grids:66000 reduce:1:32:0:3 matmul:1:512");
    tells(&run, "1 call failed, and 66,003 launches ran");
    tells(&run, "66,000 more distinct launches");
}

#[test]
fn a_storm_of_failures_is_told_once_and_counted() {
    let launches: Vec<String> = (1..=1100).map(|grid| format!("saxpy:{grid}:2048")).collect();
    let run = run(&format!("--json -- PROGRAM {}", launches.join(" ")));
    assert_eq!((run.code, run.stderr.matches("The launch of").count()), (1, 1));
    let answer = run.json();
    assert_eq!((answer["failed"].as_array().unwrap().len(), &answer["unlisted_failures"]), (1000, &json!(100)));
    assert_eq!(answer["kernels"], json!([]));
}

#[test]
fn an_opt_in_counts_from_when_it_is_made() {
    let answer = run("--json -- PROGRAM saxpy:1:32:60000 opt-in:saxpy:60000 saxpy:1:32:60000 saxpy:1:32:70000").json();
    assert_eq!(column(&answer["failed"], "dynamic_smem"), json!([60_000, 70_000]));
    assert_eq!(column(&answer["failed"][1]["faults"], "code"), json!(["smem_needs_opt_in"]));
    assert_eq!(column(&answer["kernels"], "count"), json!([1]));
    tells(&run("-- PROGRAM opt-in:saxpy:1000 saxpy:1:32:2000"), "exceed the 1,000 that the kernel was limited to");
}

#[test]
fn refused_attributes_and_modules_are_explained() {
    let ptx = ".version 8.7\n.target sm_120\n.address_size 64\n.visible .entry later() { ret; }";
    let run = run(&format!("--json -- PROGRAM opt-in:histogram:200000 'load:{ptx}'"));
    let failed = &run.json()["failed"];
    assert_eq!(column(failed, "stage"), json!(["attribute", "load"]));
    assert_eq!(
        [0, 1].map(|index| column(&failed[index]["faults"], "code")),
        [json!(["smem_too_large"]), json!(["no_kernel_image"])]
    );
    tells(&run, "cudaFuncAttributeMaxDynamicSharedMemorySize = 200000");
    let too_new = ptx.replace("8.7", "9.2").replace("sm_120", "sm_90");
    tells(&super::run(&format!("-- PROGRAM 'load:{too_new}'")), "PTX 9.2 needs driver 595");
}

#[test]
fn a_driver_that_refuses_what_the_model_takes_is_said_to_disagree() {
    let run = run_with("MOCK", "strict", "--json -- PROGRAM saxpy:1:32");
    let failed = &run.json()["failed"][0];
    assert_eq!((run.code, &failed["disagrees"], &failed["faults"]), (1, &json!(true), &json!([])));
    tells(&run, "the driver and warpfit's model disagree");
}

#[test]
fn launches_are_tried_on_other_gpus_with_the_code_that_each_would_load() {
    // A block can have 64 KiB on a T4, 99 KiB on an RTX 4090 and 163 KiB on an A100. A V100 has no code in this file.
    let tried = run("--json --gpu t4,rtx4090,a100,v100 -- PROGRAM opt-in:histogram:40000 histogram:1:32:40000");
    let elsewhere = &tried.json()["elsewhere"];
    assert_eq!((tried.code, column(elsewhere, "launches")), (1, json!([false, true, true, false])));
    assert_eq!(tried.json()["failed"], json!([]));
    let on_t4 = &elsewhere[0]["would_fail"][0];
    assert_eq!((&on_t4["faults"][0]["code"], &on_t4["regs"]), (&json!("smem_too_large"), &json!(10)));
    assert_eq!(elsewhere[3]["would_fail"][0]["faults"][0]["code"], "no_kernel_image");

    let fine = run("--gpu t4 -- PROGRAM saxpy:1:32");
    assert_eq!(fine.code, 0);
    tells(&fine, "may choose other kernels");
    run("--gpu t4 -- true").refuses("no launch to try on");
}

#[test]
fn an_opt_in_that_another_gpu_would_refuse_fails_the_launch_there() {
    let too_much = run("--gpu t4 -- PROGRAM opt-in:saxpy:100000 saxpy:1:32:60000");
    assert_eq!(too_much.code, 1);
    tells(&too_much, "opt-in to 100,000 bytes of dynamic shared memory would fail: the most is 65,536");
    // This is the H100's own limit, which the program will have asked for.
    assert_eq!(run("--gpu t4 -- PROGRAM opt-in:saxpy:232448 saxpy:1:32:60000").code, 0);
}

#[test]
fn a_launch_that_could_be_faster_gets_the_suggestion_of_check() {
    let launches = "-- PROGRAM matmul:16:256:0:2 reduce:16:256";
    let check = warpfit("check examples/kernels.fatbin --kernel matmul --gpu h100 --block 256 --grid 16 --json").json();
    let suggestions = column(&run(&format!("--json {launches}")).json()["kernels"], "suggestion");
    assert_eq!(suggestions, json!([check["results"][0]["suggestions"][0], null]));
    let report = run(launches);
    tells(&report, "`matmul<16, 8>` is likely to be faster");
    tells(&report, "dim3 grid(128);");
}
