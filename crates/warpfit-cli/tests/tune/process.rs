//! The watched program, and what is left behind.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::*;

#[test]
fn the_program_keeps_its_output_and_its_exit_code() {
    // The values 1 to 7 in turn add up to 25,595.
    let run = tune("-- PROGRAM scale:200:32:2 linked:200:32 exit:1");
    assert_eq!((run.code, run.stdout.as_str()), (1, "scale: 102380\nlinked: 307140\n"));
    tells(&run, "times as fast");
}

#[test]
fn a_kernel_that_is_not_tuned_is_named_with_the_reason() {
    let run = tune("--top 1 -- PROGRAM scale:50:128:9 looping:50:128 host unguarded:50:128");
    tells(&run, "`looping`: Other kernels took more time; --top tunes more of them.");
    tells(&run, "`unguarded`: It is given a pointer to the host's memory.");
    tells(&tune("-- PROGRAM unguarded:400:128"), "`unguarded`: Its launch did not finish in the program");
}

#[test]
fn a_program_that_cannot_write_its_records_is_not_taken_for_one_without_kernels() {
    let run = tune("-- sh -c 'ulimit -f 1; PROGRAM scale:200:32'");
    tells(&run, "it could not write to the temporary folder");
    assert_eq!(run.code, 2);
}

#[test]
fn a_pattern_picks_the_kernels() {
    let line = "--json -- PROGRAM scale:200:32 looping:2:128";
    assert_eq!(column(&tune(&format!("--kernel 'sc*' {line}")).json()["kernels"], "symbol"), json!(["scale"]));
    tune(&format!("--kernel gemm {line}"))
        .refuses("no kernel matches `gemm`; the program launched `looping` and `scale`");
}

#[test]
fn without_a_driver_or_with_cupti_taken_nothing_is_answered() {
    let run = tune_with("LD_LIBRARY_PATH", "", "-- echo started");
    // A machine with a real driver has no way to hide it.
    if run.stdout.is_empty() {
        assert_eq!(run.refuses("no NVIDIA driver was found").stderr.lines().count(), 1);
    }
    tune_with("MOCK", "taken", "-- PROGRAM scale:200:32").refuses("another profiler or a debugger holds CUPTI");
}

#[test]
fn wrong_options_are_refused_before_the_program_starts() {
    for (options, cause) in [
        ("--tolerance 2".into(), "a tolerance is at least 0 and less than 1"),
        ("--source missing.cu --try TILE=8".into(), "missing.cu"),
        (format!("--source {SOURCE} --try 'TILE=$(id)'"), "is not a macro with its values"),
        (format!("--source {SOURCE} --try TILE=8 --block TILES"), "`TILES` is neither a number nor one of the macros"),
        ("--save README.md".into(), "not warpfit's own capture"),
        ("formats/v1/scale.capture".into(), "either a capture or a program"),
    ] {
        assert_eq!(tune(&format!("{options} -- echo started")).refuses(cause).stdout, "");
    }
}

#[test]
fn ctrl_c_starts_the_tuning_and_no_signal_leaves_the_programs_data_behind() {
    for (signal, code, is_tuned) in [("INT", 130, true), ("TERM", 143, false)] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = crate::run::interruptible(&command("-- PROGRAM scale:200:32 wait"));
        let mut child =
            command.env("TMPDIR", folder.path()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "waiting"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        assert!(
            Command::new("kill").args([&format!("-{signal}"), &child.id().to_string()]).status().unwrap().success()
        );
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), stderr.contains("times as fast")), (Some(code), is_tuned), "{stderr}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
