//! A call that CUDA refuses is a failure or a try by what follows it, and the modes of CUDA 13.2 count.

use serde_json::{Value, json};

use super::{column, run, run_with, tells};

const OTHER_GPUS_PTX: &str = "'load:.version 8.7\n.target sm_120\n.address_size 64\n.visible .entry later() { ret; }'";
/// What Triton 3.8 does for a kernel with over 48 KiB: it asks for the oversized mode, and else opts in.
const TRITON: &str = "set:saxpy:17:3 opt-in:saxpy:232448";

/// The exit code, and the stages of the failures and of the tries.
fn judged(mock: &str, words: &str) -> Value {
    let mut command = super::command(&format!("--json -- PROGRAM {words}"));
    let output = command.env("MOCK", mock).output().unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    json!([output.status.code(), column(&answer["failed"], "stage"), column(&answer["tried"], "stage")])
}

#[test]
fn a_program_that_goes_on_without_what_it_asked_for_is_healthy() {
    for (words, stage) in [
        ("find:later saxpy:1:32", "load"),
        ("saxpy:1:32 find:later", "load"),
        ("find:later find:saxpy", "load"),
        (&format!("{OTHER_GPUS_PTX} saxpy:1:32"), "load"),
        (&format!("{TRITON} saxpy:1:32:100000"), "attribute"),
        ("opt-in:saxpy:300000 opt-in:saxpy:200000 saxpy:1:32:200000", "attribute"),
    ] {
        assert_eq!(judged("", words), json!([0, [], [stage]]), "{words}");
    }
    let run = run("-- PROGRAM find:later saxpy:1:32");
    tells(&run, "Nothing failed: 1 launch ran");
    assert!(!run.stderr.contains("help:"), "{}", run.stderr);
    tells(&run, "CUDA refused 1 call, and the program carried on");
}

#[test]
fn a_try_is_a_failure_once_a_launch_fails_for_lack_of_it() {
    let no_opt_in = "opt-in:saxpy:300000 reduce:1:32 saxpy:1:32:100000";
    assert_eq!(judged("", no_opt_in), json!([1, ["attribute", "launch"], []]));
    assert_eq!(judged("", &format!("{OTHER_GPUS_PTX} saxpy:1:32 null")), json!([1, ["load", "launch"], []]));
    // Another kernel's failure, or one for another reason, says nothing about the try.
    for words in ["opt-in:saxpy:300000 reduce:1:32:100000", &format!("{TRITON} saxpy:1:2048")] {
        assert_eq!(judged("", &format!("{words} saxpy:1:32")), json!([1, ["launch"], ["attribute"]]), "{words}");
    }
}

#[test]
fn a_try_is_a_failure_where_the_program_stops_at_it() {
    assert_eq!(judged("", "saxpy:1:32 opt-in:saxpy:300000 exit:3"), json!([3, ["attribute"], []]));
    assert_eq!(judged("", "find:later"), json!([1, ["load"], []]));
    assert_eq!(judged("", "find:later saxpy:1:32 exit:3"), json!([3, [], ["load"]]));
    assert_eq!(judged("", "saxpy:1:32 find:later crash"), json!([137, [], ["load"]]));
}

#[test]
fn a_value_that_no_gpu_takes_is_no_try() {
    assert_eq!(judged("", "set:saxpy:9:300000 saxpy:1:32"), json!([1, ["attribute"], []]));
}

#[test]
fn tries_leave_room_for_failures() {
    let tries: Vec<String> = (0..1100).map(|extra| format!("opt-in:saxpy:{}", 300_000 + extra)).collect();
    let answer = run(&format!("--json -- PROGRAM {} saxpy:1:32 matmul:1:512", tries.join(" "))).json();
    assert_eq!(column(&answer["failed"], "stage"), json!(["launch"]));
    assert_eq!((&answer["unlisted_tries"], &answer["unlisted_failures"]), (&json!(100), &json!(0)));
}

#[test]
fn a_launch_that_breaks_no_rule_is_a_try_only_if_it_is_made_again_at_once() {
    let with_mode = "launch-with:saxpy:1000:18:2";
    assert_eq!(judged("", &format!("{with_mode} saxpy:16:32:1000")), json!([0, [], ["launch"]]));
    for rest in ["", "reduce:16:32:1000", &format!("saxpy:16:32:1000 {with_mode}")] {
        assert_eq!(judged("", &format!("{with_mode} {rest}")), json!([1, ["launch"], []]), "{rest}");
    }
    tells(&run(&format!("-- PROGRAM {with_mode}")), "needs a driver for CUDA 13.2");
    assert_eq!(judged("", "node-with:saxpy:1000:18:2"), json!([0, [], ["attribute"]]));
}

#[test]
fn a_mode_of_shared_memory_stands_for_an_opt_in_on_a_kernel_a_launch_and_a_node() {
    for words in ["set:saxpy:17:3 saxpy:1:32:100000", "launch-with:saxpy:100000:18:2", "node-with:saxpy:100000:18:3"] {
        let run = run_with("MOCK", "modes", &format!("--json --gpu a100 -- PROGRAM {words}"));
        let row = &run.json()["kernels"][0];
        // 228 KiB hold two blocks of 100,000 bytes.
        assert_eq!((run.code, &row["blocks_per_sm"], &row["disagreement"]), (0, &json!(2), &Value::Null), "{words}");
    }
    let forbidden = run_with("MOCK", "modes", "--json -- PROGRAM opt-in:saxpy:100000 launch-with:saxpy:100000:18:1");
    assert_eq!(column(&forbidden.json()["failed"][0]["faults"], "code"), json!(["smem_needs_opt_in"]));
    tells(&forbidden, "cudaSharedMemoryModeAllowNonPortable");
    assert!(!forbidden.stderr.contains("cudaFuncSetAttribute"), "{}", forbidden.stderr);
}

#[test]
fn a_mode_of_clusters_allows_or_forbids_a_cluster_of_16() {
    for way in ["launch-with", "node-with"] {
        let allowed = run_with("MOCK", "modes", &format!("--json -- PROGRAM {way}:saxpy:0:17:2:16"));
        let row = &allowed.json()["kernels"][0];
        assert_eq!((allowed.code, &row["cluster"], &row["disagreement"]), (0, &json!([16, 1, 1]), &Value::Null));
    }
    let forbidden = run_with("MOCK", "modes", "--json -- PROGRAM launch-with:saxpy:0:17:1:16");
    assert_eq!(column(&forbidden.json()["failed"][0]["faults"], "code"), json!(["cluster_not_portable"]));
    tells(&forbidden, "cudaLaunchPortableClusterModeAllowNonPortable");
}
