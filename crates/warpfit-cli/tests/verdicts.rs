//! `check` and `sweep` on the rules that lie beyond a block's size, and on inputs that cannot show everything.

use crate::common::{Run, piped, warpfit};
use serde_json::{Value, json};

fn first(run: &Run) -> Value {
    run.json()["results"][0].take()
}

fn result(flags: &str) -> Value {
    first(&warpfit(&format!("check {flags} --json")))
}

fn first_line(run: &Run) -> &str {
    run.stdout.lines().next().unwrap_or_default()
}

fn log(symbol: &str, arch: &str, regs: u32, [stack, spills]: [u32; 2]) -> String {
    format!(
        "ptxas info : Compiling entry function '{symbol}' for '{arch}'\nptxas info : Function properties for {symbol}\n\
         {stack} bytes stack frame, {spills} bytes spill stores, {spills} bytes spill loads\nptxas info : Used {regs} registers\n"
    )
}

/// Measured on an H100 with 80 GB.
#[test]
fn a_stack_has_a_limit_and_takes_device_memory() {
    let with = |stack| first(&piped("check - --gpu h100 --block 128 --json", log("k", "sm_90", 8, [stack, 0])));
    assert_eq!(with(65_536)["stack_reserved"], 17_439_916_032_u64);
    assert_eq!([with(1024)["stack_reserved"].take(), with(262_144)["launches"].take()], [json!(0), json!(true)]);
    for (stack, error) in [
        (400_000, "cudaErrorMemoryAllocation"),
        (523_000, "cudaErrorMemoryAllocation"),
        (524_288, "cudaErrorInvalidValue"),
        (600_000, "cudaErrorInvalidValue"),
    ] {
        let result = with(stack);
        assert_eq!((&result["faults"][0]["cuda_error"], &result["blocks_per_sm"]), (&json!(error), &json!(0)));
        assert_eq!(result["fix"]["launches"], true);
    }
    warpfit("check --gpu h100 --block 128 --regs 8 --stack 64K").says("if 16.2 GiB of device memory are free");
}

#[test]
fn a_large_stack_on_a_gpu_of_unknown_size_cannot_be_told() {
    let on_any_hopper = |stack| result(&format!("--gpu 9.0 --block 128 --regs 8 --stack {stack}"));
    assert_eq!(
        ["8K", "256K", "600K"].map(|stack| on_any_hopper(stack)["launches"].take()),
        [json!(true), json!(null), json!(false)]
    );
    assert_eq!(on_any_hopper("8K")["stack_reserved"], json!(null));
    assert_eq!(warpfit("sweep --gpu h100 --stack 600K").says("No block size launches").code, 1);
}

#[test]
fn tensor_memory_limits_blocks_and_launches() {
    let with = |gpu, columns| result(&format!("--gpu {gpu} --block 128 --regs 96 --tensor-memory {columns}"));
    // An SM has 512 columns, and the header's limit by virtualResourceCount gives 1.
    let half = with("b200", 256);
    assert_eq!(
        json!([half["blocks_per_sm"], half["api_blocks_per_sm"], half["limited_by"]]),
        json!([2, 1, ["tensor_memory"]])
    );
    assert!(half["assumed"].as_array().unwrap().contains(&json!({"kind": "tensor_permit_given_up"})));
    for refused in [with("b200", 1024), with("b200", 576), with("rtx5090", 32)] {
        assert_eq!(refused["faults"][0]["code"], "tensor_memory_too_large");
    }
    assert_eq!(with("10.7", 576)["launches"], true);
    warpfit("check fixtures/binaries/built/tensor-memory.cubin --kernel allocates --gpu b200 --block 128")
        .says("1 block per SM")
        .says("its columns are not known");
}

#[test]
fn the_oversized_mode_of_10_7_holds_up_to_327_kib() {
    let with = |flags| result(&format!("--gpu 10.7 --block 256 --regs 128 --opt-in {flags}"));
    let allowed = with("--dynamic-smem 327K --oversized-smem");
    assert_eq!(
        json!([allowed["launches"], allowed["blocks_per_sm"], allowed["smem_config"]]),
        json!([true, 1, 328 << 10])
    );
    assert_eq!(with("--dynamic-smem 328K --oversized-smem")["faults"][0]["code"], "smem_too_large");
    let unasked = with("--dynamic-smem 300K");
    assert_eq!(unasked["faults"][0]["code"], "smem_needs_oversized_mode");
    assert_eq!(unasked["fix"]["edits"], json!([{"entry": null, "set": "oversized_smem", "to": true}]));
    assert_eq!(result("--gpu b200 --block 256 --dynamic-smem 300K --oversized-smem")["launches"], false);
}

#[test]
fn code_for_2_x_keeps_its_grid_limit_on_a_newer_gpu() {
    let ptx = |arch| format!(".version 3.0\n.target {arch}\n.address_size 64\n.visible .entry k()\n{{\nret;\n}}\n");
    let line = "check - --gpu k2000 --block 32 --grid 262144";
    assert_eq!(piped(line, ptx("sm_20")).says("limit of 65,535 in code built for compute_20").code, 1);
    assert_eq!(piped(line, ptx("sm_30")).code, 0);
    warpfit("check --gpu k2000 --block 32 --grid 262144").says("if it is compiled for sm_30 or later");
}

#[test]
fn a_log_shows_no_launch_bounds() {
    let log = log("k", "sm_80", 32, [0, 0]);
    assert!(first_line(&piped("check - --gpu a100 --block 256", &log)).contains("if the launch bounds"));
    assert!(first_line(&piped("sweep - --gpu a100", &log)).contains("if the launch bounds"));
    assert!(
        first_line(&warpfit("check fixtures/logs/ptxas.log --gpu h100 --block 256")).contains("if the launch bounds")
    );
    let told = |bound| first(&piped(&format!("check - --gpu a100 --block 256 --launch-bounds {bound} --json"), &log));
    assert_eq!([told(256)["verdict"].take(), told(64)["verdict"].take()], [json!({"is": "yes"}), json!({"is": "no"})]);
}

#[test]
fn a_log_shows_no_ptx() {
    let log = log("k", "sm_75", 8, [0, 0]);
    let run = piped("check - --gpu rtx3090 --block 32 --json", &log);
    assert_eq!(first(run.refuses("PTX"))["verdict"], json!({"is": "depends", "on": [{"kind": "ptx"}]}));
    // No PTX of that build could run on an older GPU.
    assert_eq!(piped("check - --gpu v100 --block 32", &log).code, 1);
}

#[test]
fn spills_are_shown_and_no_lower_cap_is_suggested() {
    let with = |spills| log("k", "sm_80", 66, [spills, spills]);
    let line = "check - --gpu a100 --block 256";
    piped(line, with(0)).says("cap the registers at 64");
    assert!(
        !piped(line, with(120))
            .says("spills registers to local memory, with 120 bytes of stores")
            .stdout
            .contains("cap the registers")
    );
    assert_eq!(first(&piped(&format!("{line} --json"), with(120)))["spill_stores"], 120);
    piped("check - --gpu a100 --block 1024", with(120)).says("The kernel spills already");
}

#[test]
fn unlinked_code_has_only_lower_bounds() {
    let caller = "fixtures/binaries/built/relocatable.o --kernel caller --gpu h100";
    assert_eq!(
        result(&format!("{caller} --block 256"))["verdict"],
        json!({"is": "yes_if", "on": [{"kind": "linking"}]})
    );
    assert_eq!(
        result(&format!("{caller} --block 1024"))["verdict"],
        json!({"is": "depends", "on": [{"kind": "linking"}]})
    );
}

#[test]
fn a_whole_name_picks_one_kernel_and_says_what_it_passes_over() {
    let both = log("gemm", "sm_80", 32, [0, 0]) + &log("gemm_big", "sm_80", 255, [0, 0]);
    let run = piped("check - --kernel gemm --gpu a100 --block 1024", &both);
    assert_eq!(run.says("1 more name holds it, `gemm_big`").code, 0);
    assert_eq!(piped("check - --kernel '*gemm*' --gpu a100 --block 1024", &both).code, 1);
}

#[test]
fn the_driver_is_part_of_the_verdict() {
    let subject = "examples/kernels.fatbin --kernel matmul --gpu h100";
    let line = |driver| format!("{subject} --block 64 --driver {driver}");
    assert_eq!(result(&line("580"))["launches"], true);
    for driver in ["535", "535.104.05", "12.2"] {
        let refused = result(&line(driver));
        assert_eq!(refused["faults"][0]["cuda_error"], "cudaErrorInsufficientDriver");
        let flags: Vec<String> = serde_json::from_value(refused["fix"]["flags"].clone()).unwrap();
        assert_eq!(result(&format!("{subject} {}", flags.join(" ")))["launches"], true);
    }
    // No driver before 570 knows this GPU.
    assert_eq!(result("--gpu rtx5090 --block 64 --driver 535")["faults"][0]["code"], "wrong_driver");
    let by_jit = result("examples/kernels.fatbin --kernel matmul --gpu rtx5090 --block 256");
    assert_eq!(by_jit["verdict"]["on"][0]["kind"], "driver");
}

#[test]
fn several_faults_get_one_fix_whose_flags_launch() {
    for (gpu, flags) in [
        ("--gpu v100", "-r 255 -b 8x64 --grid 4x70000"),
        ("--gpu h100", "-r 255 -b 512 --grid 60000 --cooperative"),
        ("examples/kernels.fatbin --kernel matmul --gpu h100", "-b 2048 --dynamic-smem 300K --cluster 5 --grid 7"),
    ] {
        let mended: Vec<String> =
            serde_json::from_value(result(&format!("{gpu} {flags}"))["fix"]["flags"].take()).unwrap();
        assert_eq!(warpfit(&format!("check {gpu} {}", mended.join(" "))).code, 0);
        assert_eq!(warpfit(&format!("check {gpu} {flags}")).stdout.matches("help:").count(), 1);
    }
}

#[test]
fn a_fault_that_a_fix_uncovers_is_named() {
    let flags = "-g h100 -r 255 -b 512 --grid 60000 --cooperative";
    warpfit(&format!("check {flags}")).says("a cooperative grid can have at most 132 blocks");
    assert_eq!(result(flags)["faults"][0]["fixes"][0]["remaining"], json!(["cooperative_grid_too_large"]));
}

#[test]
fn every_rounding_behind_a_count_of_registers_is_given() {
    warpfit("check -g h100 -r 255 -b 258").says("98,304 registers").says("9 warps round up to 12");
}

#[test]
fn a_kernel_with_a_tile_and_no_ptx_keeps_its_block() {
    // A tile is mostly made for its block, so a larger block may overrun it, however much occupancy that would add.
    let suggestions = result("--gpu gtx1060-6gb --block 32 --regs 12 --static-smem 16K")["suggestions"].to_string();
    assert!(!suggestions.contains("other_block"), "{suggestions}");
}

#[test]
fn a_register_cap_is_guarded_or_names_the_targets_that_it_binds() {
    let build = log("k", "sm_80", 66, [0, 0]) + &log("k", "sm_86", 66, [0, 0]);
    let tuning = first(&piped("check - --gpu a100 --block 256 --json", &build))["suggestions"].take();
    let cap = tuning.as_array().unwrap().iter().find(|fix| fix["needs"][0] == "spills").unwrap();
    assert_eq!(cap["code"], "__global__ void\n#if __CUDA_ARCH__ == 800\n__launch_bounds__(256, 4)\n#endif\nk(...)");
    let needed = first(&piped("check - --gpu a100 --block 1024 --json", &build))["fix"].take();
    assert_eq!(needed["other_targets"], json!(["sm_86"]));
    warpfit("check --gpu a100 --block 1024 --regs 72").says("The register limit applies to every GPU");
    piped("check - --gpu a100 --block 256 --launch-bounds 256", &build)
        .says("#else __launch_bounds__(256) // keep its second argument");
}

#[test]
fn the_target_and_the_keys_mean_the_same_to_every_command() {
    let folder = tempfile::tempdir().unwrap();
    for (arch, codes) in [("sm_90a", [0, 0, 0]), ("sm_90", [1, 2, 2])] {
        let path = folder.path().join(arch);
        let used = "ptxas info : Used 8 registers, 100000 bytes smem";
        std::fs::write(&path, format!("ptxas info : Compiling entry function 'k' for '{arch}'\n{used}")).unwrap();
        let file = path.to_str().unwrap();
        let described = format!("'file={file},block=128,grid=1,carveout=-1,launch_bounds=128,min_blocks=1'");
        let workload = json!({"gpu": "h100", "kernels": [{"file": file, "block": 128, "grid": 1, "block_us": 1}]});
        let runs = [
            warpfit(&format!("check '{file}' --gpu h100 --block 128")),
            warpfit(&format!("overlap --gpu h100 {described} {described}")),
            piped("simulate -", workload.to_string()),
        ];
        assert_eq!(runs.map(|run| run.code), codes, "{arch}");
    }
}

/// In siboehm/SGEMM_CUDA one template runs with 64 threads and with 256, so a bound of 64 stops the other instance.
#[test]
fn a_cap_on_one_instance_of_a_template_says_that_it_binds_the_others() {
    let (instance, plain) = (log("_Z4gemmILi64EEvPf", "sm_80", 100, [0, 0]), log("_Z4gemmPf", "sm_80", 100, [0, 0]));
    let others = "to every instance of the template";
    piped("check - --gpu a100 --block 64", &instance)
        .says(&format!("{others}. If another instance has a larger block"));
    piped("check - --gpu a100 --block 1024", &instance).says(others);
    assert!(!piped("check - --gpu a100 --block 64", plain).stdout.contains("template"));

    let before = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&before, log("_Z4gemmILi64EEvPf", "sm_80", 56, [0, 0])).unwrap();
    piped(&format!("diff '{}' -", before.path().display()), &instance).says(others);
}

#[test]
fn a_cap_that_lets_kernels_share_is_a_declaration_that_compiles() {
    let full = "grid=264,block=256,regs=128";
    warpfit(&format!("overlap -g h100 'name=gemm<8>,launch_bounds=256,{full}' {full}"))
        .says("in every instance of its template")
        .says("__maxnreg__(64) gemm(...) // in place of any __launch_bounds__");
}

#[test]
fn answers_about_several_kernels_state_what_their_inputs_hide() {
    let built = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&built, log("k", "sm_90", 8, [0, 0])).unwrap();
    for (file, kernel, condition) in [
        ("fixtures/binaries/built/relocatable.o", "caller", "if the kernel still fits after device linking"),
        (built.path().to_str().unwrap(), "k", "if the launch bounds allow"),
    ] {
        let overlap = warpfit(&format!("overlap -g h100 'file={file},kernel={kernel},block=256' block=256,regs=32"));
        assert!(
            first_line(&overlap).starts_with("Yes") && first_line(&overlap).contains(condition),
            "{}",
            overlap.stdout
        );
        let workload = json!({"kernels": [{"file": file, "kernel": kernel, "block": 256, "grid": 1, "block_us": 1}]});
        assert!(first_line(&piped("simulate - -g h100", workload.to_string())).contains(condition), "{file}");
    }
    assert!(
        first_line(&warpfit("overlap -g h100 block=1024 block=1024"))
            .contains("if each thread uses few enough registers")
    );
    assert!(!first_line(&warpfit("overlap -g h100 block=256,regs=32 block=256,regs=32")).contains(" if "));
}

#[test]
fn a_sweep_without_code_for_its_gpu_gives_the_true_reason() {
    piped("sweep - -g rtx3090", log("k", "sm_75", 8, [0, 0])).refuses("a log does not show whether there is PTX");
    piped("sweep - -g v100", log("k", "sm_75", 8, [0, 0])).refuses("none of that runs");
    let old_machine = "name, driver_version\nNVIDIA H100 80GB HBM3, 535.104.05";
    piped("sweep examples/kernels.fatbin -k saxpy -g -", old_machine).refuses("under that machine's driver");
}
