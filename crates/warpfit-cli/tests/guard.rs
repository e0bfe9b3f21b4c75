//! `diff` and `budget`.

use crate::common::{Run, piped, warpfit};
use serde_json::{Value, json};

/// A symbol, its target, its registers and its bytes of spills.
type Build<'a> = &'a [(&'a str, &'a str, u32, u32)];

fn log(build: Build<'_>) -> String {
    let lines = |(symbol, arch, regs, spills): &(&str, &str, u32, u32)| {
        format!(
            "ptxas info : Compiling entry function '{symbol}' for '{arch}'\nptxas info : Function properties for {symbol}\n\
             {spills} bytes stack frame, {spills} bytes spill stores, {spills} bytes spill loads\nptxas info : Used {regs} registers\n"
        )
    };
    build.iter().map(lines).collect()
}

/// Runs `line` with `{}` for a file that holds `stored`.
fn with_file(stored: &str, line: &str, input: &str) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, stored).unwrap();
    piped(&line.replace("{}", &format!("'{}'", file.path().display())), input)
}

fn diff(old: Build<'_>, new: Build<'_>, flags: &str) -> Run {
    with_file(&log(old), &format!("diff {{}} - {flags}"), &log(new))
}

/// The exit code, and each change as `[arch, kind, old, new]`.
fn changes(old: Build<'_>, new: Build<'_>, flags: &str) -> (i32, Value) {
    let run = diff(old, new, &format!("{flags} --json"));
    let mut found = Vec::new();
    for row in run.json()["regressions"].as_array().unwrap() {
        found.extend(
            row["changes"]
                .as_array()
                .unwrap()
                .iter()
                .map(|change| json!([row["arch"], change["kind"], change["old"], change["new"]])),
        );
    }
    (run.code, found.into())
}

#[test]
fn an_upgrade_from_56_to_104_registers_halves_the_blocks() {
    let (old, new) = (&[("k", "sm_80", 56, 0)], &[("k", "sm_80", 104, 0)]);
    assert_eq!(
        changes(old, new, ""),
        (1, json!([["sm_80", "blocks_per_sm", 4, 2], ["sm_80", "max_block_threads", 1024, 512]]))
    );
    assert_eq!(changes(old, new, "--block 256 --gpu a100"), (1, json!([["sm_80", "blocks_per_sm", 4, 2]])));
    diff(old, new, "").says("__maxnreg__(56)");
    diff(old, new, "--block 256").says("__launch_bounds__(256, 4)");
    diff(old, new, "--markdown").says("| k | sm\\_80 | 56 → 104 |");
    assert_eq!(diff(new, old, "").says("Better").says("2 → 4 blocks per SM").code, 0);
}

#[test]
fn an_upgrade_from_41_to_43_registers_is_no_alarm() {
    assert_eq!(changes(&[("k", "sm_80", 41, 0)], &[("k", "sm_80", 43, 0)], ""), (0, json!([])));
}

#[test]
fn only_new_or_larger_spills_count() {
    let with = |spills| [("k", "sm_80", 32, spills)];
    assert_eq!(changes(&with(16), &with(16), "").0, 0);
    assert_eq!(changes(&with(0), &with(8), ""), (1, json!([["sm_80", "spills", 0, 8]])));
    assert_eq!(changes(&with(16), &with(24), ""), (1, json!([["sm_80", "spills", 16, 24]])));
}

#[test]
fn a_target_is_lost_when_it_goes_or_narrows() {
    let on = |arch| ("k", arch, 32, 0);
    assert_eq!(
        changes(&[on("sm_80"), on("sm_90")], &[on("sm_80")], ""),
        (1, json!([["sm_90", "lost_target", null, null]]))
    );
    assert_eq!(changes(&[on("sm_80"), on("sm_90")], &[on("sm_80")], "--gpu a100").0, 0);
    assert_eq!(changes(&[on("sm_80"), on("sm_90")], &[on("sm_80")], "--gpu h100").0, 1);
    assert_eq!(changes(&[on("sm_100f")], &[on("sm_100a")], ""), (1, json!([["sm_100f", "lost_target", null, null]])));
    assert_eq!(changes(&[on("sm_90")], &[on("sm_90a")], "").0, 0);
}

#[test]
fn kernels_are_followed_through_hashes_and_lambda_numbers() {
    let renamed = [
        ["_ZN36_GLOBAL__N__1a2b3c4d_4_a_cu_5e6f7a8b4stepEPf", "_ZN36_GLOBAL__N__99887766_4_a_cu_001122334stepEPf"],
        ["_ZN34_INTERNAL_1a2b3c4d_4_a_cu_5e6f7a8b4stepEPf", "_ZN34_INTERNAL_99887766_4_a_cu_001122334stepEPf"],
        ["_Z5applyIZ4mainEUliE_EvT_", "_Z5applyIZ4mainEUliE0_EvT_"],
        ["__nv_static_25__1a2b3c4d_4_a_cu_5e6f7a8b__Z4stepPf", "__nv_static_25__99887766_4_a_cu_00112233__Z4stepPf"],
        ["_ZN3cub17CUB_200500_SM_8004scanEPf", "_ZN3cub17CUB_200802_SM_8004scanEPf"],
    ];
    for [old, new] in renamed {
        let answer = diff(&[(old, "sm_80", 32, 0)], &[(new, "sm_80", 64, 0)], "--json").json();
        assert_eq!((&answer["regressions"][0]["symbol"], &answer["removed"]), (&json!(new), &json!([])));
    }
}

#[test]
fn builds_with_nothing_in_common_do_not_pass() {
    diff(&[("_Z1aILi1EEvv", "sm_80", 32, 0)], &[("_Z1bILi1EEvv", "sm_80", 99, 0)], "").refuses("no kernel in common");
    diff(&[("a", "sm_80", 32, 0)], &[("b", "sm_80", 99, 0)], "--markdown")
        .says("### Warnings")
        .says("no kernel in common");
}

#[test]
fn a_baseline_a_log_and_a_binary_of_one_build_do_not_differ() {
    let baseline = warpfit("inspect fixtures/logs/kernels.fatbin --json").stdout;
    for other in ["kernels.fatbin", "ptxas.log", "cuobjdump.log"] {
        for line in [format!("diff - fixtures/logs/{other}"), format!("diff fixtures/logs/{other} -")] {
            assert_eq!(piped(&line, &baseline).says("No kernel got worse (6 kernel builds").code, 0);
        }
    }
    piped("diff - fixtures/logs/linked.fatbin", &baseline).says("stack 200 → 704 bytes");
}

#[test]
fn the_frozen_budget_opens_and_is_kept() {
    assert_eq!(
        warpfit("budget formats/v1/budget.toml examples/kernels.fatbin").says("Every budget is kept (2 checks)").code,
        0
    );
}

#[test]
fn each_floor_of_a_budget_is_held() {
    let budget = "[[budgets]]\nblock = 256\ngpus = ['a100', 't4']\nmin_blocks_per_sm = 3\nmin_occupancy = 0.5\n\
                  min_block_threads = 1024\nmax_regs = 100\nmax_spills = 0";
    let run = with_file(budget, "budget {} - --json", &log(&[("k", "sm_80", 104, 8)]));
    let answer = run.json();
    let limits: Vec<&Value> = answer["breaches"].as_array().unwrap().iter().map(|breach| &breach["limit"]).collect();
    assert_eq!(
        json!(limits),
        json!(["max_regs", "max_spills", "min_blocks_per_sm", "min_occupancy", "min_block_threads", "gpus"])
    );
    assert_eq!((run.code, &answer["breaches"][2]["fixes"][0]["code"]), (1, &json!("__launch_bounds__(256, 3)")));
}

#[test]
fn a_budget_that_guards_nothing_is_refused_at_its_line() {
    let refused = |budget: &str, phrase| {
        piped("budget - examples/kernels.fatbin", budget).refuses(phrase);
    };
    refused("[[budgets]]\nmax_regs = 9\nkernel = 'matmull'", "line 3: no kernel matches");
    refused("[[budgets]]\nmax_reg = 9", "did you mean `max_regs`");
    refused("[[budgets]]\nmin_occupancy = 50", "line 2: min_occupancy is a share");
    refused("[[budgets]]\nkernel = 'saxpy'", "sets no limit");
    refused("version = 9", "version 9");
    refused("[[budgets]]\ngpus = ['rtx5090']\nmax_regs = 9", "cannot be judged");
}

#[test]
fn a_fix_names_no_block_that_was_guessed() {
    let answer = diff(&[("k", "sm_80", 48, 0)], &[("k", "sm_80", 56, 0)], "--json").json();
    let fix = &answer["regressions"][0]["fixes"][0];
    assert_eq!(
        (&fix["code"], &fix["edits"]),
        (&json!("__maxnreg__(48)"), &json!([{"entry": null, "set": "regs", "to": 48}]))
    );
    let run = with_file("[[budgets]]\nmin_occupancy = 0.75", "budget {} -", &log(&[("k", "sm_80", 56, 0)]));
    assert!(!run.says("__maxnreg__(40)").stdout.contains("__launch_bounds__("));
}

#[test]
fn a_cap_for_one_target_spares_the_others() {
    let build = |regs| [("k", "sm_80", regs, 0), ("k", "sm_90", 168, 0)];
    diff(&build(48), &build(56), "")
        .says("#if __CUDA_ARCH__ == 800 __maxnreg__(48) #endif")
        .says("leaves the code for sm_90 unchanged");
}

#[test]
fn a_gpu_that_loads_ptx_or_nothing_gets_no_pass() {
    let on = |gpu| warpfit(&format!("diff examples/kernels.fatbin examples/kernels.fatbin --gpu {gpu} --json"));
    let by_jit = on("rtx5090").refuses("cannot be judged on RTX 5090").json();
    assert_eq!(
        (by_jit["unjudged"].as_array().unwrap().len(), &by_jit["unjudged"][0]["unknown"]["kind"]),
        (5, &json!("registers"))
    );
    on("h100,v100").refuses("nothing was compared there");
}

#[test]
fn lower_bounds_can_break_a_budget_and_never_keep_one() {
    let with = |limits: &str, file| {
        piped(
            &format!("budget - fixtures/binaries/built/{file}"),
            format!("[[budgets]]\nkernel = 'caller'\ngpus = ['h100']\n{limits}"),
        )
    };
    let limits = "block = 1024\nmin_blocks_per_sm = 2\nmax_regs = 32";
    with(limits, "relocatable.o").refuses("not linked yet");
    assert_eq!([with(limits, "linked.so").code, with("max_regs = 8", "relocatable.o").code], [1, 1]);
}

#[test]
fn a_kernel_that_launches_at_no_block_breaks_its_budget() {
    let budget =
        "[[budgets]]\nkernel = 'matmul'\ngpus = ['t4']\ndynamic_smem = '100K'\nmin_block_threads = 256\nmax_regs = 200";
    assert_eq!(piped("budget - examples/kernels.fatbin", budget).says("no block launches").code, 1);
}

#[test]
fn a_budget_says_what_a_log_cannot_show() {
    let build = log(&[("k", "sm_80", 32, 0)]);
    let run = with_file("[[budgets]]\nmin_block_threads = 1024", "budget {} -", &build);
    assert_eq!(run.says("Every budget is kept (1 check), if the launch bounds").code, 0);
    with_file("[[budgets]]\ngpus = ['h100']", "budget {} -", &build).refuses("whether there is PTX");
}

#[test]
fn a_budget_needs_no_sm_count() {
    let folder = tempfile::tempdir().unwrap();
    let (log, budget) = (folder.path().join("log"), folder.path().join("budget.toml"));
    let used = "ptxas info : Compiling entry function 'k' for 'sm_87'\nptxas info : Used 8 registers\n";
    std::fs::write(&log, used).unwrap();
    let files = format!("'{}' '{}'", budget.display(), log.display());
    warpfit(&format!("budget --init {files} --gpu orin")).says("Every budget is kept");
    warpfit(&format!("budget {files}")).says("Every budget is kept");
    assert!(std::fs::read_to_string(budget).unwrap().contains("gpus = [\"orin\"]"));
}

#[test]
fn a_budget_names_gpus_as_the_flag_does() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("lab.toml"), "name = 'Lab'\ncc = '9.0'\nsms = 40").unwrap();
    std::fs::write(
        folder.path().join("b.toml"),
        "[[budgets]]\nkernel = 'matmul'\ngpus = [8.6, 9.0, 'lab.toml']\nmax_regs = 9",
    )
    .unwrap();
    let answer = warpfit(&format!("budget '{}/b.toml' examples/kernels.fatbin --json", folder.path().display())).json();
    let gpus: Vec<&Value> = answer["breaches"].as_array().unwrap().iter().map(|breach| &breach["gpu"]).collect();
    assert_eq!(json!(gpus), json!(["compute capability 8.6", "compute capability 9.0", "Lab"]));
}

#[test]
fn a_kernel_is_followed_through_a_change_of_its_name() {
    // A further parameter, another template argument, and an added `const`.
    for (old, new) in [("_Z4gemmPfi", "_Z4gemmPfii"), ("_Z1kILi1EEvv", "_Z1kILi2EEvv"), ("_Z1kPf", "_Z1kPKf")] {
        let run = diff(&[(old, "sm_80", 32, 0)], &[(new, "sm_80", 255, 400)], "--json");
        let answer = run.json();
        assert_eq!((run.code, &answer["regressions"][0]["new_regs"], &answer["added"]), (1, &json!(255), &json!([])));
    }
}

#[test]
fn the_second_of_two_namesakes_is_judged() {
    let old = ("_Z4gemmPfi", "sm_80", 32, 0);
    assert_eq!(diff(&[old], &[old, ("_Z4gemmPfi", "sm_80", 255, 0)], "").says("32 → 255").code, 1);
}

#[test]
fn a_pattern_means_the_same_in_every_build() {
    let build = log(&[("_Z4gemmPfi", "sm_80", 32, 0), ("_Z8gemm_bigPfi", "sm_80", 255, 0)]);
    assert_eq!(
        with_file("[[budgets]]\nkernel = 'gemm'\nmax_regs = 64", "budget {} -", &build).says("gemm_big").code,
        1
    );
    let by_name = with_file("[[budgets]]\nnames = ['gemm']\nmax_regs = 64", "budget {} - --json", &build);
    assert_eq!((by_name.code, &by_name.json()["unguarded"]), (0, &json!(["gemm_big(float*, int)"])));
}
