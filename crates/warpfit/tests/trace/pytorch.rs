use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use warpfit::{Device, Outcome};

use super::*;

fn recorded_kernels(bytes: &[u8]) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(bytes).unwrap();
    let mut kernels: Vec<Value> =
        rows(&trace, "traceEvents").iter().filter(|one| one["cat"] == "kernel").cloned().collect();
    kernels.sort_by(|a, b| figure(&a["ts"]).total_cmp(&figure(&b["ts"])));
    kernels
}

#[test]
fn every_launch_is_read_and_none_gets_zero_blocks() {
    for bytes in [unpacked(STREAMS), fixture("transformer.pt.trace.json"), fixture("compiled.pt.trace.json")] {
        let (ours, theirs) = (answer(&bytes), recorded_kernels(&bytes));
        assert_eq!(rows(&ours, "launches").len(), theirs.len());
        for (launch, event) in rows(&ours, "launches").iter().zip(&theirs) {
            let args = &event["args"];
            assert_eq!((&launch["name"], &launch["stream"]), (&event["name"], &args["stream"]));
            assert_eq!((&launch["grid"], &launch["block"]), (&args["grid"], &args["block"]));
            assert_eq!((&launch["regs"], &launch["smem"]), (&args["registers per thread"], &args["shared memory"]));
            assert!((figure(&launch["start_us"]) - figure(&event["ts"])).abs() < 0.002);
            assert!((figure(&launch["duration_us"]) - figure(&event["dur"])).abs() < 0.001);
            assert!(figure(&launch["blocks_per_sm"]) >= 1.0, "{launch}");
            // Where a grid fills the GPU, and the block needs no opt-in, PyTorch's estimate is the theoretical figure.
            if figure(&launch["waves"]) >= 1.0 && figure(&args["shared memory"]) <= 49152.0 {
                let estimate = figure(&args["est. achieved occupancy %"]);
                assert!((figure(&launch["occupancy"]) * 100.0 - estimate).abs() <= 0.5, "{launch}");
            }
        }
    }
}

#[test]
fn the_time_that_pytorch_shows_as_empty_is_named() {
    assert_mentions(&answer(packed(STREAMS)), "notes", "take 44% of the kernel time");
    assert_mentions(&answer(fixture("transformer.pt.trace.json")), "notes", "take 37% of the kernel time");
}

#[test]
fn encodings_and_layouts_give_the_same_answer() {
    let text = fixture_text("compiled.pt.trace.json");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sorted_and_tight = serde_json::from_str::<Value>(&text).unwrap().to_string();
    let gzip = packed("fixtures/profiles/compiled.pt.trace.json.gz");
    for bytes in [format!("\u{feff}{}", text.replace('\n', "\r\n")).into(), utf16, sorted_and_tight.into(), gzip] {
        assert_eq!(answer(bytes), answer(&text));
    }
}

const EARLY: &str = r#"[
  {"ph": "X", "cat": "Runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": "9", "ts": 1621401187224000, "dur": 5,
   "args": {"correlation": 4, "external id": 2}},
  {"ph": "X", "cat": "Kernel", "name": "volta_sgemm", "pid": 1, "tid": "stream 7", "ts": 1621401187224011, "dur": 30,
   "args": {"correlation": 4, "registers per thread": 122, "shared memory": 12544, "grid": [4, 80, 1], "block": [128, 1, 1]}}
]"#;

#[test]
fn an_early_trace_needs_its_gpu_named() {
    assert!(refusal(EARLY).contains("--gpu"));
    let answer = as_json(&trace_with(EARLY, |options| options.gpu = Device::find("v100").ok()).unwrap());
    let launch = &answer["launches"][0];
    // 122 registers round to 128, so 16 warps fit: 4 blocks on each of 80 SMs.
    assert_eq!((&launch["blocks_per_sm"], &launch["waves"], &launch["stream"]), (&json!(4), &json!(1.0), &json!(7)));
    assert_eq!((figure(&launch["start_us"]), &answer["profiles"][0]["device"]), (1621401187224011.0, &json!(1)));
    assert!(answer["other_gpu"].is_null());
    assert_mentions(&answer, "assumptions", "does not say which GPU");
}

#[test]
fn a_cut_off_trace_gives_what_it_holds() {
    let whole = unpacked(STREAMS);
    let text = std::str::from_utf8(&whole).unwrap();
    let eleventh = text.match_indices(r#""cat": "kernel""#).nth(10).unwrap().0;
    let trace = trace_with(&whole[..eleventh + 40], |_| {}).unwrap();
    assert_eq!((trace.outcome(), &as_json(&trace)["launch_count"]), (Outcome::Incomplete, &json!(10)));
    assert!(
        trace.warnings(warpfit::FrontEnd::Command)[0]
            .contains(&format!("at line {}", text[..eleventh].lines().count() - 1))
    );

    let gzip = packed(STREAMS);
    let trace = trace_with(&gzip[..gzip.len() * 2 / 3], |_| {}).unwrap();
    assert_eq!(trace.outcome(), Outcome::Incomplete);
    assert!((100.0..608.0).contains(&figure(&as_json(&trace)["launch_count"])));
}

#[test]
fn a_damaged_event_is_counted_and_the_rest_is_read() {
    let text = fixture_text("compiled.pt.trace.json").replacen(r#""grid": [1024"#, r#""grid": [many"#, 1);
    let answer = answer(text);
    assert_eq!(answer["launch_count"], 2);
    assert_mentions(&answer, "unread", "1 event could not be read");
}

#[test]
fn what_is_not_recorded_is_null() {
    let bare = json!({"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "ts": 1, "dur": 2});
    let answer = answer(on_h100([bare]));
    for key in ["regs", "grid", "blocks_per_sm", "occupancy", "waves", "stream", "waits"] {
        assert!(answer["launches"][0][key].is_null(), "{key}");
    }
    assert_mentions(&answer, "assumptions", "not recorded for 1 launch");
}

#[test]
fn a_launch_that_cannot_have_run_is_reported_and_not_given_zero() {
    let answer = answer(on_h100([kernel("k", [1, 1024, 255, 0], 7, 1, [0, 1])]));
    assert!(answer["launches"][0]["blocks_per_sm"].is_null());
    assert_mentions(&answer, "unread", "are impossible on H100");
}

#[test]
fn other_input_is_told_apart() {
    assert!(refusal(on_h100([call("cudaMalloc", 1, 0)])).contains("ProfilerActivity.CUDA"));
    let amd =
        on_h100([kernel("k", [1, 64, 32, 0], 7, 1, [0, 1])]).replace("NVIDIA H100 80GB HBM3", "AMD Instinct MI300X");
    assert!(refusal(amd).contains("only NVIDIA"));
    assert!(refusal(b"NVIDIA Tegra Profiler Report 2025\0").contains("nsys export --type sqlite"));
    for other in [&b""[..], b"{\"kernels\": []}", b"[]", b"ptxas info : Used 32 registers", b"\x7fELF\0"] {
        assert!(Trace::parse("other", other, &Options::default()).unwrap().is_none());
    }
}

#[test]
fn deep_nesting_costs_no_stack() {
    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    let text = on_h100([kernel("k", [1, 32, 32, 0], 7, 1, [0, 1])]).replace(r#""pid":0"#, &format!(r#""deep":{deep}"#));
    assert_eq!(answer(text)["launch_count"], 1);
}

#[test]
fn another_gpu_refuses_the_blocks_with_too_much_shared_memory() {
    let bytes = fixture("transformer.pt.trace.json");
    let trace = trace_with(&bytes, |options| options.gpu = Device::find("rtx4090").ok()).unwrap();
    let answer = as_json(&trace);
    // 101,376 bytes is the most that a block gets on 8.9.
    let too_large =
        recorded_kernels(&bytes).iter().filter(|one| figure(&one["args"]["shared memory"]) > 101_376.0).count();
    assert_eq!((trace.outcome(), &answer["other_gpu"]["failing_launches"]), (Outcome::Finding, &json!(too_large)));
    // 55 registers and 256 threads: 4 blocks on either SM, but of 48 warps instead of 64, and on 128 SMs.
    let dropout = rows(&answer, "kernels").iter().find(|row| row["regs"] == 55).unwrap();
    assert_eq!((figure(&dropout["occupancy"]), figure(&dropout["waves"])), (0.5, 2.0));
    assert_eq!(
        (figure(&dropout["on_gpu"]["occupancy"]), figure(&dropout["on_gpu"]["waves"])),
        (32.0 / 48.0, 1056.0 / 512.0)
    );
}

#[test]
fn a_kernel_named_for_hopper_is_not_promised_elsewhere() {
    let text = on_h100(["sm90_xmma_gemm", "sm80_xmma_gemm"].map(|name| kernel(name, [132, 128, 64, 0], 7, 1, [0, 1])));
    for (gpu, expected) in [("a100", json!([null, true])), ("b200", json!([null, true])), ("h200", json!([true, true]))]
    {
        let answer = as_json(&trace_with(&text, |options| options.gpu = Device::find(gpu).ok()).unwrap());
        let launches: Vec<&Value> = rows(&answer, "launches").iter().map(|row| &row["on_gpu"]["launches"]).collect();
        assert_eq!(json!(launches), expected, "{gpu}");
    }
}

fn extreme() -> impl Strategy<Value = u32> {
    prop_oneof![0..4_u32, 0..300_u32, Just(1024), Just(65_536), Just(u32::MAX)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_figures_give_an_answer_whose_waits_fit_between_call_and_start(
        launches in prop::collection::vec(([extreme(), extreme(), extreme(), extreme()], 0..3_u32, [0..400_u32, 0..400, 0..400]), 1..8),
    ) {
        let events = (1..).zip(&launches).flat_map(|(id, &(shape, stream, [at, wait, took]))| {
            [call("cudaLaunchKernel", id, at), kernel(&id.to_string(), shape, stream, id, [at + wait, at + wait + took])]
        });
        let trace = trace_with(on_h100(events), |options| options.gpu = Device::find("t4").ok()).unwrap();
        prop_assert!(!trace.render(Format::Html).contains("NaN"));
        for launch in rows(&as_json(&trace), "launches") {
            let (.., [_, wait, _]) = launches[launch["name"].as_str().unwrap().parse::<usize>().unwrap() - 1];
            prop_assert!(rows(launch, "waits").iter().map(|wait| figure(&wait["us"])).sum::<f64>() <= f64::from(wait));
        }
    }
}

#[test]
fn a_trace_of_hip_is_refused_whichever_gpu_is_named() {
    let launch = |call_name, kernel_name| {
        json!({"traceEvents": [call(call_name, 1, 0), kernel(kernel_name, [1, 64, 32, 0], 0, 1, [5, 9])]}).to_string()
    };
    for trace in [launch("hipLaunchKernel", "add"), launch("launch", "Cijk_Ailk_Bljk_SB_MT64x64x16")] {
        let refused = trace_with(trace, |options| options.gpu = warpfit::Device::find("h100").ok()).unwrap_err();
        assert!(refused.to_string().contains("not a CUDA profile"), "{refused}");
    }
}

#[test]
fn a_trace_of_jax_has_launches_and_gives_its_gpu_away() {
    let answer = answer(fixture("eager.jax.trace.json"));
    assert_eq!((&answer["launch_count"], &answer["profiles"][0]["sms"]), (&json!(12), &json!(132)));
    // XLA's own `theoretical_occupancy_pct` for it is 18.75.
    assert_eq!(answer["launches"][0]["occupancy"], 0.1875);
}
