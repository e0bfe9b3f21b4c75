//! `check` and `sweep`: what is not known, what is refused, and kernels from files.

use crate::common::{command, finish, warpfit};
use serde_json::{Value, json};

fn result(flags: &str) -> Value {
    warpfit(&format!("check {flags} --json")).json()["results"][0].take()
}

#[test]
fn a_capability_alone_leaves_the_whole_gpu_unknown() {
    let result = result("--gpu 8.6 --block 256 --regs 32 --grid 100");
    assert_eq!(result["blocks_per_sm"], 6);
    assert!(["resident_blocks", "resident_threads", "waves"].iter().all(|key| result[key].is_null()));
    assert_eq!(self::result("--gpu 8.6 --sms 10 --block 256 --regs 32 --grid 90")["waves"], 1.5);
}

#[test]
fn a_cooperative_grid_on_an_unknown_number_of_sms_is_not_called_safe() {
    let run = warpfit("check --gpu 9.0 --block 256 --grid 500 --cooperative --json");
    assert!(run.refuses("number of SMs").json()["results"][0]["launches"].is_null());
}

#[test]
fn missing_registers_are_a_condition_of_the_verdict() {
    warpfit("check --gpu h100 --block 1024").says("Will launch on H100 80GB HBM3 if a thread has at most 64 registers");
    // 1,000 blocks on 132 SMs are 8 on some, and 8 blocks of 256 threads leave 32 registers.
    assert_eq!(
        result("--gpu h100 --block 256 --grid 1000 --cooperative")["launches_if"],
        "a thread has at most 32 registers"
    );
}

#[test]
fn unknown_sm_groups_give_a_range_that_holds_the_measured_value() {
    for size in 3..=16 {
        let flags = format!("--block 1024 --regs 32 --cluster {size} --non-portable-cluster");
        let (unknown, measured) = (result(&format!("--gpu h800 {flags}")), result(&format!("--gpu h100 {flags}")));
        let range = &unknown["resident_clusters_range"];
        assert!(unknown["resident_clusters"].is_null());
        assert!((range[0].as_u64()..=range[1].as_u64()).contains(&measured["resident_clusters"].as_u64()), "{size}");
    }
}

#[test]
fn every_broken_rule_is_named() {
    let result = result("--gpu t4 --block 2048 --grid 1,70000 --dynamic-smem 100K --cluster 2 --regs 64");
    let codes: Vec<&Value> = result["faults"].as_array().unwrap().iter().map(|fault| &fault["code"]).collect();
    let expected =
        ["block_too_large", "grid_too_large", "smem_too_large", "too_many_registers", "clusters_unsupported"];
    assert_eq!(json!(codes), json!(expected));
}

/// Measured on an H100: with a hint of 0, 32 blocks run on each SM, but a cooperative launch takes only 8.
#[test]
fn a_cooperative_launch_is_held_to_the_api_s_count() {
    let flags = "--gpu h100 --regs 14 --block 32 --carveout 0 --cooperative";
    assert_eq!([1056, 1057].map(|grid| result(&format!("{flags} --grid {grid}"))["launches"].take()), [true, false]);
    warpfit(&format!("check {flags}")).says("32 blocks per SM").says("says 8, not 32");
}

#[test]
fn several_gpus_give_one_table_and_the_worst_exit_code() {
    let run = warpfit("check --gpu h100,t4 --block 256 --regs 32 --dynamic-smem 80K --opt-in");
    assert_eq!(
        (run.code, run.stdout.lines().next()),
        (1, Some("Will not launch on Tesla T4. Will launch on H100 80GB HBM3."))
    );
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    warpfit("check --gpu h100 --block 256 --dynamic-smem lots").refuses("`lots` is not a size");
    warpfit("check --gpu h100 --block 256 --grid 4294967296").refuses("overflows");
    warpfit("check --gpu h100 --block 1,024").refuses("write `1024` or `1x24`");
    warpfit("check --gpu h100 --block 256 --carveout 101").refuses("--carveout");
    warpfit("check --gpu h100 --block 256 --sms 0").refuses("SMs");
    warpfit("check --block 256").refuses("say which GPU");
}

#[test]
fn sweep_answers_the_inverse_questions() {
    // Two blocks share 228 KiB and 65,536 registers, and the driver takes 1 KiB of each block's half.
    let sweep = warpfit("sweep --gpu h100 --block 256 --blocks 2 --opt-in --json").json();
    assert_eq!((&sweep["budgets"][0]["dynamic_smem"], &sweep["budgets"][0]["regs"]), (&json!(115_712), &json!(128)));
    // cudaOccupancyMaxPotentialClusterSize on an H100.
    assert_eq!(sweep["max_cluster"], 8);
    assert_eq!(warpfit("sweep --gpu h100 --non-portable-cluster --json").json()["max_cluster"], 16);
    assert_eq!(warpfit("sweep --gpu h100 --block 1024 --blocks 3").says("the most is 2").code, 1);
}

#[test]
fn sweep_gives_rows_as_csv() {
    let run = warpfit("sweep --gpu 8.6 --regs 92 --block 224 --csv");
    assert!(run.stdout.starts_with("sweep,value,blocks_per_sm,occupancy\n"));
    run.says("block,224,2,").says("regs,80,3,");
}

#[test]
fn a_narrow_terminal_is_not_overrun_and_no_color_is_honoured() {
    for line in
        ["check --gpu 8.6 --regs 92 --block 224", "sweep --gpu t4", "device a100 t4", "check --gpu t4,l4 --block 64"]
    {
        let mut narrow = command(line);
        narrow.env("COLUMNS", "50").env("NO_COLOR", "1");
        let shown = finish(narrow, b"").stdout;
        // Code to paste is never wrapped.
        let too_long = |line: &&str| line.chars().count() > 50 && !line.contains("__launch_bounds__");
        assert_eq!((shown.lines().find(too_long), shown.contains('\x1b')), (None, false));
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    for line in ["device", "device --json", "device --csv", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0), "{line}");
    }
}

#[test]
fn a_failed_run_leaves_the_old_report() {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("report.html");
    warpfit(&format!("device h100 --html '{}'", report.display()));
    let old = std::fs::read_to_string(&report).unwrap();
    warpfit(&format!("check --gpu nothing --block 32 --html '{}'", report.display())).refuses("unknown GPU");
    assert_eq!(std::fs::read_to_string(&report).unwrap(), old);
    warpfit(&format!("check --gpu t4 --block 32 --html '{}'", report.display()));
    assert!(std::fs::read_to_string(&report).unwrap().contains("Will launch"));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn each_gpu_gets_the_code_that_it_would_load() {
    let run = warpfit(
        "check examples/kernels.fatbin --kernel histogram --gpu t4,rtx3090,h100,rtx5090,v100 --block 256 --json",
    );
    let row = |result: &Value| json!([result["arch"], result["launches"], result["blocks_per_sm"]]);
    let rows: Vec<Value> = run.json()["results"].as_array().unwrap().iter().map(row).collect();
    // 40 KiB a block, in 64, 100 and 228 KiB.
    let expected = json!([
        ["sm_75", true, 1],
        ["sm_80", true, 2],
        ["sm_90", true, 5],
        ["compute_90", true, null],
        [null, false, 0]
    ]);
    assert_eq!((run.code, json!(rows)), (1, expected));
}

#[test]
fn ptx_launches_only_where_any_count_of_registers_would() {
    let ptx = "examples/kernels.fatbin --kernel matmul --gpu rtx5090";
    assert_eq!(
        [256, 512].map(|block| result(&format!("{ptx} --block {block}"))["launches"].take()),
        [json!(true), json!(null)]
    );
    assert_eq!(result(&format!("{ptx} --block 512 --regs 168"))["launches"], false);
}

/// A block has 65,536 registers: 512 threads of 128 each, or 1,024 threads of 64 each.
#[test]
fn without_a_block_the_answer_says_which_blocks_launch() {
    assert_eq!(warpfit("check --gpu h100 --regs 128").says("if a block has at most 512 threads:").code, 0);
    for unknown_registers in ["--gpu h100", "examples/kernels.fatbin --kernel matmul --gpu rtx5090"] {
        let run = warpfit(&format!("check {unknown_registers}"));
        assert_eq!(run.says("a block has at most 1,024 threads").says("a thread has at most 64 registers").code, 0);
    }
    assert_eq!(warpfit("check --gpu h100 --dynamic-smem 1M").says("Will not launch").code, 1);
}

#[test]
fn a_pattern_must_match_and_a_sweep_needs_one_kernel() {
    warpfit("check examples/kernels.fatbin --kernel matmull --gpu h100 --block 256").refuses("did you mean `matmul`");
    warpfit("sweep examples/kernels.fatbin --gpu h100").refuses("pick one with --kernel");
    warpfit("sweep examples/kernels.fatbin --kernel matmul --gpu h100")
        .says("cudaOccupancyMaxPotentialBlockSize picks 384");
}

/// Measured on an H100: 100,000 static bytes, built for sm_90a, launch with no opt-in and two blocks fit.
#[test]
fn code_for_an_a_target_may_declare_more_than_48_kib() {
    let log = |arch| {
        format!(
            "ptxas info : Compiling entry function 'k' for '{arch}'\nptxas info : Used 8 registers, 100000 bytes smem"
        )
    };
    crate::common::piped("check - --gpu h100 --block 128", log("sm_90a"))
        .says("Will launch on H100")
        .says("2 blocks per SM");
    crate::common::piped("check - --gpu h100 --block 128", log("sm_90")).says("Will not launch");
}

#[test]
fn the_verdict_on_many_kernels_counts_them_for_each_gpu() {
    let run = warpfit("check examples/kernels.fatbin --gpu h100,v100 --block 512");
    run.says("Will not launch: 2 of 5 kernels on H100 80GB HBM3 and 5 of 5 kernels on Tesla V100");
}

#[test]
fn a_triton_kernel_whose_metadata_is_cut_off_is_not_said_to_launch() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(
        crate::common::root().join("fixtures/binaries/built/cuda13-sm_90a.cubin"),
        folder.path().join("k.cubin"),
    )
    .unwrap();
    std::fs::write(folder.path().join("k.json"), r#"{"hash": "ea", "target": {"backend": "cuda"}"#).unwrap();
    for path in [folder.path(), &folder.path().join("k.cubin")] {
        let run = warpfit(&format!("check '{}' --gpu h100 --block 32", path.display()));
        run.refuses("Triton metadata is damaged").says("Cannot tell");
    }
}
