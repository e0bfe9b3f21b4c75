//! The launch that `sweep` and `check` recommend.

use crate::common::warpfit;
use serde_json::{Value, json};

const KERNELS: &str = "examples/kernels.fatbin --gpu h100 --kernel";

/// The launch as `[grid, block]`, once `check` has been held to the same.
#[track_caller]
fn recommended(flags: &str) -> Value {
    let best = warpfit(&format!("sweep {flags} --json")).json()["best_launch"].take();
    let mut check = warpfit(&format!("check {flags} --json")).json()["results"][0].take();
    let first = check["suggestions"][0]["edits"].as_array().cloned().unwrap_or_default();
    for edit in first {
        check[edit["set"].as_str().unwrap()] = edit["to"].clone();
    }
    assert_eq!((&best["grid"], &best["block"]), (&check["grid"], &check["block"]));
    json!([best["grid"], best["block"]])
}

#[test]
fn a_small_grid_is_spread_over_the_sms() {
    let flags = "--gpu h100 --regs 29 --block 256 --grid 16";
    assert_eq!(recommended(flags), json!([[128, 1, 1], [32, 1, 1]]));
    warpfit(&format!("sweep {flags}"))
        .says("if the kernel works at any block size: 16 blocks leave 116 of the 132 SMs");
}

/// An H100 has 132 SMs, each with room for 32 blocks or 2,048 threads.
#[test]
fn a_fix_promises_no_more_blocks_per_sm_than_its_grid_has() {
    let small = warpfit("sweep --gpu h100 --regs 32 --block 256 --grid 16");
    assert!(!small.says("128 blocks for 132 SMs, and each SM has room for 32").stdout.contains("blocks per SM"));
    warpfit("sweep --gpu h100 --regs 24 --block 64 --grid 1048576").says("of 256 threads").says("then 8 blocks per SM");
}

#[test]
fn many_tiny_blocks_become_fewer() {
    // On an H100, 262,144 blocks of 32 threads took 161 µs, and the same threads in blocks of 128 took 70 µs.
    let flags = "--gpu h100 --regs 26 --block 32 --grid 262144";
    assert_eq!(recommended(flags), json!([[65_536, 1, 1], [128, 1, 1]]));
    warpfit(&format!("check {flags}")).says("157 µs just to start 262,144 blocks");
}

#[test]
fn a_launch_that_is_as_good_as_any_stays() {
    for block in [128, 256] {
        let flags = format!("--gpu h100 --regs 32 --block {block} --grid 100000");
        assert_eq!(recommended(&flags), json!([[100_000, 1, 1], [block, 1, 1]]));
        warpfit(&format!("sweep {flags}")).says("keep your 100,000 blocks");
    }
}

#[test]
fn no_threads_are_added_to_make_a_faster_block() {
    // 100,003 is prime, so no larger block divides the threads.
    let flags = "--gpu h100 --regs 16 --block 32 --grid 100003";
    assert_eq!(recommended(flags), json!([[100_003, 1, 1], [32, 1, 1]]));
    warpfit(&format!("sweep {flags}")).says("their grid would add threads");
}

#[test]
fn a_tile_keeps_its_block() {
    let flags = "--gpu h100 --regs 40 --static-smem 2K --block 16x16 --grid 4x4";
    assert_eq!(recommended(flags), json!([[4, 4, 1], [16, 16, 1]]));
    assert_eq!(recommended(&format!("{KERNELS} reduce --block 256 --grid 16")), json!([[16, 1, 1], [256, 1, 1]]));
    let without_block = warpfit(&format!("sweep {KERNELS} reduce --json"));
    assert_eq!((without_block.code, &without_block.json()["best_block"]), (0, &Value::Null));
    without_block.says("the kernel uses shared memory");
}

#[test]
fn ptx_takes_the_condition_away() {
    let run = warpfit(&format!("sweep {KERNELS} median --block 256 --grid 16"));
    run.says("use 128 blocks of 32 threads: ").says("PTX proves");
    assert!(!run.stdout.contains("if the kernel"));
}

#[test]
fn a_kernel_that_is_shorter_than_its_launch_keeps_it() {
    assert_eq!(recommended(&format!("{KERNELS} saxpy --block 256 --grid 16")), json!([[16, 1, 1], [256, 1, 1]]));
}

#[test]
fn the_fix_for_a_block_that_is_too_large_keeps_the_threads() {
    let flags = "--gpu rtx4090 --regs 162 --block 512 --grid 1000 --json";
    let edits = warpfit(&format!("check {flags}")).json()["results"][0]["faults"][0]["fixes"][0]["edits"].take();
    let best = warpfit(&format!("sweep {flags}")).json()["best_launch"].take();
    assert_eq!((&edits[0]["to"], &edits[1]["to"]), (&best["block"], &best["grid"]));
    assert_eq!(best["block"][0].as_u64().unwrap() * best["grid"][0].as_u64().unwrap(), 512_000);
}

#[test]
fn several_kernels_each_get_their_own_advice() {
    let run = warpfit("check examples/kernels.fatbin --gpu h100 --block 256 --grid 16");
    run.says("`median_filter` is likely to be faster");
    assert!(!run.stdout.contains("`reduce` is likely"));
}
