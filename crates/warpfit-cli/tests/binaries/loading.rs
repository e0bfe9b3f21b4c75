//! What loads where. The expected verdicts follow from the compatibility rules in NVIDIA's programming guide.

use serde_json::json;

use super::{BUILT, built, columns, inspect, member, zip};
use crate::common::{piped, warpfit};

#[track_caller]
fn assert_loads(targets: &str, gpus: &str, expected: &[&str]) {
    let run = warpfit(&format!("loads --json --targets '{targets}' --gpu {gpus}"));
    assert_eq!(columns(&run.json()["results"], &["loads"]), expected, "{targets} on {gpus}");
    assert_eq!(run.code, i32::from(expected.contains(&"no")));
}

#[test]
fn a_wheel_up_to_sm_90_without_ptx_is_told_the_target_for_an_rtx_5090() {
    let run = warpfit("loads --targets 'sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90' --gpu rtx5090");
    run.says("Will not load on RTX 5090.").says("no kernel image is available").says("arch=compute_120,code=sm_120");
    assert_eq!(run.code, 1);

    let run = warpfit(&format!("inspect {BUILT}/cuda11.fatbin --gpu rtx5090"));
    assert_eq!(run.says("Will not load on RTX 5090.").says("add sm_120").code, 1);
    assert_eq!(inspect("cuda11.fatbin --gpu rtx5090")["kernels"], json!([]));
}

#[test]
fn a_list_that_replaces_the_builds_targets_keeps_those_that_it_has() {
    let run = warpfit("loads --targets 'sm_80 sm_90a compute_80' --gpu t4,h100");
    run.says(r#"-DCMAKE_CUDA_ARCHITECTURES="75-real;80-real;80-virtual;90a-real""#);
    run.says(r#"TORCH_CUDA_ARCH_LIST="7.5;8.0+PTX;9.0a""#);

    let answer = warpfit("loads --json --targets 'sm_80 sm_90a compute_80' --gpu t4,h100").json();
    assert_eq!(answer["to_add"]["targets"], json!(["sm_75"]));
    assert_eq!(answer["to_add"]["cmake"], "75-real;80-real;80-virtual;90a-real");
    assert_eq!(answer["to_add"]["torch"], "7.5;8.0+PTX;9.0a");
}

#[test]
fn a_b300_loads_sm_100f_but_not_sm_100a() {
    assert_loads("sm_100a", "b200,b300", &["native", "no"]);
    assert_loads("sm_100f", "b200,b300,10.7,10.1,11.0", &["native", "native", "native", "no", "no"]);
    assert_eq!(inspect("cuda12-sm_100a.cubin --gpu b300")["loads"], "no");
    assert_eq!(inspect("cuda13-sm_100f.cubin --gpu b300")["loads"], "native");
}

#[test]
fn newer_is_no_superset() {
    assert_loads("sm_90a sm_100", "12.0", &["no"]);
    assert_loads("sm_86", "8.0,8.6,8.9,9.0", &["no", "native", "native", "no"]);
    assert_eq!(inspect("cuda13-sm_90a.cubin --gpu 12.0")["loads"], "no");
}

#[test]
fn only_plain_ptx_reaches_later_families() {
    assert_loads("compute_86", "8.0,8.6,8.7,12.1", &["no", "jit", "jit", "jit"]);
    assert_loads("compute_90a", "9.0,10.0", &["jit", "no"]);
    assert_loads("compute_100f", "10.3,10.1,12.0", &["jit", "no", "no"]);
}

#[test]
fn an_older_tegra_shares_no_machine_code_and_the_answer_says_so() {
    assert_loads("sm_70", "7.2", &["no"]);
    assert_loads("sm_87", "8.7,8.9", &["native", "no"]);
    warpfit("loads --targets sm_70 --gpu 7.2").says("Tegra");
}

#[test]
fn each_fatbin_gives_the_image_that_the_driver_would_pick() {
    for (gpu, loads, kernels) in [
        ("a100", "partly", &["portable sm_80"][..]),
        ("rtx4090", "partly", &["portable sm_86"]),
        ("h100", "jit", &["portable compute_86", "hopper_only sm_90a"]),
        ("b200", "partly", &["portable compute_86"]),
        ("t4", "no", &[]),
    ] {
        let answer = inspect(&format!("mixed.so --gpu {gpu}"));
        assert_eq!(answer["loads"], loads, "{gpu}");
        assert_eq!(columns(&answer["kernels"], &["symbol", "arch"]), kernels, "{gpu}");
    }
}

#[test]
fn what_is_missing_is_named() {
    let run = warpfit(&format!("loads {BUILT}/mixed.so --gpu a100,h100"));
    assert_eq!(
        run.says("except for kernels made for other GPUs")
            .says("1 kernel is built only for sm_90a: `hopper_only`")
            .code,
        1
    );
    assert_eq!(warpfit(&format!("loads {BUILT}/mixed.so --gpu a100 --kernel portable")).code, 0);
    assert_eq!(inspect("mixed.so --gpu a100 --kernel hopper_only")["loads"], "no");
}

#[test]
fn linked_code_falls_back_on_the_ptx_of_its_parts() {
    let answer = inspect("linked.so --gpu b200");
    assert_eq!(answer["loads"], "jit");
    assert_eq!(columns(&answer["kernels"], &["arch"]), ["compute_90"; 3]);
    assert_eq!(inspect("linked.so --gpu t4")["loads"], "no");
}

#[test]
fn lists_are_read_as_each_tool_spells_them() {
    for (list, targets) in [
        ("sm_80 sm_86 compute_90", json!(["sm_80", "sm_86", "compute_90"])),
        ("8.0 8.6 9.0a+PTX", json!(["sm_80", "sm_86", "sm_90a", "compute_90a"])),
        ("TORCH_CUDA_ARCH_LIST=\"7.5;12.0\"", json!(["sm_75", "sm_120"])),
        ("89;100f", json!(["sm_89", "compute_89", "sm_100f", "compute_100f"])),
        ("80-real;90-virtual", json!(["sm_80", "compute_90"])),
        ("750,800,1200,100", json!(["sm_75", "sm_80", "sm_100", "sm_120"])),
        ("[“sm_70”, “compute_70”]", json!(["sm_70", "compute_70"])),
        (
            "-gencode arch=compute_80,code=sm_86 -gencode=arch=compute_90,code=[sm_90,compute_90]",
            json!(["sm_86", "sm_90", "compute_90"]),
        ),
        ("Ampere;Volta+Tegra", json!(["sm_72", "sm_80", "sm_86", "compute_86"])),
        ("nvcc -O3 -arch sm_80 -o sm_90 sm_86.cu", json!(["sm_80", "compute_80"])),
        ("NVCCFLAGS=-gencode=arch=compute_80,code=sm_80", json!(["sm_80"])),
        ("arch=compute_80,code=sm_80;arch=compute_90,code=sm_90", json!(["sm_80", "sm_90"])),
        ("-arch=sm_75", json!(["sm_75", "compute_75"])),
    ] {
        assert_eq!(warpfit(&format!("loads --json --targets '{list}'")).json()["targets"], targets, "{list}");
    }
    for wrong in ["sm_85", "8.6a", "Vega", "4294967290"] {
        warpfit(&format!("loads --targets {wrong}")).refuses("help: write them as in");
    }
}

#[test]
fn the_smallest_list_has_one_target_for_each_family_and_each_tegra() {
    let answer = warpfit("loads --json --gpu rtx4090,t4,a100,8.7,h100,b300,b200,v100").json();
    assert_eq!(answer["smallest"]["targets"], json!(["sm_70", "sm_80", "sm_87", "sm_90", "sm_100"]));
    assert_eq!(answer["smallest"]["before_cuda_13"], json!(["sm_70"]));
    let spelled = |key: &str| answer["smallest"][key].as_str().unwrap().to_owned();
    for list in ["nvcc", "cmake", "torch"].map(spelled) {
        assert_loads(&list, "rtx4090,t4,8.7,b300", &["native"; 4]);
    }
}

/// `fixtures/targets/record.py` has built each spelling.
#[test]
fn nvccs_flags_give_the_targets_of_the_fatbin_that_nvcc_builds() {
    let mut compared = 0;
    for line in include_str!("../../../../fixtures/targets/nvcc-flags.tsv").lines() {
        let (flags, images) = line.split_once('\t').unwrap();
        let read = warpfit::binaries::Inventory::from_targets(&format!("nvcc {flags}"));
        if images == "refused" || images.is_empty() {
            assert!(read.is_err(), "{flags}");
            continue;
        }
        let coverage = serde_json::to_value(read.unwrap().coverage(&[])).unwrap();
        let mut targets: Vec<&str> = coverage["targets"].as_array().unwrap().iter().flat_map(|t| t.as_str()).collect();
        targets.sort_unstable();
        assert_eq!(targets.join(" "), images, "{flags}");
        compared += 1;
    }
    assert!(compared >= 100);
    warpfit("loads --targets=-arch=native").refuses("the machine that builds");
}

#[test]
fn the_gpus_without_code_come_first_and_only_they_get_a_target() {
    let wheel = zip(&[member("mixed.so", &built("mixed.so"))]);
    let run = piped("loads - --gpu a100,rtx3090,rtx4090,b200,t4", &wheel);
    assert!(run.stdout.starts_with("Will not load on Tesla T4. Loads on A100"), "{}", run.stdout);
    run.says("add sm_75 to the build");
}

#[test]
fn code_without_kernels_has_nothing_to_load() {
    let run = warpfit(&format!("loads {BUILT}/no-kernels.fatbin --gpu v100,h100"));
    assert_eq!(run.says("It has no kernels").code, 0);
}
