//! Replays captured launches in another process, so that a variant which faults or never ends costs only that process.
//!
//! This file is warpfit's side, and `serve` the other's. There, `memory` puts a capture on the GPU, and `bench` runs it.

mod bench;
mod memory;
mod messages;
mod serve;
pub(super) mod tools;

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use messages::Request;
pub(crate) use messages::{Baseline, Cache, Checked, Comparison, Loaded, Scramble, Subject, Variant};
use serde::de::DeserializeOwned;
pub use serve::serve;

use super::compiler::interrupt;
use super::cuda::failure;

/// For the driver to start, and to compile a module's PTX.
const TIME_TO_LOAD: Duration = Duration::from_secs(300);
/// Any request may take this long, and `SLOWEST` times as long as its launches are expected to.
const GRACE: Duration = Duration::from_secs(2);
const SLOWEST: f64 = 50.0;
/// How often the time limit and signals are looked at.
const NAP: Duration = Duration::from_millis(50);
/// About what a large GPU restores and compares.
const BYTES_PER_US: f64 = 1e6;

/// Why a request got no answer. The process that had it is gone.
#[derive(Clone, Debug)]
pub(crate) enum Mishap {
    Failed(String),
    NoEnd(Duration),
}

pub(crate) struct Replayer {
    /// A program and its arguments, which end in a call of [`serve`].
    command: Vec<OsString>,
    process: Option<Process>,
    /// What a new process has to load again, and how long its own launch takes.
    subject: Option<(Subject, f64)>,
    /// The changes to its input that are in force.
    scrambles: Vec<Scramble>,
}

impl Replayer {
    pub fn new(command: Vec<OsString>) -> Self {
        Self { process: Process::start(&command).ok(), command, subject: None, scrambles: Vec::new() }
    }

    /// An error where no launch at all can be replayed.
    pub fn greet(&mut self) -> crate::error::Result<()> {
        self.ask(&Request::Greet, TIME_TO_LOAD).map_err(|mishap| match mishap {
            Mishap::Failed(cause) => failure(cause),
            Mishap::NoEnd(limit) => failure(format!("the NVIDIA driver did not answer in {limit:?}")),
        })
    }

    /// `us` is how long the launch took in the program.
    pub fn load(&mut self, subject: Subject, us: f64) -> Result<(Loaded, Baseline), Mishap> {
        (self.subject, self.scrambles) = (Some((subject, us)), Vec::new());
        self.load_again()
    }

    fn load_again(&mut self) -> Result<(Loaded, Baseline), Mishap> {
        let (subject, _) = self.subject.clone().ok_or_else(|| Mishap::Failed("no launch is loaded".into()))?;
        let request = Request::Load(Box::new(subject));
        // The addresses may be taken in one process, and free in the next.
        let loaded = match self.ask(&request, TIME_TO_LOAD) {
            Err(Mishap::Failed(_)) => self.ask(&request, TIME_TO_LOAD),
            loaded => loaded,
        };
        Ok((loaded?, self.learn_after(&self.scrambles.clone())?))
    }

    fn learn_after(&mut self, scrambles: &[Scramble]) -> Result<Baseline, Mishap> {
        for &how in scrambles {
            self.ask::<()>(&Request::Scramble(how), self.limit(1))?;
        }
        self.ask(&Request::Learn, GRACE + self.limit(4))
    }

    /// Goes on with a changed input, if the program's own launch works on that. If it does not, the input is as before.
    pub fn scramble(&mut self, how: Scramble) -> Option<Baseline> {
        self.recover().ok()?;
        let baseline = self.learn_after(&[how]).ok()?;
        self.scrambles.push(how);
        Some(baseline)
    }

    /// Undoes the last change of the input.
    pub fn unscramble(&mut self) -> Result<(), Mishap> {
        let must_undo = self.scrambles.pop().filter(|_| self.process.is_some());
        must_undo.map_or(Ok(()), |how| self.learn_after(&[how]).map(drop))
    }

    /// Starts a new process if the last one is gone.
    pub fn recover(&mut self) -> Result<(), Mishap> {
        if self.process.is_none() { self.load_again().map(drop) } else { Ok(()) }
    }

    pub fn check(&mut self, variant: &Variant) -> Result<Checked, Mishap> {
        self.ask(&Request::Check(variant.clone()), self.limit(1))
    }

    /// The microseconds of each variant in each round.
    pub fn time(&mut self, variants: Vec<Variant>, rounds: usize, cache: Cache) -> Result<Vec<Vec<f64>>, Mishap> {
        let limit = self.limit(variants.len() * rounds);
        self.ask(&Request::Time { variants, rounds, cache }, limit)
    }

    fn limit(&self, launches: usize) -> Duration {
        let us = self.subject.as_ref().map_or(0.0, |(subject, us)| us + subject.snapshot.bytes() as f64 / BYTES_PER_US);
        GRACE + Duration::from_micros((SLOWEST * us * launches as f64) as u64)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request, limit: Duration) -> Result<T, Mishap> {
        let started = || Process::start(&self.command).map_err(|cause| format!("the replay did not start: {cause}"));
        let mut process = self.process.take().map_or_else(started, Ok).map_err(Mishap::Failed)?;
        let reply = process.ask(request, limit)?;
        self.process = Some(process);
        Ok(reply)
    }
}

struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    fn start(command: &[OsString]) -> std::io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(std::io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        // With this set, the host's time would be measured with each launch.
        command.args(arguments).env_remove("CUDA_LAUNCH_BLOCKING");
        // Ctrl-C is for the program and for warpfit, which ends this process itself.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let replies = BufReader::new(child.stderr.take().expect("it was piped"));
        let (sender, lines) = mpsc::channel();
        let texts = replies.split(b'\n').map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into_owned());
        std::thread::spawn(move || texts.filter(|line| !line.is_empty()).try_for_each(|line| sender.send(line)));
        Ok(Self { child, lines })
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request, limit: Duration) -> Result<T, Mishap> {
        let line = serde_json::to_string(request).map_err(|cause| Mishap::Failed(cause.to_string()))? + "\n";
        // A process that has ended shows below, with its last words.
        let _ = self.child.stdin.as_mut().expect("it was piped").write_all(line.as_bytes());
        let (start, mut last_words) = (Instant::now(), String::new());
        loop {
            match self.lines.recv_timeout(NAP) {
                Ok(line) => match serde_json::from_str::<Result<T, String>>(&line) {
                    Ok(reply) => return reply.map_err(Mishap::Failed),
                    Err(_) => last_words = format!(": {line}"),
                },
                Err(RecvTimeoutError::Timeout) if start.elapsed() >= limit => return Err(Mishap::NoEnd(limit)),
                Err(RecvTimeoutError::Timeout) => {
                    interrupt::check().map_err(|error| Mishap::Failed(error.to_string()))?
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Mishap::Failed(format!("the replaying process ended{last_words}")));
                }
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended by itself. Waiting frees the GPU before the next process needs it.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
