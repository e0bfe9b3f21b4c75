//! A fix must do what it says when the user makes it by hand.

use serde_json::{Value, json};
use warpfit::schedule::{Overlap, Reason, Workload, overlap, simulate};
use warpfit::{Device, Resource};

use super::{completed, run_with, workload};
use warpfit::advice::{Edit, KernelEdit};

/// Requires a fix of `kind` with `phrase`, which brings the makespan to about `us`, as `by_hand` does.
#[track_caller]
fn proves(kernels: Value, kind: &str, phrase: &str, us: f64, by_hand: impl FnOnce(&mut Value)) {
    let mut workload = json!({"kernels": completed(kernels)});
    let fixes = run_with("h100", &workload, |_| {}).fixes;
    let fix = fixes.iter().find(|fix| json!(fix.kind) == kind).unwrap_or_else(|| panic!("{fixes:#?}"));
    assert!(fix.description.contains(phrase), "{}", fix.description);
    assert!((fix.makespan_us - us).abs() < 20.0, "{}", fix.makespan_us);
    by_hand(&mut workload);
    assert!((run_with("h100", &workload, |_| {}).makespan_us - fix.makespan_us).abs() < 1.0);
}

#[test]
fn a_carveout_hint() {
    let kernels = json!([{"name": "a", "grid": 132, "block": 128}, {"grid": 132, "block": 128, "dynamic_smem": "48K"}]);
    proves(kernels, "carveout", "set the shared memory carve-out of `a` to 85%", 1000.0, |it| {
        it["kernels"][0]["carveout"] = json!(85)
    });
}

#[test]
fn more_connections_or_breadth_first() {
    let kernels = json!([{"streams": 16, "repeat": 2}]);
    proves(kernels.clone(), "connections", "16 hardware queues", 2000.0, |it| it["connections"] = json!(16));
    proves(kernels, "order", "breadth first", 2000.0, |it| it["kernels"][0]["breadth_first"] = json!(true));
}

#[test]
fn another_order_or_a_priority() {
    let (bulk, long) = (json!({"grid": 1000, "block": 1024}), json!({"name": "long", "block": 1024, "block_us": 3000}));
    let kernels = json!([bulk, long]);
    proves(kernels.clone(), "order", "launch `long` before `k1`", 4000.0, |it| {
        it["kernels"].as_array_mut().unwrap().swap(0, 1)
    });
    proves(kernels, "priority", "priority of stream `2` to -1", 4000.0, |it| it["kernels"][1]["priority"] = json!(-1));
}

#[test]
fn no_order_is_offered_that_breaks_a_dependency() {
    let kernels = json!([{"grid": 1000, "block": 1024}, {"name": "input"}, {"block_us": 3000, "after": "input"}]);
    let fixes = run_with("h100", &json!({"kernels": completed(kernels)}), |_| {}).fixes;
    assert!(fixes.iter().any(|fix| fix.description == "launch `input` before `k1`"));
    assert!(fixes.iter().all(|fix| !fix.description.contains("launch `k3`")));
}

#[test]
fn a_grid_without_its_tail() {
    proves(json!([{"grid": 297, "block": 1024}]), "grid", "264 blocks", 1125.0, |it| {
        (it["kernels"][0]["grid"], it["kernels"][0]["block_us"]) = (json!(264), json!(1125));
    });
}

#[test]
fn a_smaller_block() {
    let kernels = json!([{"grid": 264, "block": 768}, {"grid": 66, "block": 1024}]);
    proves(kernels, "block", "blocks of 512", 1000.0, |it| {
        (it["kernels"][1]["grid"], it["kernels"][1]["block"]) = (json!(132), json!(512));
    });
}

#[test]
fn non_blocking_streams() {
    let kernels = json!([{}, {"stream": 0}]);
    proves(kernels, "non_blocking", "non-blocking", 1000.0, |it| it["kernels"][0]["non_blocking"] = json!(true));
}

#[test]
fn nothing_is_offered_where_nothing_helps() {
    let kernels = completed(json!([{"grid": 528, "block": 1024}, {"grid": 528, "block": 1024, "stream": 1}]));
    assert_eq!(run_with("h100", &json!({"kernels": kernels}), |_| {}).fixes, []);
}

#[test]
fn what_overlap_offers_lets_the_kernels_share() {
    let ask =
        |kernels: [&str; 2]| overlap(&Workload::from_descriptions(kernels).unwrap(), &Device::find("a100").unwrap());
    for (before, phrase, after) in [
        // 32 warps of 48 registers leave a quarter of the file.
        (
            ["block=1024,regs=64", "block=256,regs=64"],
            "registers of `k1` at 48",
            ["block=1024,regs=48", "block=256,regs=64"],
        ),
        // The 108 blocks of 512 threads need the room of 54 blocks of 1,024, out of 216.
        (["block=1024,grid=5000", "block=512"], "`k1` with 162 blocks", ["block=1024,grid=162", "block=512"]),
        (
            ["block=1024,regs=64", "block=1024,regs=64"],
            "`k2` with 54 blocks",
            ["block=1024,regs=64,grid=54", "block=1024,regs=64,grid=54"],
        ),
    ] {
        let answer = ask(before).unwrap();
        assert!(!answer.together && answer.fixes.iter().any(|fix| fix.description.contains(phrase)), "{answer:#?}");
        assert!(ask(after).unwrap().together);
    }
}

fn overlap_on_h100(kernels: [&str; 2]) -> Overlap {
    overlap(&Workload::from_descriptions(kernels).unwrap(), &Device::find("h100").unwrap()).unwrap()
}

#[test]
fn blocks_of_the_same_size_are_not_taken_for_the_waiters_own() {
    // Two blocks have 16 of an SM's 64 warps, and all its registers.
    let answer = overlap_on_h100(["grid=264,block=256,regs=128"; 2]);
    assert_eq!(answer.kernels[1].resource, Some(Resource::Registers));
}

const GEMM: &str = "block=384,regs=168,dynamic_smem=199K,opt_in=true";

#[test]
fn a_grid_gives_up_no_more_blocks_than_it_must() {
    let answer = overlap_on_h100([&format!("grid=132,{GEMM}"), "grid=1,block=640,regs=96"]);
    assert_eq!(answer.fixes[0].edits, [Edit::Kernel { entry: Some(0), change: KernelEdit::Grid(131.into()) }]);
}

#[test]
fn clusters_that_find_no_place_are_not_said_to_lack_registers() {
    let clustered = "grid=20,block=512,regs=113,cluster=2,cooperative=true";
    let answer = overlap_on_h100([&format!("grid=112,{GEMM}"), clustered]);
    assert_eq!((answer.kernels[1].reason, answer.kernels[1].resource), (Some(Reason::ClusterPlace), None));
    assert!(overlap_on_h100([&format!("grid=104,{GEMM}"), clustered]).together);
    assert!(answer.fixes.iter().any(|fix| (104..112).contains(&fix.resident_blocks[0])));
}

#[test]
fn overlap_names_lazy_loading_and_takes_every_launch_key() {
    let answer = overlap_on_h100(["block=128,carveout=-1,launch_bounds=128,min_blocks=2", "block=128"]);
    assert!(
        answer.together && answer.assumed.iter().any(|note| note.to_string().contains("CUDA_MODULE_LOADING=EAGER"))
    );
}

#[test]
fn every_fix_that_is_offered_can_be_applied_and_gives_what_it_says() {
    let gpu = Device::find("h100").unwrap();
    let kernels = json!([
        {"grid": 1000, "block": 1024, "repeat": 2},
        {"grid": 132, "block": 128, "dynamic_smem": "48K", "block_us": 3000, "spread": 0.2},
        {"stream": 0}, {"streams": 12, "repeat": 2},
    ]);
    let asked = workload(&json!({"kernels": completed(kernels)}));
    let fixes = simulate(&asked, &gpu).unwrap().fixes;
    assert!(fixes.len() >= 3, "{fixes:#?}");
    for fix in fixes {
        let edited = asked.edited(&fix.edits, &gpu).unwrap();
        assert_eq!(simulate(&edited, &gpu).unwrap().makespan_us, fix.makespan_us, "{}", fix.description);
    }
}

#[test]
fn no_name_becomes_code_to_paste() {
    let first = json!({"name": "a\nsystem(\"x\"); //", "grid": 132, "block": 128});
    let kernels = completed(json!([first, {"grid": 132, "block": 128, "dynamic_smem": "48K"}]));
    let fixes = run_with("h100", &json!({"kernels": kernels}), |_| {}).fixes;
    let code = fixes[0].code.as_deref().unwrap();
    assert_eq!(code, "cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 85);");
}

/// A fix also spells out the grids and times that follow from its `chosen` edits.
fn is_made_of(edits: &[Edit], chosen: &Value) -> bool {
    let Some((first, rest)) = edits.split_at_checked(chosen.as_array().unwrap().len()) else { return false };
    let follows = |edit: &Edit| matches!(edit, Edit::Time { .. } | Edit::Kernel { change: KernelEdit::Grid(_), .. });
    json!(first) == *chosen && rest.iter().all(follows)
}

/// Recorded after the rules for fixes were chosen, and with the fixes that hang on a race too.
#[test]
fn fixes_for_random_workloads_won_on_an_h200() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../evidence/fixes/h200-workloads.jsonl.gz");
    let lines = flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap());
    let (mut offered, mut withheld) = (Vec::new(), Vec::new());
    for case in serde_json::Deserializer::from_reader(lines).into_iter::<Value>().map(Result::unwrap) {
        let fixes = run_with("h200", &json!({"kernels": case["kernels"]}), |_| {}).fixes;
        for tried in case["fixes"].as_array().unwrap() {
            let gain = 1.0 - tried["us"].as_f64().unwrap() / case["us"].as_f64().unwrap();
            let is_offered = fixes.iter().any(|fix| fix.kernel.is_none() && is_made_of(&fix.edits, &tried["edits"]));
            if is_offered { &mut offered } else { &mut withheld }.push(gain);
        }
    }
    let won = |gains: &[f64]| gains.iter().filter(|&&gain| gain >= 0.01).count();
    let lost = |gains: &[f64]| gains.iter().filter(|&&gain| gain <= -0.01).count();
    for (name, gains) in [("offered", &offered), ("withheld", &withheld)] {
        println!("{name}: {}, of which {} won and {} lost", gains.len(), won(gains), lost(gains));
    }
    assert!(won(&offered) * 100 >= 90 * offered.len());
    assert!(won(&offered) >= 4 * won(&withheld));
}

#[test]
fn another_block_keeps_exactly_the_same_threads() {
    // One-warp blocks run out of block slots, so blocks of 64 threads would halve the waves.
    let block_edits = |grid: Value| {
        let workload = json!({"kernels": completed(json!([{"grid": grid, "block": 32}]))});
        let edits = run_with("h100", &workload, |_| {}).fixes.into_iter().flat_map(|fix| fix.edits);
        edits.filter(|edit| matches!(edit, Edit::Kernel { change: KernelEdit::Block(_), .. })).count()
    };
    assert_eq!(block_edits(json!(8448)), 1);
    assert_eq!(block_edits(json!(8447)), 0);
    assert_eq!(block_edits(json!([64, 132, 1])), 0);
}
