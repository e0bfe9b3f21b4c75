//! What the search finds. The mock's times are in kernels.c.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::*;

#[test]
fn the_fastest_block_comes_with_its_gain_for_the_kernel_and_for_the_program() {
    // Three launches of 200 µs could take 100 µs each, beside 400 µs of a kernel that is at its best.
    let line = "-- PROGRAM scale:200:32:3 linked:50:128:4";
    let run = tune(&format!("--json {line}"));
    let (answer, kernel) = (run.json(), first_kernel(&run));
    let best = &kernel["best"];
    assert_eq!([&best["block"], &best["grid"]], [&json!([128, 1, 1]), &json!([50, 1, 1])]);
    assert_eq!([&best["same_results"], &best["proved"]], [true, true]);
    assert!(trials(&kernel).any(|trial| trial == best));
    for (value, expected) in
        [(&kernel["us"], 200.0), (&best["us"], 100.0), (&kernel["share"], 0.6), (&answer["saved_share"], 0.3)]
    {
        assert_near(value, expected);
    }
    assert_eq!(answer["kernels"][1]["best"], Value::Null);

    let text = tune(line);
    tells(
        &text,
        "times as fast with blocks of 128 threads, which saves 30% of the program's kernel time. dim3 block(128); dim3 grid(50);",
    );
    tells(&text, "The change is proved safe for any data, and it left the same bits in GPU memory as your launch.");
    tells(&text, "Time of `scale` by block size");
}

#[test]
fn the_model_says_why_a_block_wins() {
    // 7 blocks can use no more than 7 of an H100's 132 SMs.
    tells(&tune("-- PROGRAM scale:7:1024"), "The likely reason is that 7 blocks leave 125 of the 132 SMs idle.");
}

#[test]
fn noise_is_no_gain() {
    let folder = tempfile::tempdir().unwrap();
    let times = folder.path().join("times");
    std::fs::write(&times, "32 1 1 100").unwrap();
    let mut command = command("-- PROGRAM recorded:64x64:16x16");
    command.env("MOCK", "noisy").env("MOCK_TIMES", times);
    tells(&finish(command, b""), "Keep your launch of `recorded`");
}

#[test]
fn the_launch_with_the_sizes_that_took_the_most_time_is_tuned() {
    let run = tune("--json -- PROGRAM scale:1:128 scale:200:32:5");
    let kernel = first_kernel(&run);
    assert_eq!([&kernel["launches"], &kernel["launches_alike"], &kernel["trials"][0]["grid"][0]], [6, 5, 200]);
    assert!(kernel["fix"]["cautions"][0].as_str().unwrap().contains("fits only this size of the problem"));
    assert!(kernel["fix"]["cautions"][1].as_str().unwrap().contains("also makes 1 launch with other sizes"));
}

/// HeCBench's `channelShuffle` and `geglu` go through their sizes in this way.
#[test]
fn a_program_that_goes_from_small_sizes_to_large_ones_is_tuned_at_the_largest() {
    let run = tune("--json -- PROGRAM scale:1:32:12 scale:8:32:12 scale:64:32:12 scale:512:32:20");
    assert_eq!(first_kernel(&run)["trials"][0]["grid"][0], 512);
}

#[test]
fn a_kernel_that_loops_over_its_grid_gets_a_larger_one() {
    let kernel = first_kernel(&tune("--json -- PROGRAM looping:2:128"));
    assert!(kernel["best"]["grid"][0].as_u64().unwrap() >= 132, "{kernel}");
    assert_near(&kernel["best"]["us"], 100.0);
}

#[test]
fn register_caps_are_compiled_and_timed() {
    let kernel = first_kernel(&tune("--json NVCC -- PROGRAM hungry:100:64"));
    let caps: Vec<&Value> = trials(&kernel).filter(|trial| trial["change"] == "registers").collect();
    assert!(
        caps.iter().any(|trial| trial["regs"] == 64) && caps.iter().any(|trial| trial["regs"].as_u64() > Some(128))
    );
    assert!(caps.iter().any(|trial| trial["smem_spilling"] == true), "{kernel}");
    assert_near(&kernel["fix"]["speedup"], 1.5);
    assert!(kernel["fix"]["code"].as_str().unwrap().contains(kernel["best"]["cap"].as_str().unwrap()));
}

#[test]
fn without_ptx_a_block_is_only_checked() {
    let run = tune("-- BARE scale:200:32");
    tells(&run, "with blocks of 128 threads");
    tells(&run, "not proved safe, only checked on this input");
    tells(&run, "Register caps were not tried: the program holds no PTX of this kernel.");
}

#[test]
fn html_has_the_charts_of_every_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("report.html");
    assert_eq!(tune(&format!("--html {} -- PROGRAM scale:200:32 looping:2000:128", page.display())).code, 0);
    let page = std::fs::read_to_string(page).unwrap().replace("<code>", "`").replace("</code>", "`");
    for title in ["`scale` by block size", "`looping` by block size", "`looping` by resident blocks per SM"] {
        assert!(page.contains(title), "no {title} in {page}");
    }
}

/// The mock takes each block's time from the trials of a real kernel on an H100.
#[test]
fn the_gains_of_recorded_kernels_are_found_and_none_is_made_up() {
    let recording = std::fs::File::open(root().join("evidence/launches/h100.jsonl.gz")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (mut gains, mut kept) = (0, 0);
    for line in BufReader::new(flate2::read::GzDecoder::new(recording)).lines() {
        let row: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let own = json!([row["block"], row["us"]]);
        // A block that is wider than the whole grid acts as a narrower one, which the recording lacks.
        let threads = |axis: usize| row["block"][axis].as_u64().unwrap() * row["grid"][axis].as_u64().unwrap();
        let fits = |trial: &&Value| (0..3).all(|axis| trial[0][axis].as_u64().unwrap() <= threads(axis));
        let blocks: Vec<&Value> = row["blocks"].as_array().into_iter().flatten().filter(fits).chain([&own]).collect();
        let us = |trial: &&Value| trial[1].as_f64().unwrap();
        let gain = us(&&own) / blocks.iter().map(us).fold(f64::MAX, f64::min);
        // A gain between these two may or may not be told from the mock's noise.
        if blocks.len() < 5 || (1.02..1.1).contains(&gain) {
            continue;
        }
        let times =
            blocks.iter().map(|trial| format!("{} {} {} {}\n", trial[0][0], trial[0][1], trial[0][2], trial[1]));
        std::fs::write(folder.path().join("times"), times.collect::<String>()).unwrap();
        let [grid, block] = ["grid", "block"].map(|key| format!("{}x{}x{}", row[key][0], row[key][1], row[key][2]));
        let run =
            tune_with("MOCK_TIMES", folder.path().join("times"), &format!("--json -- PROGRAM recorded:{grid}:{block}"));
        let speedup = first_kernel(&run)["fix"]["speedup"].as_f64();
        if gain < 1.1 {
            assert_eq!(speedup, None, "{row}");
            kept += 1;
        } else {
            assert!(speedup > Some(1.0 + 0.8 * (gain - 1.0)), "{speedup:?} of {gain} for {row}");
            gains += 1;
        }
    }
    assert!(gains >= 13 && kept >= 40, "{gains} and {kept}");
}
