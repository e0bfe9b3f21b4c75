//! The driver's part in what loads. The branches are those of the toolkit's release notes: CUDA 11 needs 450,
//! 12 needs 525 and 13 needs 580, and PTX needs the driver of its own release.

use serde_json::json;

use super::{BUILT, built, columns, member, zip};
use crate::common::{piped, warpfit};

/// Each GPU's verdict and oldest driver.
fn verdicts(arguments: &str, input: impl AsRef<[u8]>) -> Vec<String> {
    columns(&piped(&format!("loads --json {arguments}"), input).json()["results"], &["loads", "min_driver"])
}

fn ptx(version: &str) -> String {
    format!(".version {version}\n.target sm_80\n.entry k() {{}}")
}

#[test]
fn machine_code_runs_on_any_driver_of_its_major_version() {
    for (file, gpu, toolkit, oldest, older) in [
        ("cuda11-sm_86.cubin", "rtx3090", "11.8", 455, "450"),
        ("cuda12-sm_90a.cubin", "h100", "12.9", 525, "520.61.05"),
        ("cuda12-sm_100a.cubin", "b200", "12.9", 570, "12.6"),
        ("cuda12.fatbin", "v100", "12.9", 525, "470"),
        // nvcc's manual gives CUDA 12.4 for --compress-mode.
        ("cuda12-zstd.fatbin", "h100", "12.9", 550, "535"),
        ("cuda13-sm_90a.cubin", "h100", "13.5", 580, "575"),
        ("windows.dll", "h100", "13.5", 580, "12.9"),
    ] {
        let asked = format!("{BUILT}/{file} --gpu {gpu}");
        assert_eq!(warpfit(&format!("loads --json {asked}")).json()["toolkits"], json!([toolkit]), "{file}");
        assert_eq!(verdicts(&asked, ""), [format!("native {oldest}")], "{file}");
        assert_eq!(verdicts(&format!("{asked} --driver {oldest}"), ""), [format!("native {oldest}")], "{file}");
        assert_eq!(verdicts(&format!("{asked} --driver {older}"), ""), [format!("no {oldest}")], "{file}");
    }
}

#[test]
fn the_first_line_has_the_driver() {
    warpfit("loads examples/kernels.fatbin --gpu h100").says("Loads on H100 80GB HBM3, with driver 580 or newer.");
    warpfit("loads examples/kernels.fatbin --driver 535").says("compute_90. It loads on no GPU under driver 535.");
    let run = warpfit("loads examples/kernels.fatbin --gpu h100 --driver 535");
    run.says("Will not load on H100 80GB HBM3 under driver 535: it needs driver 580 or newer.");
    assert_eq!(run.says("insufficient for CUDA runtime version").says("a build made with CUDA 12.x or older").code, 1);
    assert!(!run.stdout.contains("-gencode"), "no target is missing");
}

#[test]
fn ptx_has_no_leeway() {
    assert_eq!(verdicts("- --gpu h100", ptx("8.3")), ["jit 545"]);
    assert_eq!(verdicts("- --gpu h100 --driver 12.3", ptx("8.3")), ["jit 545"]);
    piped("loads - --gpu h100 --driver 535.104.05", ptx("8.3")).says("PTX 8.3 needs driver 545 (CUDA 12.3)");
    assert_eq!(verdicts("examples/kernels.fatbin --gpu h100,b200 --driver 580", ""), ["native 580", "no 620"]);
}

#[test]
fn a_gpu_has_its_own_first_and_last_driver() {
    assert_eq!(verdicts("- --gpu a100,rtx5090 --driver 535", ptx("7.0")), ["jit 450", "no 570"]);
    let run = warpfit(&format!("loads {BUILT}/cuda12.fatbin --gpu v100 --driver 590"));
    assert_eq!(run.says("its last is driver 580").code, 1);
    piped("loads - --gpu v100", ptx("9.1").replace("sm_80", "sm_70")).says("no driver has both the GPU and the code");
}

#[test]
fn a_check_on_several_gpus_asks_for_one_driver_that_serves_them_all() {
    // PTX 7.0 came with driver 450, and the RTX 5090 with 570.
    let two_kernels = ptx("7.0") + "\n.entry other() {}";
    let run = piped("check - --gpu a100,rtx5090 --block 32 --nvcc none", two_kernels);
    run.says("All 2 kernels will launch on A100-SXM4-40GB and RTX 5090, if the driver is 570 or newer.");
}

#[test]
fn a_described_gpu_brings_its_driver_and_the_flag_replaces_it() {
    let gpu = "name = 'Mine'\ncc = '9.0'\ndriver = '550.54.15'";
    assert_eq!(verdicts("examples/kernels.fatbin --gpu -", gpu), ["no 580"]);
    assert_eq!(verdicts("examples/kernels.fatbin --gpu - --driver 580", gpu), ["native 580"]);
    assert_eq!(piped("inspect examples/kernels.fatbin --gpu -", gpu).says("needs driver 580").code, 1);
}

#[test]
fn each_library_of_a_wheel_is_judged_by_its_own_toolkit() {
    let wheel = zip(&[member("cu12", &built("cuda12-sm_90a.cubin")), member("cu13", &built("cuda13-sm_90a.cubin"))]);
    piped("loads - --gpu h100 --driver 550", &wheel).says("under driver 550: 1 of its 2 files in full.");
    let answer = piped("loads - --gpu h100 --driver 550 --json", wheel).json();
    assert_eq!(answer["results"][0]["files"], json!({"standard input/cu12": "native", "standard input/cu13": "no"}));
}

#[test]
fn a_list_does_not_name_its_toolkit() {
    let answer = warpfit("loads --json --targets 'sm_80 sm_120' --gpu a100").json();
    assert_eq!(columns(&answer["results"], &["min_driver", "min_driver_bound"]), ["null 525"]);
    warpfit("loads --targets sm_80 --gpu a100 --driver 535").says("under driver 535, if CUDA 12.x or older built it.");
    warpfit("loads --targets compute_80 --gpu h100 --driver 535").says("if CUDA 12.2 or older built it.");
    warpfit("loads --targets sm_80 --gpu a100 --driver 580").says("Loads on A100-SXM4-40GB under driver 580.");
}

#[test]
fn an_orin_takes_its_familys_machine_code_from_cuda_13_2() {
    let orin = "--targets 'sm_80 sm_90' --gpu jetson-agx-orin";
    warpfit(&format!("loads {orin}")).says(", with driver 595 or newer.");
    assert_eq!(verdicts(&format!("{orin} --driver 13.2"), ""), ["native 595"]);
    assert_eq!(verdicts(&format!("{orin} --driver 12.6"), ""), ["no 595"]);
    assert_eq!(verdicts("--targets '8.0+PTX' --gpu 8.7", ""), ["jit null"]);
    warpfit(&format!("inspect {BUILT}/mixed.so --kernel portable --gpu 8.7")).says("it is built for x86-64");
    warpfit(&format!("inspect {BUILT}/cuda11-sm_86.cubin --gpu orin")).says("Loads on Orin, with driver 595 or newer:");
}

#[test]
fn thor_has_the_capability_that_its_driver_gives_it() {
    warpfit("loads --targets sm_101 --gpu thor").says(", with driver 570 to 575.").says("renamed it 11.0");
    for (targets, driver, loads) in
        [("sm_101", "12.9", "native"), ("sm_101", "13.0", "no"), ("sm_110", "12.9", "no"), ("sm_110", "13.0", "native")]
    {
        let answer = warpfit(&format!("loads --json --targets {targets} --gpu thor --driver {driver}")).json();
        assert_eq!(answer["results"][0]["loads"], loads, "{targets} under {driver}");
    }
}
