//! `warpfit trace`: files, folders, exit codes and output.

use std::fs;
use std::io::Read;

use crate::common::{piped, root, warpfit};

const STREAMS: &str = "examples/profiles/streams.pt.trace.json.gz";
const COMPILED: &str = "fixtures/profiles/compiled.pt.trace.json.gz";

fn unpacked(path: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(fs::File::open(root().join(path)).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn the_summary_has_the_answer_first_and_launches_only_on_request() {
    let run = warpfit(&format!("trace {STREAMS}"));
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    assert!(run.stdout.lines().next().unwrap().starts_with("A step takes 7.49 ms"));
    run.says("What to change").says("Why kernels waited");
    assert!(warpfit(&format!("trace {COMPILED} --json")).json().get("launches").is_none());
    assert_eq!(warpfit(&format!("trace {COMPILED} --launches --csv")).stdout.lines().count(), 1 + 3);
}

/// No kernel gets shorter in a graph, so only more overlap can win more than the idle time.
#[test]
fn a_gain_beyond_the_idle_time_says_where_it_comes_from() {
    for (profile, has_streams) in [(STREAMS, true), ("fixtures/profiles/eager.jax.trace.json.gz", false)] {
        let answer = warpfit(&format!("trace {profile} --json")).json();
        let (first, idle_us) = (&answer["advice"][0], answer["step"]["idle_us"].as_f64());
        assert_eq!(
            (first["lever"].as_str(), first["gain"]["high_us"].as_f64() > idle_us),
            (Some("graphs"), has_streams)
        );
        assert_eq!(warpfit(&format!("trace {profile}")).stdout.contains("streams could then overlap"), has_streams);
    }
}

#[test]
fn a_launch_that_would_fail_elsewhere_is_exit_1() {
    let run = warpfit("trace fixtures/profiles/transformer.pt.trace.json.gz --gpu rtx4090");
    assert_eq!(run.says("would fail on RTX 4090").says("101,376").code, 1);
    assert_eq!(warpfit(&format!("trace {COMPILED} --gpu rtx4090")).says("All 3 launches would fit").code, 0);
    warpfit("trace fixtures/profiles/nvprof.txt --gpu h100").says("only launch would fit H100");
}

#[test]
fn a_folder_of_ranks_is_one_answer() {
    let folder = tempfile::tempdir().unwrap();
    let text = String::from_utf8(unpacked(COMPILED)).unwrap();
    let on_second_gpu = text.replace(r#""id": 0,"#, r#""id": 1,"#).replace(r#""device": 0"#, r#""device": 1"#);
    for (name, content) in [("rank10.json", on_second_gpu.as_str()), ("rank2.json", &text), ("notes.txt", "lr 0.1")] {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let command = format!("trace '{}' --json", folder.path().display());
    let (run, one) = (warpfit(&command), warpfit(&format!("trace {COMPILED} --json")).json());
    let both = run.json();
    assert_eq!((run.code, &both["launch_count"], &both["kernels"][0]["launch_count"]), (0, &6.into(), &2.into()));
    assert_eq!(both["kernels"][0]["share"], one["kernels"][0]["share"]);
    assert_eq!((&both["profiles"][0]["device"], &both["profiles"][1]["device"]), (&0.into(), &1.into()));
    assert!(both["skipped"][0].as_str().unwrap().ends_with("notes.txt"));
    assert_eq!(warpfit(&format!("{command} --device 1")).json()["launch_count"], 3);
    warpfit(&format!("{command} --device 5")).refuses("there are kernels on GPU 0 and 1");
}

#[test]
fn one_bad_input_does_not_lose_the_others() {
    let run = warpfit(&format!("trace {COMPILED} missing.json Cargo.toml --json"));
    assert_eq!(run.refuses("missing.json").refuses("Cargo.toml: this is not a profile").json()["launch_count"], 3);
}

#[test]
fn a_cut_off_profile_is_answered_with_exit_2() {
    let whole = unpacked(STREAMS);
    let run = piped("trace - --json", &whole[..whole.len() * 3 / 4]);
    assert!(run.refuses("cut off").json()["launch_count"].as_u64().unwrap() > 100);
}

#[test]
fn sqlite_is_read_from_a_file_and_from_a_pipe_alike() {
    let folder = tempfile::tempdir().unwrap();
    let (path, bytes) = (folder.path().join("any name"), unpacked("fixtures/profiles/transformer.nsys.sqlite.gz"));
    fs::write(&path, &bytes).unwrap();
    let from_file = warpfit(&format!("trace '{}' --json", path.display())).json();
    assert_eq!(from_file["kernels"], piped("trace - --json", &bytes).json()["kernels"]);
    assert_eq!((&from_file["launch_count"], fs::read_dir(folder.path()).unwrap().count()), (&125.into(), 1));
}

#[test]
fn the_suggested_window_exports_a_workload_that_simulates() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("workload.toml");
    let window = warpfit(&format!("trace {STREAMS} --json")).json()["waits"][0]["window"].clone();
    let run = warpfit(&format!("trace {STREAMS} --window {window} --export '{}' --json", path.display()));
    let simulated = warpfit(&format!("simulate '{}' --json", path.display())).json();
    assert_eq!(run.json()["launch_count"], run.json()["export"]["kernels"]);
    let ratio = simulated["makespan_us"].as_f64().unwrap() / run.json()["export"]["recorded_us"].as_f64().unwrap();
    assert!((0.9..1.1).contains(&ratio), "{ratio}");

    let before = fs::read(&path).unwrap();
    warpfit(&format!("trace {STREAMS} --window 9s.. --export '{}'", path.display())).refuses("no kernel ran during");
    warpfit(&format!("trace fixtures/profiles/ncu-raw.csv.gz --export '{}'", path.display())).refuses("no start times");
    warpfit(&format!("trace {STREAMS} --window 5ms..2ms")).refuses("does not end after it starts");
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn a_what_if_is_drawn_below_the_recorded_steps_in_html_and_for_perfetto() {
    let folder = tempfile::tempdir().unwrap();
    let (page, events) = (folder.path().join("step.html"), folder.path().join("step.json"));
    let outputs = format!("--html '{}' --perfetto '{}'", page.display(), events.display());
    let run = warpfit(&format!("trace fixtures/profiles/copies.pt.trace.json.gz --what-if pinned {outputs}"));
    assert_eq!(run.says("A step takes 6.82 ms. With the change `pinned`").code, 0);
    for text in [page, events].map(|path| fs::read_to_string(path).unwrap()) {
        for part in ["\"as recorded\"", "\"pinned\"", "GPU idle", "cudaStreamSynchronize in aten::item"] {
            assert!(text.contains(part), "{part}");
        }
    }
}

#[test]
fn fewer_sms_change_the_waves() {
    let answer = warpfit(&format!("trace {COMPILED} --sms 64 --json")).json();
    // 1,024 blocks of 512 threads, four to an SM.
    assert_eq!(answer["kernels"][0]["waves"], 4.0);
}

#[test]
fn two_runs_are_compared_by_diff_and_never_averaged() {
    let [slow, fast, other] =
        ["smooth", "smooth-fixed", "upload"].map(|name| format!("evidence/steps/{name}.warpfit.gz"));
    assert_eq!(warpfit(&format!("diff {slow} {fast}")).says("Faster. A step takes 131 µs").code, 0);
    assert_eq!(warpfit(&format!("diff {fast} {slow}")).says("allocating or freeing memory").code, 1);
    warpfit(&format!("trace {slow} {other}")).refuses("warpfit diff");
}

#[cfg(unix)]
#[test]
fn a_report_of_nsight_systems_is_exported_by_nsys_where_that_is_installed() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let [report, export, nsys] = ["run.nsys-rep", "export", "nsys"].map(|name| folder.path().join(name));
    fs::write(&report, b"NVIDIA Tegra Profiler Report 2025@3@2\n\0\0\0\0").unwrap();
    fs::write(&export, unpacked("fixtures/profiles/steps.nsys.sqlite.gz")).unwrap();
    let traced = || {
        let mut command = crate::common::command(&format!("trace '{}'", report.display()));
        command.env("PATH", folder.path());
        crate::common::finish(command, b"")
    };
    traced().refuses("nsys");

    let copy = format!("/bin/cp '{}' \"${{argument#*=}}\"", export.display());
    fs::write(&nsys, format!("#!/bin/sh\nfor argument; do case $argument in *.sqlite) {copy};; esac; done\n")).unwrap();
    fs::set_permissions(&nsys, fs::Permissions::from_mode(0o755)).unwrap();
    let exported = warpfit(&format!("trace '{}'", export.display()));
    assert_eq!(traced().stdout.lines().next(), exported.stdout.lines().next());
}
