//! `warpfit simulate` and `warpfit overlap`, and the workloads in `examples/`.

use std::collections::BTreeMap;

use crate::common::{piped, warpfit};
use serde_json::{Value, json};

fn example(name: &str, flags: &str) -> Value {
    let run = warpfit(&format!("simulate examples/workloads/{name}.toml --json {flags}"));
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.json()
}

fn us(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((us(value) - expected).abs() <= 0.01 * expected + 1.0, "{value} is not about {expected}");
}

#[test]
fn a_gtx_1060_runs_32_kernels() {
    let answer = example("32-kernels", "");
    assert_eq!(answer["peak_kernels"], 32);
    assert_eq!(answer["kernels"][32]["waits"][0]["reason"], "grid_limit");
    warpfit("simulate examples/workloads/32-kernels.toml")
        .says("At most 32 of the 40 kernels")
        .says("assumed to hold for");
}

#[test]
fn full_kernels_overlap_two_at_a_time_and_share_the_same_threads() {
    let answer = example("full-kernels", "--blocks");
    assert_eq!(answer["peak_kernels"], 2);
    // 600 blocks in waves of 45, which is the GTX 480's 23,040 threads.
    assert_near(&answer["makespan_us"], 14_000.0);
}

#[test]
fn small_blocks_run_out_of_block_slots() {
    for (gpu, sms, threads_per_sm, slots) in [
        ("9400gt", 2, 768, 8),
        ("gt240", 12, 1024, 8),
        ("gtx480", 15, 1536, 8),
        ("k2000", 2, 2048, 16),
        ("h100", 132, 2048, 32),
    ] {
        let answer = example("shrinking-blocks", &format!("--gpu {gpu}"));
        for (kernel, block) in answer["kernels"].as_array().unwrap().iter().zip([512u32, 256, 128, 64, 32]) {
            let waves = (2_027_520 / block).div_ceil(sms * slots.min(threads_per_sm / block));
            assert_near(&json!(us(&kernel["end_us"]) - us(&kernel["start_us"])), 100.0 * f64::from(waves));
        }
    }
}

#[test]
fn eight_queues_let_about_eight_streams_overlap() {
    let answer = example("eight-queues", "");
    let running_at_first =
        answer["kernels"].as_array().unwrap().iter().filter(|kernel| us(&kernel["start_us"]) < 400.0);
    assert_eq!(running_at_first.count(), 8);
    assert_eq!(answer["kernels"][24]["waits"][0]["reason"], "queue");
    assert_near(&answer["makespan_us"], 3515.0);
    assert_eq!(example("eight-queues", "--connections 32")["peak_kernels"], 24);
    warpfit("simulate examples/workloads/eight-queues.toml")
        .says("CUDA_DEVICE_MAX_CONNECTIONS=32")
        .says("the streams must share 8 hardware queues")
        .says("breadth first");
}

#[test]
fn two_large_grids_overlap_only_in_the_tail() {
    let answer = example("two-large-grids", "");
    let (first, second) = (&answer["kernels"][0], &answer["kernels"][1]);
    assert!((0.0..=21.0).contains(&(us(&first["end_us"]) - us(&second["start_us"]))));
    assert_eq!(
        (&second["waits"][0]["reason"], &second["waits"][0]["kernel"]),
        (&json!("kernel_ahead"), &json!("first"))
    );
}

#[test]
fn a_priority_evicts_nothing() {
    let urgent = &example("late-priority", "")["kernels"][1];
    assert_near(&urgent["start_us"], 2000.0);
    warpfit("simulate examples/workloads/late-priority.toml")
        .says("`urgent` is delayed by 1.80 ms")
        .says("does not stop blocks that are already running");
    assert_eq!((&urgent["waits"][0]["resource"], &urgent["waits"][0]["kernel"]), (&json!("warps"), &json!("bulk")));
}

#[test]
fn kernels_take_their_resources_from_a_binary() {
    // 164 KiB hold four blocks with 40 KiB each, and the T4's 64 KiB one.
    assert_eq!(example("from-binary", "")["kernels"][0]["blocks_per_sm"], 4);
    assert_eq!(example("from-binary", "--gpu t4")["kernels"][0]["blocks_per_sm"], 1);
    warpfit("simulate examples/workloads/from-binary.toml --gpu gtx1060").refuses("line 6: it is built for sm_75");
    let kernel = "file=examples/kernels.fatbin,block=256";
    warpfit(&format!("overlap --gpu a100 {kernel},kernel=histogram {kernel},kernel=saxpy")).says("Yes: all blocks");
    warpfit(&format!("overlap --gpu a100 {kernel} {kernel}")).refuses("set `kernel` to one");
}

#[test]
fn the_first_version_of_the_format_opens() {
    let answer = warpfit("simulate formats/v1/workload.toml --json").json();
    let names: Vec<&Value> = answer["kernels"].as_array().unwrap().iter().map(|kernel| &kernel["name"]).collect();
    assert_eq!(json!(names), json!(["load", "gemm", "step[0]", "step[1]", "step[2]", "step[3]", "solve"]));
    assert_near(&answer["makespan_us"], 805.0);
    assert_near(&warpfit("simulate formats/v1/workload.json --json").json()["makespan_us"], 153.0);
}

#[test]
fn the_second_version_of_the_format_opens() {
    let answer = warpfit("simulate formats/v2/workload.toml --json").json();
    let entries = answer["kernels"].as_array().unwrap();
    let names: Vec<&Value> = entries.iter().map(|entry| &entry["name"]).collect();
    assert_eq!(json!(names), json!(["upload", "produce", "consume", "wait", "left", "right", "parent", "child"]));
    // The dependent launch starts at the trigger, and goes on past its prologue only when the producer has ended.
    let since_producer = |key: &str| entries[2][key].as_f64().unwrap() - entries[1]["start_us"].as_f64().unwrap();
    assert_eq!([since_producer("start_us"), since_producer("end_us")].map(|us| (us / 10.0).round()), [5.0, 28.0]);
    assert_eq!(answer["partitions"].as_array().unwrap().len(), 2);
}

#[test]
fn a_mistake_is_pointed_at() {
    let good = "gpu = 'h100'\n[[kernels]]\nname = 'load'\ngrid = 1\nblock = 512\nblock_us = 5\n";
    for (addition, message) in [
        ("strem = 1", "line 7: unknown key `strem`"),
        ("regs = 162", "line 7: `load` cannot launch on H100"),
        ("dynamic_smem = '64K'", "help: add `opt_in = true`"),
        ("spread = 20", "line 7: `spread` of `load` is a share"),
        ("at_us = -1", "line 7: `at_us`"),
        ("repeat = 4000000000", "line 7: a workload has at most 1,000,000 launches"),
        ("file = 'missing.cubin'", "line 7: missing.cubin"),
        ("[[kernels]]\nblock = 32\nblock_us = 1", "line 7: `grid` of `k2` is missing"),
        ("[[kernels]]\ngrid = 1\nblock = 32\nblock_us = 1\nafter = ['lode']", "line 11: `after` names `lode`"),
        ("[[kernels]]\ngrid = [2147483647, 65535, 65535]\nblock = 32\nblock_us = 1e9", "more than a century"),
    ] {
        piped("simulate -", format!("{good}{addition}")).refuses(message);
    }
    piped("simulate -", format!("version = 4\n{good}")).refuses("version 4");
    piped("simulate - --gpu 9.0", good).refuses("--sms");
    piped("simulate - --gpu h100", "kernels = []").refuses("no kernels");
}

#[test]
fn a_perfetto_trace_has_every_block_on_tracks_that_do_not_overlap() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("schedule-trace.json");
    warpfit(&format!("simulate examples/workloads/from-binary.toml --perfetto '{}'", path.display()));
    let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let slices: Vec<&Value> =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    assert_eq!(slices.iter().filter(|slice| slice["args"]["block"].is_u64()).count(), 108 + 4096 + 108);
    assert!(slices.iter().any(|slice| slice["name"] == "saxpy: warps"));
    let mut ends = BTreeMap::new();
    for slice in slices {
        let previous = ends.insert(slice["tid"].as_u64(), us(&slice["ts"]) + us(&slice["dur"]));
        assert!(previous.unwrap_or(0.0) <= us(&slice["ts"]) + 1e-6, "{slice}");
    }
}

#[test]
fn overlap_answers_with_its_exit_code() {
    let tiled = "block=128,regs=64,dynamic_smem=48K";
    let apart = warpfit(&format!("overlap --gpu h100 block=128,regs=32 {tiled} --json"));
    assert_eq!((apart.code, &apart.json()["kernels"][1]["reason"]), (1, &json!("smem_config")));
    assert_eq!(
        warpfit(&format!("overlap --gpu h100 block=128,regs=32,carveout=100 {tiled}")).says("Yes: all blocks").code,
        0
    );
    warpfit("overlap --gpu h100 block=1024 block=1024,grid=500").says("with only 132 of the 500 blocks of `k2`");
    assert_eq!(warpfit("overlap --gpu gt240 block=32 block=32").says("one kernel at a time").code, 1);
    warpfit("overlap --gpu h100 block=128 blok=128").refuses("kernel 2: unknown key `blok`");
    warpfit("overlap --gpu h100 block=128 block=2048").refuses("`k2` cannot launch");
}

#[test]
fn the_first_line_gives_a_kernels_whole_wait() {
    // 45 blocks run at once, so the 500 before the last kernel's take 11 waves of 1 ms to start.
    warpfit("simulate examples/workloads/full-kernels.toml")
        .says("`full[5]` is delayed by 11.00 ms, because each of the 5 kernels launched before it fills the GPU.");
}

/// `a` has no shared memory of its own, so it sets each SM to less than the 48 KiB that one block of `b` takes.
#[test]
fn overlap_answers_in_one_sentence_and_names_both_kernels() {
    let run = warpfit("overlap --gpu h100 name=a,block=128,regs=32 name=b,block=128,regs=64,dynamic_smem=48K");
    let first_line = run.says("because `b` asks for SMs").says("but `a` is running").stdout.lines().next().unwrap();
    assert!(first_line.starts_with("No: `b` cannot start") && first_line.contains("until blocks of `a` end"));
    assert_eq!(first_line.matches('.').count(), 1, "{first_line}");
}

#[test]
fn the_first_line_of_overlap_says_which_grids_it_took() {
    let first_line =
        |kernels: &str| warpfit(&format!("overlap --gpu gtx480 {kernels}")).stdout.lines().next().unwrap().to_owned();
    assert!(first_line(&"block=256 ".repeat(6)).contains("a grid of 15 blocks (one per SM) for each kernel"));
    assert!(first_line("block=256,grid=1 name=b,block=256").contains("15 blocks (one per SM) for `b`."));
    assert!(!first_line("block=256,grid=1 block=256,grid=1").contains("grid"));
}

#[test]
fn setting_the_keys_of_a_fixs_edits_by_hand_gives_what_it_promised() {
    let simulate = |workload: &Value| piped("simulate - --gpu h100 --json", workload.to_string()).json();
    let kernel = |stream, grid, block| json!({"stream": stream, "grid": grid, "block": block, "block_us": 1000});
    for (kind, kernels) in
        [("grid", json!([kernel(1, 297, 1024)])), ("block", json!([kernel(1, 264, 768), kernel(2, 66, 1024)]))]
    {
        let mut workload = json!({"kernels": kernels});
        let answer = simulate(&workload);
        let fix = answer["fixes"].as_array().unwrap().iter().find(|fix| fix["kind"] == kind).unwrap();
        for edit in fix["edits"].as_array().unwrap() {
            let (entry, key) = (edit["entry"].as_u64().unwrap() as usize, edit["set"].as_str().unwrap());
            workload["kernels"][entry][key] = edit["to"].clone();
        }
        assert_eq!(simulate(&workload)["makespan_us"], fix["makespan_us"], "{fix}");
    }
}

#[test]
fn processes_take_turns_unless_mps_runs_them_side_by_side() {
    let answer = example("two-processes", "");
    assert!(answer["makespan_us"].as_f64().unwrap() > 10_000.0, "two kernels of 5 ms each");
    assert_eq!(answer["fixes"][0]["kind"], "mps");
    assert_near(&warpfit("simulate formats/v3/workload.toml --json").json()["makespan_us"], 5000.0);
}

#[test]
fn a_gpu_with_one_copy_engine_copies_in_one_direction_at_a_time() {
    let copy = |stream, direction| json!({"stream": stream, "copy": direction, "bytes": "64M", "us": 5000});
    let device = json!({"cc": "8.9", "sms": 24, "copy_engines": 1});
    let workload = json!({"device": device, "kernels": [copy(1, "h2d"), copy(2, "d2h")]});
    assert_near(&piped("simulate - --json", workload.to_string()).json()["makespan_us"], 10_000.0);
}

/// On an H200, 24,576 bytes to the GPU passed a copy of 128 MiB five times of five, and one more byte never did.
#[test]
fn only_small_copies_to_the_gpu_pass_a_busy_engine() {
    for (direction, bytes, passes) in [("h2d", 24_576, true), ("h2d", 24_577, false), ("d2h", 64, false)] {
        let large = json!({"stream": 1, "copy": direction, "bytes": "128M"});
        let small = json!({"stream": 2, "copy": direction, "bytes": bytes, "at_us": 200});
        let answer = piped("simulate - --json", json!({"gpu": "h200", "kernels": [large, small]}).to_string()).json();
        let end = |entry: usize| answer["kernels"][entry]["end_us"].as_f64().unwrap();
        assert_eq!(end(1) < end(0), passes, "{direction} {bytes}");
    }
}

/// Each kernel has 66 blocks of 5 ms, and an SM holds one. So 6 SMs need 11 waves for each, and the kernels take turns.
#[test]
fn processes_take_turns_while_their_blocks_wait_for_room() {
    let makespan = us(&example("two-processes", "--sms 6")["makespan_us"]);
    assert!((110_000.0..130_000.0).contains(&makespan), "{makespan}");
}

#[test]
fn a_kernel_with_a_blank_name_is_called_by_its_place() {
    let workload = json!({"gpu": "h100", "kernels": [{"name": "", "grid": 1, "block": 32, "block_us": 10}]});
    assert_eq!(piped("simulate - --json", workload.to_string()).json()["kernels"][0]["name"], "k1");
}
