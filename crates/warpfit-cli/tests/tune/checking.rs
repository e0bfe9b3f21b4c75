//! What keeps a wrong variant from being recommended.

use serde_json::json;

use super::*;

#[test]
fn variants_that_fault_hang_or_go_wrong_are_reported_and_the_rest_go_on() {
    let line = format!("NVCC --source {SOURCE} --try TILE=64,128,256,800,0.5,32 --block 32 -- PROGRAM tiled:400:16");
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("report.html");
    let kernel = first_kernel(&tune(&format!("--json --html {} {line}", page.display())));
    let outcome_of =
        |tile: &str| trials(&kernel).find(|trial| trial["macros"]["TILE"] == tile).unwrap()["outcome"].clone();
    let outcomes = ["64", "128", "256", "800", "0.5", "32"].map(outcome_of);
    assert_eq!(outcomes, ["fault", "no_end", "out_of_bounds", "differs", "not_compiled", "same"]);
    assert_eq!(kernel["fix"]["code"], "#define TILE 32\ndim3 block(32);\ndim3 grid(200);");
    assert_eq!(kernel["best"]["proved"], false);
    let page = std::fs::read_to_string(page).unwrap();
    for report in ["faulted, with TILE=64", "did not end, with TILE=128", "wrote out of bounds, with TILE=256"] {
        assert!(page.contains(report), "no `{report}` in {page}");
    }
}

#[test]
fn a_grid_is_not_rounded_up_for_a_kernel_without_a_bounds_check() {
    // Larger blocks are faster, but 256 is the largest that divides 6,400 threads.
    let kernel = first_kernel(&tune("--json -- PROGRAM unguarded:200:32"));
    let best = &kernel["best"];
    assert_eq!(best["block"][0].as_u64().unwrap() * best["grid"][0].as_u64().unwrap(), 6400);
    assert_eq!(trials(&kernel).filter(|trial| trial["outcome"] == "out_of_bounds").count(), 1);
}

#[test]
fn a_launch_that_changes_nothing_gets_only_proved_variants() {
    let kernel = first_kernel(&tune("--json -- PROGRAM idle:200:32"));
    assert_eq!([&kernel["doubt"], &kernel["best"]["block"][0]], [&json!("changes_nothing"), &json!(128)]);
    assert!(trials(&kernel).all(|trial| trial["proved"] == true));
    assert_eq!(first_kernel(&tune("--json -- BARE idle:200:32"))["best"], Value::Null);
}

#[test]
fn a_launch_that_finds_its_results_in_memory_is_tuned_on_a_changed_input() {
    let kernel = first_kernel(&tune("--json -- BARE refill:200:32"));
    assert_eq!([&kernel["doubt"], &kernel["best"]["block"][0]], [&Value::Null, &json!(256)]);
    assert!(trials(&kernel).any(|trial| trial["block"][0] == 512 && trial["outcome"] == "differs"), "{kernel}");
    assert!(kernel["notes"][0].as_str().unwrap().contains("slightly changed input"));
}

#[test]
fn the_process_that_takes_over_after_a_fault_gets_the_same_changed_input() {
    let inputs = tempfile::NamedTempFile::new().unwrap();
    let kernel = first_kernel(&tune_with("MOCK_INPUTS", inputs.path(), "--json -- BARE refill:200:32"));
    assert!(trials(&kernel).any(|trial| trial["outcome"] == "fault"), "{kernel}");
    // The mock's two kinds of noise change this word alike, so it is either as captured or changed in one way.
    let inputs = std::fs::read_to_string(inputs).unwrap();
    assert_eq!(std::collections::BTreeSet::from_iter(inputs.lines()).len(), 2);
}

#[test]
fn a_variant_that_leaves_out_work_which_this_input_does_not_need_is_not_offered() {
    for program in ["PROGRAM", "BARE"] {
        let run = tune(&format!("-- {program} search:64:32"));
        tells(&run, "Keep your launch");
        tells(&run, "Half of its grid gives the same results on this input");
    }
}

#[test]
fn a_variant_that_is_right_only_on_the_captured_input_is_not_offered() {
    let run = tune("-- PROGRAM lucky:200:32");
    tells(&run, "Keep your launch");
    tells(&run, "went wrong once the input was changed, with blocks of 64 threads");
}

/// On an H100, HeCBench's `morphology` passed with a wrong block on its blank image, and with the lowest bits changed.
#[test]
fn a_variant_that_is_right_only_on_a_nearly_flat_input_is_not_offered() {
    let run = tune("-- BARE flat:200:32");
    tells(&run, "Keep your launch");
    tells(&run, "went wrong once the input was changed");
}

/// On an H200, HeCBench's `nlll` gave its own results with 8 of its 1,024 threads in this way.
#[test]
fn a_variant_cannot_pass_on_what_an_earlier_launch_left_in_shared_memory() {
    let run = tune("-- BARE stale:1:256");
    tells(&run, "Keep your launch");
    tells(&run, "gave other results, with blocks of 128 threads");
}

#[test]
fn results_that_vary_are_compared_within_a_stated_tolerance() {
    let line = "--json -- BARE sum:200:32";
    let kernel = first_kernel(&tune(line));
    assert_eq!([&kernel["best"]["outcome"], &kernel["tolerance"]], [&json!("within_tolerance"), &json!(1e-4)]);

    // These vary by 3%.
    let kernel = first_kernel(&tune_with("MOCK", "wild", line));
    assert_eq!([&kernel["doubt"], &kernel["best"]], [&json!("varies"), &Value::Null]);
    let kernel = first_kernel(&tune_with("MOCK", "wild", &format!("--tolerance 0.05 {line}")));
    assert_eq!(kernel["best"]["block"][0], 128);
}

#[test]
fn a_replay_has_the_variables_of_the_module_and_the_memory_behind_pointers() {
    // The mock's kernel is slow under any block unless `factor` has the program's value.
    assert_near(&first_kernel(&tune("--json -- PROGRAM linked:200:32"))["best"]["us"], 100.0);
}

#[test]
fn memory_moves_to_other_addresses_only_if_it_holds_no_pointers() {
    let answer = tune_with("MOCK", "moved", "--json -- PROGRAM linked:200:32 scale:200:32").json();
    assert_eq!(
        [column(&answer["kernels"], "symbol"), column(&answer["skipped"], "symbol")],
        [json!(["scale"]), json!(["linked"])]
    );
    assert!(answer["skipped"][0]["reason"].as_str().unwrap().contains("could not get the same addresses"));
}
