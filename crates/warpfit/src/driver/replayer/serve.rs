//! The replaying process: it answers requests until warpfit closes its input.

use std::io::{self, BufRead, Write};
use std::rc::Rc;
use std::sync::mpsc;

use serde_json::{Value, json};

use super::bench::Bench;
use super::messages::{Loaded, Request, Subject};
use super::tools::Tools;
use crate::data::watched::Gpu;
use crate::driver::cuda::{self, failure};
use crate::driver::describe;
use crate::error::Result;
use crate::hardware::Device;

/// Replays launches for the `warpfit tune` that started this process. Replies go to standard error, since a kernel's
/// `printf` goes to standard output.
pub fn serve() -> ! {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = io::stdin().lock().lines().map_while(io::Result::ok);
        lines.for_each(|line| drop(sender.send(line)));
        end_at_once()
    });
    // The driver takes a while to start, which it can do while the program still runs. An error comes again when asked.
    drop(cuda::cards());
    let mut server = Server::default();
    for line in requests {
        let request = serde_json::from_str(&line).map_err(|cause| failure(format!("a request is malformed: {cause}")));
        let reply = request.and_then(|request| server.answer(request)).map_err(|error| error.to_string());
        // With nobody left to read it, the input ends too.
        let _ = io::stderr().write_all(format!("\n{}\n", json!(reply)).as_bytes());
    }
    end_at_once()
}

/// An ordinary exit has the driver wait for a kernel that may never end.
fn end_at_once() -> ! {
    #[cfg(unix)]
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    std::process::exit(0)
}

#[derive(Default)]
struct Server {
    bench: Option<Bench>,
    /// Making a context takes most of a second, so it is kept from one kernel to the next.
    tools: Option<(usize, Rc<Tools>)>,
}

impl Server {
    fn answer(&mut self, request: Request) -> Result<Value> {
        Ok(match (request, &mut self.bench) {
            (Request::Greet, _) => json!(cuda::cards().map(drop)?),
            (Request::Load(subject), _) => json!(self.load(*subject)?),
            (_, None) => return Err(failure("no launch is loaded")),
            (Request::Scramble(how), Some(bench)) => json!(bench.scramble(how)?),
            (Request::Learn, Some(bench)) => json!(bench.learn()?),
            (Request::Check(variant), Some(bench)) => json!(bench.check(&variant)?),
            (Request::Time { variants, rounds, cache }, Some(bench)) => json!(bench.time(&variants, rounds, cache)?),
        })
    }

    fn load(&mut self, subject: Subject) -> Result<Loaded> {
        self.bench = None;
        let cards = cuda::cards()?;
        let devices = cards.iter().map(|&card| describe::reported(card)).collect::<Result<Vec<_>>>()?;
        let ordinal = most_alike(&devices, &subject.gpu);
        let tools = match self.tools.take().filter(|(entered, _)| *entered == ordinal) {
            Some((_, tools)) => tools,
            None => Rc::new(Tools::new(cards[ordinal])?),
        };
        self.tools = Some((ordinal, Rc::clone(&tools)));
        let (device, own) = (&devices[ordinal], subject.own.clone());
        let build = self.bench.insert(Bench::new(tools, device.clone(), subject)?).build(&own)?;
        let (name, cc) = (Some(device.name.to_string()), Some(device.cc().to_string()));
        let gpu = Gpu { device: ordinal as u32, name, cc, sms: device.sms(), ..Gpu::default() };
        let function = &build.call.function;
        Ok(Loaded {
            gpu,
            regs: function.regs,
            static_smem: function.static_smem,
            max_threads: function.max_block_threads,
        })
    }
}

/// The GPU that the program used, or else another of its kind, or else the first.
fn most_alike(devices: &[Device], used: &Gpu) -> usize {
    let is_alike =
        |&ordinal: &usize| devices.get(ordinal).is_some_and(|device| Some(&*device.name) == used.name.as_deref());
    [used.device as usize].into_iter().chain(0..devices.len()).find(is_alike).unwrap_or(0)
}
