//! What is said of a program: its assumptions.

use std::fmt;

use crate::advice::ProgramAssumption;
use crate::words::{code, count, list, number};

const MOST_NAMED: usize = 3;

impl fmt::Display for ProgramAssumption {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&sentence(self))
    }
}

fn sentence(assumption: &ProgramAssumption) -> String {
    use ProgramAssumption::*;
    match assumption {
        ResidencyOnly => {
            "Kernels that share an SM do not slow each other down here, though real kernels do. To simulate the \
             slowdown, give each kernel `sm_share` and `memory_share`."
                .into()
        }
        PacedByDemands => "Kernels slow each other where they share an SM or memory bandwidth. Caches and the \
                           power limit are not modelled."
            .into(),
        NoDemands { entries } => format!(
            "No `sm_share` or `memory_share` is given for {}. Without these keys, a kernel is simulated at full \
             speed and slows no other kernel.",
            some_of(entries)
        ),
        RulesMeasured => "The rules for scheduling blocks were measured on this GPU architecture.".into(),
        RulesCarriedOver { cc } => {
            format!(
                "The rules for scheduling blocks were measured on Hopper GPUs, and are assumed to hold for compute \
                 capability {cc}."
            )
        }
        OneKernelAtATime { cc } => format!("Compute capability {cc} runs one kernel at a time."),
        Note { text } => text.clone(),
        FewerQueues { queues } => {
            format!("This GPU has only {}, so a larger `connections` has no effect.", count(*queues, "hardware queue"))
        }
        UnknownRegisters { entries } => {
            format!(
                "No register count (`regs`) is given for {}, so registers are assumed not to limit the blocks per \
                 SM.",
                some_of(entries)
            )
        }
        LaunchPutOff { entries } => {
            format!(
                "The host launches in order, so {} cannot be launched before the entry above it, whatever `at_us` says.",
                some_of(entries)
            )
        }
        PriorityClamped { entries, least, most } if least == most => {
            format!("This GPU has no stream priorities, so the priority of {} does nothing.", some_of(entries))
        }
        PriorityClamped { entries, least, most } => format!(
            "The priority of {} is clamped to the range from {least} to {most}, as CUDA does.",
            some_of(entries)
        ),
        CarveoutIgnored { entries, cc } => {
            format!("The carve-out hint of {} does nothing on compute capability {cc}.", some_of(entries))
        }
        SpreadAveraged { entries, waves } => format!(
            "To keep the simulation quick, `spread` is ignored for {} from wave {waves} until the last few waves.",
            some_of(entries)
        ),
        UsualGroups { sms } => format!(
            "A cluster must fit within one group of SMs (a GPC). This card's groups are not known, so each is \
             assumed to have {sms} SMs."
        ),
        TypicalGroups => {
            "The groups of SMs (GPCs), which limit clusters, are assumed to match other cards of this model.".into()
        }
        CopyTimesFromSizes { entries } => {
            format!(
                "No duration (`us`) is given for {}, so copy times are estimated from the bytes copied and this \
                 GPU's usual bandwidth.",
                some_of(entries)
            )
        }
        TwoCopyEngines => {
            "The GPU has a copy engine for each direction. While both are busy, a copy to the GPU takes 35% \
             longer, and a copy to the host 10% longer. The real slowdown depends on the machine, and ranges from 0 \
             to 45%."
                .into()
        }
        TurnsAsOnHopper => {
            "Each process keeps the GPU for about 2 ms at a time, as measured on Hopper under Linux.".into()
        }
        CopiesTakeNoRoom => {
            "Memsets and device-to-device copies are queued like kernels, but use none of an SM's resources.".into()
        }
        NodePriorities { entries } => format!(
            "The priority of {} applies only if the graph is instantiated with \
             cudaGraphInstantiateFlagUseNodePriority. If your graph is not, set `node_priorities = false`.",
            some_of(entries)
        ),
        NestedLaunches { grids, pending } => format!(
            "The GPU runs at most {} kernels at once, including kernels that other kernels launch. Up to {} such \
             child launches can be pending.",
            number(*grids),
            number(*pending)
        ),
        PartitionResized { partition, asked, granted } => {
            format!("Partition {} asks for {}, and the driver grants {granted}.", code(partition), count(*asked, "SM"))
        }
        ClientsOnFixedSms => {
            "MPS and MIG are simulated from NVIDIA's documentation, not from measurements. Each client is assumed \
             to stay on a fixed set of SMs."
                .into()
        }
        LaunchedTogether => {
            "Each kernel has its own stream. All kernels are launched in the order given, before any block ends.".into()
        }
        BlockForEachSm { entries } => {
            format!(
                "No `grid` is given for {}, so one block is launched for each SM.",
                list(entries.iter().map(code), "and")
            )
        }
        ModulesLoaded => {
            "Each kernel's code is already loaded. With lazy loading, a kernel's first launch waits until the GPU \
             is idle, unless you set CUDA_MODULE_LOADING=EAGER."
                .into()
        }
        GainUnknown => "Running together may not be faster, because kernels that share an SM slow each other down. To \
                        estimate the gain, give each kernel `block_us`, `sm_share` and `memory_share`."
            .into(),
    }
}

fn some_of(names: &[String]) -> String {
    let others = (names.len() > MOST_NAMED).then(|| count(names.len() - MOST_NAMED, "other"));
    list(names.iter().take(MOST_NAMED).map(code).chain(others), "and")
}
