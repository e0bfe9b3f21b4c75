use super::*;

/// Ten small blocks, which leave the GPU all but empty.
const LIGHT: [u32; 4] = [10, 128, 32, 0];

/// A light kernel, and one in another stream that starts only when the first has ended.
fn one_after_the_other(second_call: &str, between: impl IntoIterator<Item = Value>) -> String {
    let first = [call("cudaLaunchKernel", 1, 0), kernel("first", LIGHT, 7, 1, [5, 1005])];
    let second = [call(second_call, 4, 100), kernel("second", LIGHT, 8, 4, [1006, 1100])];
    on_h100(first.into_iter().chain(between).chain(second))
}

fn only_delay(trace: String) -> Value {
    let answer = answer(trace);
    assert_eq!(rows(&answer, "waits").len(), 1, "{}", answer["waits"]);
    answer["waits"][0].clone()
}

#[test]
fn a_wait_with_room_to_spare_is_not_explained() {
    let delay = only_delay(one_after_the_other("cudaLaunchKernel", []));
    assert_eq!(
        (&delay["reason"], &delay["us"], &delay["kernel"]),
        (&json!("not_explained"), &json!(906.0), &Value::Null)
    );
}

#[test]
fn what_the_profile_leaves_out_is_named_and_not_guessed() {
    for (trace, gap) in [
        (one_after_the_other("cudaLaunchKernel", [call("cudaStreamWaitEvent", 3, 50)]), "cudaStreamWaitEvent"),
        (one_after_the_other("cudaGraphLaunch", []), "CUDA graph"),
    ] {
        let delay = only_delay(trace);
        assert_eq!(delay["reason"], "not_explained");
        assert_mentions(&delay, "message", gap);
    }
}

#[test]
fn a_recorded_event_is_explained_and_exported() {
    let sync = json!({"ph": "X", "cat": "cuda_sync", "name": "Stream Wait Event", "ts": 50, "dur": 1, "args": {
        "stream": 8, "correlation": 3, "wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 2,
    }});
    let text = one_after_the_other("cudaLaunchKernel", [call("cudaStreamWaitEvent", 3, 50), sync]);
    let delay = only_delay(text.clone());
    assert_eq!((&delay["reason"], &delay["us"], &delay["kernel"]), (&json!("event"), &json!(905.0), &json!("first")));
    let trace = trace_with(text, |options| options.workload = true).unwrap();
    assert!(trace.workload().unwrap().contains(r#"after = ["first#1"]"#));
}

#[test]
fn waiting_for_a_copy_in_its_own_stream_is_no_delay() {
    let copy = json!({"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy", "ts": 60, "dur": 945, "args": {"stream": 8, "device": 0}});
    let answer = answer(one_after_the_other("cudaLaunchKernel", [copy]));
    assert_eq!((&answer["waits"], &answer["launches"][1]["waits"][0]["reason"]), (&json!([]), &json!("stream")));
}

#[test]
fn the_ninth_stream_of_a_depth_first_launch_waits_for_a_queue() {
    // As an H200 runs it: eight streams of two kernels at a time.
    let launch = |id: u32| {
        let (stream, start) = (id / 2, 1000 * (id % 2 + id / 16) + 2 * (id / 2 % 8) + 2);
        [call("cudaLaunchKernel", id + 1, id), kernel("k", [1, 32, 16, 0], stream, id + 1, [start, start + 999])]
    };
    let delay = only_delay(on_h100((0..24).flat_map(launch)));
    assert_eq!((&delay["reason"], &delay["launch_count"]), (&json!("queue"), &json!(4)));
    assert_mentions(&delay, "fixes", "CUDA_DEVICE_MAX_CONNECTIONS=32");
    assert_eq!(delay["fixes"][0]["edits"], json!([{"set": "what_if", "to": "connections=32"}]));
}

#[test]
fn a_softmax_waits_for_the_last_wave_of_a_gemm() {
    let answer = answer(packed(STREAMS));
    // The program made one of its three streams urgent; PyTorch numbered it 14.
    assert_mentions(&answer, "assumptions", "Stream 14 is assumed to have a high priority");
    let softmaxes =
        rows(&answer, "launches").iter().filter(|launch| launch["name"].to_string().contains("SoftMaxForward"));
    for softmax in softmaxes {
        let wait = main_wait(softmax).unwrap();
        assert_eq!((&wait["reason"], &wait["blocked_head"]), (&json!("kernel_ahead"), &json!(false)));
        assert_mentions(wait, "kernel", "tilesize256x128x8");
    }
}

#[test]
fn a_wait_behind_a_librarys_kernel_gets_only_fixes_that_its_caller_can_make() {
    let answer = answer(packed(STREAMS));
    let fixes = |reason: &str| &rows(&answer, "waits").iter().find(|delay| delay["reason"] == reason).unwrap()["fixes"];
    assert_eq!(fixes("resource"), &json!([]));
    assert_eq!(fixes("kernel_ahead")[0]["code"], "stream = torch.cuda.Stream(priority=-1)");
}

#[test]
fn a_wait_too_short_to_matter_is_left_to_the_json() {
    let later = launch("later", 7, 9, 200_000, [200_010, 200_110]);
    let summary = |text: String| trace_with(text, |options| options.launches = false).unwrap().render(Format::Text);
    let is_shown = |text: String| summary(text).contains("Why kernels waited");
    assert!(is_shown(one_after_the_other("cudaLaunchKernel", [])));
    assert!(!is_shown(one_after_the_other("cudaLaunchKernel", later.clone())));
    assert_eq!(only_delay(one_after_the_other("cudaLaunchKernel", later))["us"], 906.0);
}
