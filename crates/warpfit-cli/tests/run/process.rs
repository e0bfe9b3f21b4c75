//! The program comes first: its input, output, signals and exit code, and what is left when something goes wrong.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::{MOCKS, column, command, interruptible, run, run_with, tells};
use crate::common::{finish, warpfit};

/// Starts a line with `wait` in it, and returns once the program is there.
fn waiting(mut command: Command) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = [0; 8];
    child.stdout.as_mut().unwrap().read_exact(&mut said).unwrap();
    assert_eq!(&said, b"waiting\n");
    child
}

fn send(signal: &str, child: &Child) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
}

#[test]
fn input_and_output_pass_through_and_json_has_standard_output_to_itself() {
    let text = finish(command("sh -c 'cat; PROGRAM saxpy:1:32; echo --json \"$1\"' - --top"), b"in\n");
    assert_eq!((text.code, text.stdout.as_str()), (0, "in\n--json --top\n"));
    tells(&text, "Nothing failed: 1 launch ran on NVIDIA H100 80GB HBM3.");
    let json = run("--json -- echo aside");
    assert_eq!((json.code, &json.json()["kernels"], json.stderr.as_str()), (0, &json!([]), "aside\n"));
}

#[test]
fn the_programs_own_failure_is_the_exit_code() {
    for (words, code) in [("matmul:1:512 exit:7", 7), ("exit:2", 2), ("saxpy:1:32 crash", 137)] {
        assert_eq!(command(&format!("-- PROGRAM {words}")).output().unwrap().status.code(), Some(code));
    }
    run("-- ./no-such-program").refuses("cannot start ./no-such-program");
}

#[test]
fn a_failure_is_explained_while_the_program_still_runs() {
    let mut child = waiting(command("-- PROGRAM matmul:1:512 wait"));
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("The launch of `matmul<16, 8>` failed")));
    assert!(child.try_wait().unwrap().is_none());
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert!(!lines.any(|line| line.contains("The launch of")), "it is told once");
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn signals_reach_the_program_and_leave_no_files() {
    for (signal, code, died_of) in [("TERM", Some(143), None), ("USR1", Some(138), None), ("INT", None, Some(2))] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = interruptible(&command("-- PROGRAM saxpy:1:32:0:5 wait"));
        command.env("TMPDIR", folder.path());
        let mut child = waiting(command);
        let _held_open = child.stdin.take();
        send(signal, &child);
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.status.signal()), (code, died_of));
        assert!(String::from_utf8(output.stderr).unwrap().contains("5 launches ran"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn the_program_goes_on_when_warpfit_is_killed_and_its_folder_is_gone() {
    let folder = tempfile::tempdir().unwrap();
    let mut command =
        command(&format!("--save {}/saved -- PROGRAM wait matmul:1:512 grids:500 wait", folder.path().display()));
    command.env("TMPDIR", folder.path());
    let mut child = waiting(command);
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    child.kill().unwrap();
    child.wait().unwrap();
    folder.close().unwrap();
    stdin.write_all(b"\n\n").unwrap();
    assert_eq!(std::io::read_to_string(&mut stdout).unwrap(), "waiting\n");
}

#[test]
fn a_killed_program_leaves_its_counts_its_failures_and_a_recording() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    let mut command = command(&format!("--save {path} -- PROGRAM saxpy:1:32:0:5 wait reduce:1:512 crash"));
    command.env("A_SECRET", "from-the-environment");
    let mut child = waiting(command);
    while std::fs::read_to_string(&file).unwrap().matches("{\"ran\"").count() < 5 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    drop(child.stdin.take());
    let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains("1 call failed, and 5 launches ran") && said.contains("ended with code 137"), "{said}");
    let launches = &warpfit(&format!("trace {path} --launches --json")).json()["launches"];
    assert_eq!(column(launches, "block"), json!(vec![[32, 1, 1]; 5]));
    let saved = std::fs::read_to_string(&file).unwrap();
    assert!(["from-the-environment", "an-argument", "reduce:1:512"].iter().all(|private| !saved.contains(private)));
}

#[test]
fn a_recording_never_costs_a_file_or_the_program() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("script").display().to_string();
    std::fs::write(&path, "echo kept").unwrap();
    run(&format!("--save {path} -- sh {path}")).refuses("would replace a file that is not warpfit's own");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "echo kept");
    let recording = std::fs::read(crate::common::root().join("formats/v1/watched.jsonl")).unwrap();
    std::fs::write(&path, &recording).unwrap();
    run(&format!("--save {path} -- ./no-such-program")).refuses("cannot start");
    assert_eq!(std::fs::read(&path).unwrap(), recording);
    let full = run("--save /dev/full -- PROGRAM saxpy:1:32 wait");
    assert_eq!(full.refuses("the recording ends early").stdout, "waiting\n");
}

#[test]
fn a_limit_on_the_size_of_files_costs_records_and_not_the_program() {
    // In blocks of 512 bytes: too few for the counters, and too few for the entries.
    for (blocks, why) in [(8, "could not write to the temporary folder"), (1100, "lost")] {
        let run = run(&format!("-- sh -c 'ulimit -f {blocks}; PROGRAM grids:9000 wait'"));
        assert_eq!(run.refuses(why).stdout, "waiting\n");
    }
}

#[test]
fn one_line_says_why_a_process_is_not_watched_and_it_runs_all_the_same() {
    for (mock, why) in [("taken", "another profiler or a debugger holds CUPTI"), ("refused", "CUPTI does not work")] {
        let run = run_with("MOCK", mock, "--json -- PROGRAM saxpy:1:32 wait");
        run.refuses(why);
        assert_eq!(run.stderr.lines().filter(|line| *line != "waiting").count(), 1, "{}", run.stderr);
    }
    let untimed = run_with("MOCK", "untimed", "--json --save /dev/null -- PROGRAM saxpy:1:32");
    assert_eq!(untimed.refuses("the recording has no times").json()["launches"], 1);
}

#[test]
fn without_a_driver_or_cupti_one_line_says_so_and_nothing_runs() {
    let empty = tempfile::tempdir().unwrap();
    let mut refusals = vec![
        (run(&format!("--cupti {} -- echo ran", empty.path().display())), "no CUPTI (libcupti.so.13)"),
        (run_with("CUDA_INJECTION64_PATH", "/opt/other.so", "echo ran"), "another profiler is attached"),
    ];
    // A machine with a GPU has a driver whatever the path.
    if !std::path::Path::new("/proc/driver/nvidia").exists() {
        refusals.push((run_with("LD_LIBRARY_PATH", empty.path(), "echo ran"), "no NVIDIA driver"));
    }
    for (run, why) in refusals {
        assert_eq!((run.refuses(why).stderr.lines().count(), run.stdout.as_str()), (1, ""));
    }
}

#[test]
fn cupti_is_found_in_the_programs_python_environment_and_in_a_toolkit() {
    for (place, variable) in
        [("lib/python3.12/site-packages/nvidia/cu13/lib", "UNUSED"), ("extras/CUPTI/lib64", "CUDA_HOME")]
    {
        let prefix = tempfile::tempdir().unwrap();
        for (link, target) in
            [(format!("{place}/libcupti.so.13"), "cupti/libcupti.so.13"), ("bin/python".into(), "program")]
        {
            let link = prefix.path().join(link);
            std::fs::create_dir_all(link.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(MOCKS.join(target), link).unwrap();
        }
        let program = if variable == "CUDA_HOME" { MOCKS.join("program") } else { prefix.path().join("bin/python") };
        let mut command = command(&format!("--json -- {} saxpy:1:32", program.display()));
        command.env("LD_LIBRARY_PATH", MOCKS.join("driver")).env(variable, prefix.path());
        assert_eq!(finish(command, b"").json()["launches"], 1);
    }
}
