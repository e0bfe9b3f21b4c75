use warpfit::trace::IdleCause;

use super::*;

fn copy(name: &str, correlation: u32, [start, end]: [u32; 2]) -> Value {
    json!({"ph": "X", "cat": "gpu_memcpy", "name": name, "pid": 0, "ts": start, "dur": end - start,
        "args": {"device": 0, "stream": 9, "correlation": correlation, "bytes": 1 << 20}})
}

#[test]
fn compute_counts_before_communication_and_that_before_copies() {
    let answer = answer(on_h100([
        copy("Memcpy HtoD (Pinned -> Device)", 1, [0, 30]),
        kernel("gemm", [132, 256, 32, 0], 7, 2, [20, 120]),
        kernel("ncclDevKernel_AllReduce", [8, 256, 32, 0], 8, 3, [100, 160]),
        copy("Memcpy DtoH (Device -> Pinned)", 4, [150, 170]),
        kernel("triton_poi_fused_all_reduce_0", [132, 256, 32, 0], 7, 5, [200, 205]),
    ]));
    let expected = json!({"wall_us": 205.0, "compute_us": 105.0, "communication_us": 40.0, "copy_us": 30.0,
        "idle_us": 30.0, "hidden_communication_us": 20.0});
    assert_eq!(answer["time"], expected);
}

#[test]
fn on_real_profiles_the_parts_and_the_causes_add_up() {
    let names = ["copies.pt", "events.pt", "graph.pt", "dependent.pt", "first-use.pt", "transformer.pt", "steps.jax"];
    for bytes in names.map(|name| fixture(&format!("{name}.trace.json"))).into_iter().chain([unpacked(STREAMS)]) {
        let trace = read(bytes);
        let steps = trace.profiles[0].steps.iter().map(|step| step.time);
        for time in steps.chain(trace.time).chain(trace.step) {
            assert_near(time.compute_us + time.communication_us + time.copy_us + time.idle_us, time.wall_us, 1e-9);
        }
        assert_near(trace.idle.iter().map(|idle| idle.us).sum(), trace.step.unwrap().idle_us, 1e-9);
    }
}

#[test]
fn a_step_lasts_until_the_gpu_is_done_with_it() {
    let marks =
        [span("user_annotation", "ProfilerStep#1", [0, 50]), span("user_annotation", "ProfilerStep#2", [50, 100])];
    let empty = span("user_annotation", "ProfilerStep#3", [100, 110]);
    let work = [launch("k", 7, 1, 10, [20, 520]), launch("k", 7, 2, 60, [520, 1020])];
    let trace = read(on_h100(marks.into_iter().chain([empty]).chain(work.into_iter().flatten())));
    let steps: Vec<_> = trace.profiles[0].steps.iter().map(|step| (step.number, step.time.wall_us)).collect();
    assert_eq!(steps, [(Some(1), 520.0), (Some(2), 500.0)]);
}

#[test]
fn each_gap_is_put_down_to_what_the_host_did() {
    let host = [
        span("cpu_op", "aten::item", [10, 112]),
        span("cuda_runtime", "cudaStreamSynchronize", [20, 110]),
        span("cuda_runtime", "cudaMalloc", [310, 710]),
        span("user_annotation", "next batch", [900, 5800]),
    ];
    let work = [[0, 100], [160, 260], [760, 860], [5860, 5960]].into_iter().zip(1..);
    let work = work.flat_map(|(ran, correlation)| launch("k", 7, correlation, ran[0], ran));
    let trace = read_whole(on_h100(host.into_iter().chain(work)));
    let causes: Vec<_> = trace.idle.iter().map(|idle| (idle.cause, idle.us, idle.operator.as_deref())).collect();
    // The wait cost the host a lead of 90 µs, which would have covered the first gap and 30 µs of the second.
    let expected = [
        (IdleCause::HostBusy, 5000.0, Some("next batch")),
        (IdleCause::Allocation, 400.0, None),
        (IdleCause::HostWaited, 90.0, Some("aten::item")),
        (IdleCause::HostLate, 70.0, None),
    ];
    assert_eq!(causes, expected);
}

#[test]
fn a_first_use_shows_its_allocations_and_lazy_loading() {
    let trace = read_whole(fixture("first-use.pt.trace.json"));
    let has = |cause, call| trace.idle.iter().any(|idle| idle.cause == cause && idle.call.as_deref() == Some(call));
    assert!(has(IdleCause::Allocation, "cudaMalloc") && has(IdleCause::LazyLoading, "Lazy Function Loading"));
}

#[test]
fn sms_that_another_stream_uses_are_not_idle() {
    let exchange = || kernel("exchange", [20, 800, 72, 0], 20, 1, [0, 5000]);
    let alone = read(on_h100([exchange()]));
    assert!(alone.findings[0].message.contains("112 of 132 SMs idle"));
    assert_near(alone.fullness.unwrap().sms, 20.0 / 132.0, 1e-9);

    let together = read(on_h100([exchange(), kernel("gemm", [112, 384, 168, 203_776], 7, 2, [0, 5000])]));
    assert!(together.findings.is_empty() && together.advice.is_empty());
    assert_near(together.fullness.unwrap().sms, 1.0, 1e-9);
}

#[test]
fn work_that_was_launched_before_the_profile_began_is_in_no_step() {
    // The host is a step ahead, so the GPU spends the first mark on a kernel whose launch is not recorded.
    let marks =
        [span("user_annotation", "ProfilerStep#1", [0, 1000]), span("user_annotation", "ProfilerStep#2", [1000, 2000])];
    let earlier = kernel("nchwToNhwc", [132 * 8, 256, 32, 0], 7, 1, [5, 1000]);
    let work = [launch("nchwToNhwc", 7, 2, 10, [1000, 2000]), launch("k", 7, 3, 1010, [2000, 3000])];
    let text = on_h100(marks.into_iter().chain([earlier]).chain(work.into_iter().flatten()));
    let trace = trace_with(text, |options| options.what_if = vec!["faster=k:0.5".parse().unwrap()]).unwrap();
    assert_eq!(trace.profiles[0].steps.iter().map(|step| step.time.wall_us).collect::<Vec<_>>(), [1000.0, 1000.0]);
    assert_near(trace.what_if[0].step_us, 1500.0, 0.01);
    assert!(trace.advice[0].message.contains("NHWC take 50%"), "{:?}", trace.advice);
}

#[test]
fn a_gap_outside_any_operator_is_put_down_to_pythons_function_on_that_thread() {
    let mut elsewhere = span("python_function", "threading.py(359): wait", [300, 5000]);
    elsewhere["tid"] = 2.into();
    let host = [
        span("python_function", "train.py(9): main", [0, 5200]),
        span("python_function", "data.py(4): decode", [200, 4000]),
        elsewhere,
    ];
    let work = [launch("k", 7, 1, 0, [10, 110]), launch("k", 7, 2, 5000, [5010, 5110])];
    let trace = read(on_h100(host.into_iter().chain(work.into_iter().flatten())));
    assert_eq!(trace.idle[0].operator.as_deref(), Some("data.py(4): decode"));
    assert!(trace.advice[0].message.contains("in `data.py(4): decode` without"), "{:?}", trace.advice);
}
