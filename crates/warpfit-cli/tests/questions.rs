//! Questions about one kernel that people have asked in public, with the answers that they needed.

use crate::common::{Run, warpfit};
use serde_json::{Value, json};

/// The text and the one result of a check, whose exit code must match the verdict.
fn check(flags: &str) -> (Run, Value) {
    let run = warpfit(&format!("check {flags}"));
    let result = warpfit(&format!("check {flags} --json")).json()["results"][0].take();
    assert_eq!(run.code, i32::from(result["launches"] == false), "{}", run.stderr);
    (run, result)
}

fn blocks(flags: &str) -> Value {
    check(flags).1["blocks_per_sm"].take()
}

fn codes(result: &Value) -> Vec<&str> {
    result["faults"].as_array().unwrap().iter().map(|fault| fault["code"].as_str().unwrap()).collect()
}

fn device(gpu: &str) -> Value {
    warpfit(&format!("device {gpu} --json")).json()["devices"][0].take()
}

#[test]
fn kernels_at_once_belong_to_the_device_and_not_to_the_compile_target() {
    assert_eq!(
        (device("gtx1060")["max_resident_grids"].take(), device("6.0")["max_resident_grids"].take()),
        (json!(32), json!(128))
    );
    warpfit("device gtx1060").says("runs up to 32 kernels at once");
}

#[test]
fn all_kernels_share_the_threads_of_a_gf100() {
    warpfit("device gtx480").says("23,040 threads (15 SMs x 1,536)").says("16 kernels").says("All kernels share");
}

#[test]
fn the_pasted_gtx_580_is_a_gtx_480() {
    let pasted = device("fixtures/devices/gtx480-cuda4.txt");
    assert_eq!(
        (&pasted["name"], &pasted["sms"], &pasted["max_resident_threads"]),
        (&json!("GeForce GTX 480"), &json!(15), &json!(23_040))
    );
    assert_eq!(device("gtx580")["max_resident_threads"], 24_576);
    let (run, result) = check("--gpu gtx580 --block 1024 --regs 20");
    assert_eq!(result["occupancy"], 2.0 / 3.0);
    run.says("use blocks of 256 threads, if the kernel works at any block size")
        .says("6 blocks per SM, 100% occupancy");
}

#[test]
fn each_block_on_a_k2000_has_a_whole_tile() {
    let tiled = "--gpu k2000 --static-smem 16384 --regs 16";
    for (preference, expected) in [("shared", 3), ("equal", 2), ("l1", 1)] {
        assert_eq!(blocks(&format!("{tiled} --block 256 --cache-preference {preference}")), expected);
    }
    assert_eq!(blocks(&format!("{tiled} --block 1024")), 2);
    check(&format!("{tiled} --block 256")).0.says("Each block has its own 16,384 bytes");
}

#[test]
fn a_wide_grid_on_fermi_is_folded() {
    let (run, result) = check("--gpu gtx480 --grid 262144 --block 32");
    assert_eq!((codes(&result), &result["blocks_per_sm"]), (vec!["grid_too_large"], &json!(8)));
    run.says("invalid configuration argument").says("dim3 grid(32768, 8);").says("8 of its 48 warps");
    assert_eq!(check("--gpu gtx480 --grid 512x512 --block 32").1["launches"], true);
    check("--gpu k2000 --grid 262144 --block 32").0.says("Will launch").says("16 of its 64 warps");
}

#[test]
fn too_many_resources_on_an_rtx_4090() {
    let (run, result) = check("--gpu rtx4090 --regs 162 --block 512");
    assert_eq!((&result["max_block_threads"], &result["blocks_per_sm"]), (&json!(384), &json!(0)));
    run.says("too many resources requested for launch").says("nothing to do with device memory");
    // 384 does not divide the threads of blocks of 512.
    run.says("at most 384 threads")
        .says("dim3 block(128);")
        .says("grid.x *= 4;")
        .says("cap the registers at 128")
        .says("__launch_bounds__(512, 1)");
}

#[test]
fn grid_y_is_one_over() {
    check("--gpu a100 --block 32 --grid 1,65536")
        .0
        .says("1 over")
        .says("move the grid's y dimension to x")
        .says("dim3 grid(65536);");
}

#[test]
fn a_division_that_rounds_down_to_nothing() {
    check("--gpu t4 --block 32x32 --grid 5,0").0.says("grid y is 0").says("grid.y = (n + block.y - 1) / block.y;");
}

#[test]
fn a_v100_takes_96_kib_after_one_call() {
    let (run, _) = check("--gpu v100 --block 256 --dynamic-smem 98304");
    run.says("cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 98304);");
    assert_eq!(blocks("--gpu v100 --block 256 --dynamic-smem 98304 --opt-in"), 1);
}

#[test]
fn device_query_shows_only_the_default_shared_memory() {
    warpfit("device rtx3060").says("by default 49,152").says("by opt-in 101,376");
}

#[test]
fn a_cooperative_grid_fits_the_desktop_card_and_not_the_laptop() {
    let launch = "--block 768 --regs 32 --grid 288 --cooperative";
    assert_eq!(check(&format!("--gpu rtx5090 {launch}")).1["resident_blocks"], 340);
    let (run, result) = check(&format!("--gpu 'RTX 5090 Laptop GPU' {launch}"));
    assert_eq!(codes(&result), ["cooperative_grid_too_large"]);
    run.says("dim3 grid(164);");
}

/// Each SM holds 6 of these blocks, and cards named RTX 3050 have 18 or 20 SMs.
#[test]
fn a_cooperative_launch_is_no_plain_yes_while_its_grid_or_the_card_is_open() {
    let verdict = |rest: &str| {
        warpfit(&format!("check --gpu rtx3050 --block 256 --regs 32 --cooperative {rest} --json")).json()["results"][0]
            ["verdict"]
            .clone()
    };
    assert_eq!(verdict(""), json!({"is": "yes_if", "on": [{"kind": "grid", "most": 108}]}));
    assert_eq!(verdict("--grid 108"), json!({"is": "yes"}));
    assert_eq!(verdict("--grid 120"), json!({"is": "depends", "on": [{"kind": "sm_count"}]}));
    assert_eq!(verdict("--grid 120 --sms 20"), json!({"is": "yes"}));
    assert_eq!(verdict("--grid 121"), json!({"is": "no"}));
}

#[test]
fn a_cooperative_launch_of_large_clusters_has_two_faults() {
    let (run, result) =
        check("--gpu h100 --block 128 --grid 128 --dynamic-smem 229376 --opt-in --cluster 16 --cooperative");
    assert_eq!(
        (codes(&result), &result["resident_blocks"]),
        (vec!["cluster_not_portable", "cooperative_grid_too_large"], &json!(112))
    );
    run.says("cudaFuncAttributeNonPortableClusterSizeAllowed");
}

#[test]
fn ptxas_drops_a_second_bound_that_no_sm_can_meet() {
    let (run, _) = check("--gpu 8.6 --block 512 --regs 64 --launch-bounds 512 --min-blocks 4");
    run.says("2,048 threads exceed the SM's 1,536").says("__launch_bounds__(512, 3)");
}

#[test]
fn each_quarter_of_an_sm_holds_whole_warps() {
    let (run, result) = check("--gpu 8.6 --regs 92 --block 224");
    assert_eq!((&result["blocks_per_sm"], &result["limited_by"]), (&json!(2), &json!(["registers"])));
    run.says("92 registers round up to 96").says("Each quarter");
}

#[test]
fn twenty_one_registers_are_one_too_many_on_fermi() {
    assert_eq!([21, 20].map(|regs| blocks(&format!("--gpu 2.0 --block 768 --regs {regs}"))), [1, 2]);
    check("--gpu 2.0 --block 768 --regs 21").0.says("With 20 registers or fewer, 2 blocks fit");
}

#[test]
fn nsight_compute_divides_the_configuration_that_the_driver_chose() {
    // Recorded on an H200: 16 registers, 256 threads and 12 KiB get 132 KiB.
    let (run, result) = check("--gpu h200 --regs 16 --block 256 --dynamic-smem 12288");
    assert_eq!(result["smem_config"], 135_168);
    run.says("room for 17 blocks").says("so it shows a shared memory limit of 10 blocks");
}

#[test]
fn registers_on_the_first_gpus_go_to_pairs_of_warps() {
    assert_eq!(blocks("--gpu 1.1 --block 96 --regs 10"), 6);
}
