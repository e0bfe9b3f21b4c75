//! `--recompile`. Every figure is held against a run of NVIDIA's compiler on the line that is offered to paste.

use serde_json::Value;

use super::{compiling, compiling_in, figures, folder, nvidia, reported, rows, succeed, text};
use crate::common::warpfit;

const SOURCE: &str = "fixtures/source/ladder.cu";

/// What nvcc reports for `kernel` of the fixture once `attribute` stands in place of `macro_name`.
fn pasted(kernel: &str, macro_name: &str, attribute: &str, arch: &str) -> [u64; 3] {
    let folder = folder(&[("pasted.h", &format!("#define {macro_name} {attribute}\n"))]);
    let mut nvcc = nvidia("nvcc");
    nvcc.args(["-cubin", "-Xptxas=-v", "-arch", arch, SOURCE, "-o", "/dev/null", "-include"]);
    reported(&succeed(nvcc.arg(folder.path().join("pasted.h"))).1, kernel)
}

fn column(ladder: &Value, key: &str) -> Vec<u64> {
    rows(ladder).iter().map(|rung| rung[key].as_u64().unwrap()).collect()
}

#[test]
fn every_rung_equals_a_build_with_its_line_pasted() {
    // 65,536 registers over 1 to 4 blocks of 512 threads, in steps of 8. The RTX 5090 holds three such blocks.
    for (kernel, macro_name, gpu, top) in [("plain", "PASTE", "a100", 32), ("bounded", "BOUNDS", "rtx5090", 40)] {
        let answer = compiling(&format!("sweep {SOURCE} --kernel {kernel} --gpu {gpu} --recompile --json")).json();
        let caps = column(&answer["ladder"], "max_regs");
        assert!([128, 64, 40, 32].windows(caps.len()).any(|steps| steps == caps) && caps.ends_with(&[top]), "{caps:?}");
        for rung in rows(&answer["ladder"]) {
            assert_eq!(figures(rung), pasted(kernel, macro_name, text(&rung["code"]), text(&rung["arch"])), "{rung}");
            assert_eq!(rung["blocks_per_sm"], 128 / rung["max_regs"].as_u64().unwrap(), "{rung}");
        }
    }
}

#[test]
fn the_highest_step_without_spills_is_the_line_to_paste() {
    // 52 live values fit 64 registers, and not 40.
    let run = compiling(&format!(
        "sweep {SOURCE} --kernel bounded --gpu a100 --recompile -- '-DBOUNDS=__launch_bounds__(512\\,4)'"
    ));
    run.says("a cap of 64 registers gives 2 blocks per SM without spills, where the kernel now gets 4 and spills");
    run.says("in place of the kernel's launch bounds.").says("__launch_bounds__(512, 2) Assumed");
}

#[test]
fn ptx_inside_a_binary_is_climbed_for_each_gpu() {
    let run =
        compiling("sweep examples/kernels.fatbin --kernel matmul --gpu h100,rtx5090 --block 512 --recompile --json");
    let (ptx, _) = succeed(nvidia("cuobjdump").args(["-ptx", "examples/kernels.fatbin"]));
    let ptx = &ptx[ptx.find(".version").unwrap()..=ptx.rfind('}').unwrap()];
    let body = ptx.find("_Z6matmul").and_then(|start| Some(start + ptx[start..].find('{')?)).unwrap();
    let answer = run.json();
    assert_eq!(column(&answer["ladder"], "max_regs"), [128, 64, 40, 32, 128, 64, 40]);
    for rung in rows(&answer["ladder"]).iter().filter(|rung| rung["max_regs"] == 64) {
        let folder = folder(&[("capped.ptx", &format!("{}.maxnreg 64\n{}", &ptx[..body], &ptx[body..]))]);
        let mut ptxas = nvidia("ptxas");
        ptxas.current_dir(folder.path()).args(["-v", "-arch", text(&rung["arch"]), "capped.ptx"]);
        assert_eq!(figures(rung), reported(&succeed(&mut ptxas).1, "matmul"));
    }
}

#[test]
fn the_spills_of_a_callee_keep_a_step_from_being_recommended() {
    let source = "#include \"helpers.cuh\"\n__device__ __noinline__ void work(float *p, int n) { mix<52>(p, n); }\n\
                  __global__ void k(float *p, int n) { work(p + threadIdx.x, n); }";
    let folder = folder(&[("k.cu", source), ("helpers.cuh", include_str!("../../../../fixtures/source/helpers.cuh"))]);
    let answer = compiling_in(folder.path(), "sweep k.cu --gpu a100 --block 1024 --recompile --json").json();
    let top = rows(&answer["ladder"]).last().unwrap();
    assert!(top["max_regs"] == 32 && top["callee_spill_stores"] != 0 && top["recommended"] == false, "{top}");
}

#[test]
fn the_cap_that_check_offers_carries_its_spills() {
    let answer =
        compiling(&format!("check {SOURCE} --kernel plain --gpu a100 --block 128 --grid 8 --recompile --json")).json();
    let fixes = rows(&answer["results"][0]["suggestions"]);
    let cap = fixes.iter().find(|fix| !fix["spill_stores"].is_null()).unwrap();
    let attribute = text(&cap["code"]).trim_start_matches("__global__ void ").trim_end_matches(" plain(...)");
    let [_, stores, loads] = pasted("plain", "PASTE", attribute, "sm_80");
    assert_eq!([&cap["spill_stores"], &cap["spill_loads"]], [stores, loads]);
}

#[test]
fn the_cap_that_diff_offers_carries_its_spills() {
    let old = "ptxas info : Compiling entry function '_Z5plainPfi' for 'sm_80'\nptxas info : Used 32 registers\n";
    let folder = folder(&[("old.log", old)]);
    let line = format!("diff {} {SOURCE} --kernel plain --recompile --json", folder.path().join("old.log").display());
    let answer = compiling(&line).json();
    let cap = &answer["regressions"][0]["fixes"][0];
    assert_eq!(cap["code"], "__maxnreg__(32)");
    assert_eq!(cap["spill_stores"], pasted("plain", "PASTE", "__maxnreg__(32)", "sm_80")[1]);
}

#[test]
fn what_cannot_be_compiled_again_says_what_can() {
    compiling("sweep examples/kernels.fatbin --kernel matmul --gpu t4 --recompile").refuses("has no PTX for sm_75");
    warpfit("sweep --gpu t4 --regs 64 --recompile").refuses("needs a file");
}
