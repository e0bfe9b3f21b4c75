use warpfit::trace::Lever;

use super::*;

fn first_line(trace: &Trace) -> String {
    trace.render(Format::Text).lines().next().unwrap().into()
}

/// Twenty launches, `apart` microseconds from each other, of a kernel that takes 100.
fn launches(name: &str, shape: [u32; 4], apart: u32) -> Trace {
    let one = |n: u32| {
        let start = 10 + n * apart.max(101);
        [call("cudaLaunchKernel", n + 1, n * apart), kernel(name, shape, 7, n + 1, [start, start + 100])]
    };
    read(on_h100((0..20).flat_map(one)))
}

#[test]
fn a_step_that_is_mostly_a_pageable_copy_says_so_first() {
    let trace = read(fixture("copies.pt.trace.json"));
    assert!(first_line(&trace).starts_with("A step takes 6.82 ms. Copies of pageable memory take 70%"));
    assert_eq!((trace.advice[0].lever, trace.advice[0].what_if.clone()), (Lever::Pinned, "pinned".parse().ok()));
    assert!(trace.advice.is_sorted_by_key(|advice| -(advice.gain.low_us + advice.gain.high_us)));
}

#[test]
fn a_faster_kernel_is_advice_only_where_the_gpu_is_the_limit() {
    let levers = |trace: &Trace| trace.advice.iter().map(|advice| advice.lever).collect::<Vec<_>>();
    let (busy, idle) = (launches("k", [33, 256, 32, 0], 10), launches("k", [33, 256, 32, 0], 1000));
    assert_eq!((levers(&busy), levers(&idle)), (vec![Lever::LaunchShape], vec![Lever::Graphs]));
    // On four times the SMs, the kernel, which is the whole step, could lose three quarters of its time.
    assert_near(busy.advice[0].gain.high_us, 75.0, 0.001);
    assert!(first_line(&idle).contains("idle for 90%"));
}

#[test]
fn a_librarys_kernel_gets_its_callers_levers_and_no_edit() {
    let cudnn = "void cudnn::bn_bw_1C11_kernel_new<float, 512>(float)";
    let near_a_step = [100_000, 1024, 33, 0];
    assert!(launches("mine", near_a_step, 10).advice[0].fixes[0].code.as_ref().unwrap().contains("__launch_bounds__"));
    assert!(launches(cudnn, near_a_step, 10).findings.is_empty());
    let fix = &launches(cudnn, [33, 256, 32, 0], 10).advice[0].fixes[0];
    assert!(fix.description.contains("larger batch (4 times the size") && fix.code.is_none(), "{fix:?}");
}

#[test]
fn advice_names_the_operator_and_its_shapes() {
    let trace = read(fixture("events.pt.trace.json"));
    let precision = trace.advice.iter().find(|advice| advice.lever == Lever::Precision).unwrap();
    assert_eq!(precision.operator.as_ref().unwrap().to_string(), "aten::mm(2048x2048, 2048x2048; float)");
}

#[test]
fn the_names_of_library_kernels_show_which_lever_applies() {
    for (name, lever) in [
        ("void cutlass::Kernel<cutlass_80_tensorop_s1688gemm_256x64_16x4_tn_align1>(Params)", Lever::Alignment),
        ("void cudnn::engines_precompiled::nchwToNhwcKernel<float>(float*)", Lever::Layout),
        ("void at::native::vectorized_elementwise_kernel<4, Add>(int)", Lever::Fusion),
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", Lever::Communication),
        ("void (anonymous namespace)::multimem_all_reduce_kernel<float>(float*)", Lever::Communication),
    ] {
        assert_eq!(launches(name, [132 * 8, 256, 32, 0], 10).advice[0].lever, lever, "{name}");
    }
}

#[test]
fn a_slow_first_launch_is_lazy_loading_and_a_slow_later_one_is_not() {
    let with_second = |name| {
        let [mut slow, second] = launch(name, 7, 2, 100, [50_110, 50_210]);
        slow["dur"] = 50_000.into();
        read(on_h100(launch("first", 7, 1, 0, [10, 110]).into_iter().chain([slow, second])))
    };
    let first_use = with_second("second");
    assert_eq!(first_use.advice[0].lever, Lever::LazyLoading);
    assert_near(first_use.advice[0].gain.low_us, 50_000.0, 0.001);
    assert!(with_second("first").advice.iter().all(|advice| advice.lever != Lever::LazyLoading));
}

#[test]
fn communication_that_a_slow_host_masks_is_in_the_first_line_and_comes_after_the_graph() {
    let one = |n: u32| {
        launch(["gemm", "ncclKernel_AllReduce"][n as usize % 2], 7, n + 1, n * 300, [10, 110].map(|us| us + n * 300))
    };
    let trace = read(on_h100((0..21).flat_map(one)));
    assert!(
        first_line(&trace).contains("idle for 67% of that time and runs only communication for 17%"),
        "{}",
        first_line(&trace)
    );
    let [graphs] = trace.advice.as_slice() else { panic!("{:?}", trace.advice) };
    assert!(graphs.fixes[1].description.contains("collectives with computation to save up to 1"), "{graphs:?}");
}

#[test]
fn queues_and_priorities_are_offered_only_for_waits_that_they_end() {
    // Twelve streams, and each kernel fills the GPU: the next waits for room, however many queues there are.
    let one = |n: u32| launch("k", n + 1, n + 1, n, [10, 1010].map(|us| us + n * 1000));
    let idle_until = launch("k", 1, 13, 20_000, [20_010, 21_010]);
    let trace = read(on_h100((0..12).flat_map(one).chain(idle_until)));
    assert!(trace.advice.iter().all(|advice| advice.lever != Lever::Connections), "{:?}", trace.advice);

    // On a GPU, each of these changes won time. The advice offers it, and promises about as much.
    for name in ["12 streams, depth first", "urgent scans beside softmaxes"] {
        let row = timed_changes(name).swap_remove(0);
        let advice = read(row["trace"].to_string()).advice;
        let offered = advice.iter().find(|advice| advice.what_if == row["change"].as_str().unwrap().parse().ok());
        let won_us = figure(&row["before_us"]) - figure(&row["after_us"][0]);
        assert!((0.7 * won_us..1.5 * won_us).contains(&offered.unwrap().gain.high_us), "{won_us}: {offered:?}");
    }
}
