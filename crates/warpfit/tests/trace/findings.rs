use super::*;

/// The findings for one launch on an H100: 132 SMs of 64 warps, 32 blocks and 228 KiB.
fn findings(name: &str, shape: [u32; 4]) -> Vec<Value> {
    rows(&answer(on_h100([kernel(name, shape, 7, 1, [0, 100])])), "findings").to_vec()
}

#[track_caller]
fn only_fix(shape: [u32; 4], code: &str) -> Value {
    let found = findings("k", shape);
    assert_eq!(found.iter().map(|finding| &finding["code"]).collect::<Vec<_>>(), [code]);
    assert_eq!((&found[0]["share"], &found[0]["fixes"][0]["launches"]), (&json!(1.0), &json!(true)));
    found[0]["fixes"][0].clone()
}

#[test]
fn a_grid_smaller_than_the_gpu() {
    // Of the blocks that divide the 6,144 threads, those of 64 are the smallest that still have an SM each.
    assert_mentions(&only_fix([24, 256, 32, 0], "small_grid"), "description", "96 blocks of 64 threads");
    // A kernel with shared memory keeps its block, so its author has to divide the work.
    assert_mentions(&only_fix([24, 256, 32, 1024], "small_grid"), "description", "132 blocks would reach every SM");
}

#[test]
fn one_block_past_a_wave() {
    let fix = only_fix([8 * 132 + 1, 256, 32, 1024], "tail_wave");
    assert_mentions(&fix, "description", "at most 1,056 blocks");
    assert_eq!(fix["edits"], json!([]));
}

#[test]
fn one_warp_blocks_run_out_of_slots() {
    assert_eq!(only_fix([32 * 132 * 20, 32, 32, 0], "tiny_blocks")["occupancy"], 1.0);
}

#[test]
fn a_register_or_a_few_bytes_over_a_step() {
    let fix = only_fix([100_000, 1024, 33, 0], "near_step");
    assert_mentions(&fix, "code", "__launch_bounds__(1024, 2) k(");
    assert_eq!(only_fix([100_000, 256, 130, 4096], "near_step")["blocks_per_sm"], 2);
    // Five blocks get 233,472 / 5 bytes each, less the reserve and rounded down to 128: 45,568.
    let fix = only_fix([100_000, 128, 32, 45_600], "near_step");
    assert_mentions(&fix, "description", "by 32 bytes");
    assert_eq!(fix["blocks_per_sm"], 5);
}

#[test]
fn sound_launches_and_deliberate_ones_are_left_alone() {
    for (name, shape) in [
        ("full", [100_000, 256, 32, 0]),
        ("far_from_a_step", [100_000, 1024, 64, 0]),
        ("one_wave_either_way", [132, 1024, 33, 0]),
        ("my_tiles", [1320, 256, 130, 118_000]),
        ("my_persistent_tiles", [96, 384, 168, 213_000]),
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", [16, 640, 96, 0]),
    ] {
        assert_eq!(findings(name, shape), Vec::<Value>::new(), "{name}");
    }
}

#[test]
fn real_gemms_are_no_findings_and_findings_are_ranked_by_time() {
    for bytes in [fixture("transformer.pt.trace.json"), fixture("ncu-raw.csv"), unpacked(STREAMS)] {
        let answer = answer(bytes);
        for finding in rows(&answer, "findings") {
            let name = finding["name"].to_string();
            assert!(!["nvjet", "sdpa", "xmma_gemm"].iter().any(|gemm| name.contains(gemm)), "{finding}");
            assert_eq!(rows(finding, "fixes").len(), 1, "{finding}");
        }
        assert!(
            rows(&answer, "findings")
                .is_sorted_by(|a, b| figure(&a["gain"]["high_us"]) >= figure(&b["gain"]["high_us"]))
        );
        assert!((rows(&answer, "kernels").iter().map(|row| figure(&row["share"])).sum::<f64>() - 1.0).abs() < 1e-9);
    }
}
