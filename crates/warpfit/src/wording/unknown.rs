//! What a verdict turns on, in words.

use crate::front_end::{option, option_set};
use crate::model::Unknown;
use crate::words::{count, distinct, list, number, rounded_size};

/// To stand after "depends on", with the way to settle each.
pub(crate) fn depends_on(unknowns: &[Unknown]) -> String {
    unknowns.iter().map(|&unknown| doubt(unknown)).collect::<Vec<_>>().join("; and on ")
}

/// To stand after "if".
pub(crate) fn conditions(unknowns: &[Unknown]) -> String {
    list(unknowns.iter().map(|&unknown| condition(unknown)), "and")
}

/// The same for many launches at once, so without amounts. It is empty, or starts with ", if".
pub(crate) fn proviso<'a>(unknowns: impl IntoIterator<Item = &'a Unknown>) -> String {
    let unknowns = distinct(unknowns);
    let general = |unknown: &&Unknown| match **unknown {
        Unknown::Driver { .. } => one_driver_for_all(&unknowns),
        Unknown::Registers { .. } => condition(Unknown::Registers { most: None }),
        Unknown::Block { .. } if unknowns.iter().filter(|other| matches!(other, Unknown::Block { .. })).count() > 1 => {
            "no block is larger than the table allows".to_owned()
        }
        Unknown::Grid { .. } => condition(Unknown::Grid { most: None }),
        Unknown::FreeMemory { .. } => "the device memory for the stacks is free".to_owned(),
        other => condition(other),
    };
    let all = distinct(unknowns.iter().map(general));
    if all.is_empty() { String::new() } else { format!(", if {}", list(all, "and")) }
}

fn one_driver_for_all(unknowns: &[&Unknown]) -> String {
    let (mut oldest, mut newest, mut has_floor) = (Some(0), None, false);
    for unknown in unknowns {
        if let Unknown::Driver { oldest: first, newest: last } = **unknown {
            oldest = oldest.zip(first).map(|(one, other)| one.max(other));
            has_floor |= first.is_some();
            newest = newest.into_iter().chain(last).min();
        }
    }
    match newest {
        // "580 or older" alone would drop the floor that another kernel has.
        Some(_) if oldest > newest || (oldest.is_none() && has_floor) => {
            "each GPU has a driver that suits it".to_owned()
        }
        _ => condition(Unknown::Driver { oldest, newest }),
    }
}

/// To stand after "cannot be judged:".
pub(crate) fn gap(unknown: Unknown) -> &'static str {
    match unknown {
        Unknown::Registers { .. } => "the registers are not known, as in PTX, which the driver has yet to compile",
        Unknown::SharedMemory => "the shared memory could not be read",
        Unknown::Block { .. } => "the block is not known",
        Unknown::LaunchAttributes | Unknown::UnreadLaunch => "a launch in the source could not be read",
        Unknown::RefusedOptIn => "its opt-in to more shared memory fails",
        Unknown::DroppedCode => "nvcc left out some of its code",
        Unknown::Grid { .. } => "the grid is not known",
        Unknown::DynamicSmem => "the dynamic shared memory is not known",
        Unknown::Barriers => "the barriers are not known",
        Unknown::Stack => "the stack is not known",
        Unknown::LaunchBounds => "the launch bounds are not known",
        Unknown::Linking => "the code is not linked yet, so its figures are lower bounds; give the linked file",
        Unknown::Target => "the target is not known; name a GPU",
        Unknown::Ptx => "a build log does not show whether there is PTX; give the binary",
        Unknown::Driver { .. } | Unknown::Toolkit => "whether it loads depends on the driver",
        Unknown::DeviceMemory | Unknown::FreeMemory { .. } => "the stacks may not fit in device memory",
        Unknown::SmCount => "the number of SMs is not known",
        Unknown::SmGroups => "the groups of SMs are not known",
    }
}

fn doubt(unknown: Unknown) -> String {
    let live = || option_set("gpu", "live");
    match unknown {
        Unknown::Registers { .. } => {
            format!("the registers, which this code does not fix yet; {} gives them", option("regs"))
        }
        Unknown::SharedMemory => {
            format!("the shared memory, which could not be read; {} gives it", option("static_smem"))
        }
        Unknown::Block { .. } => format!("the block; {} gives it", option("block")),
        Unknown::LaunchAttributes | Unknown::UnreadLaunch | Unknown::RefusedOptIn | Unknown::DroppedCode => {
            format!("whether {}", condition(unknown))
        }
        Unknown::Grid { .. } => format!("the grid; {} gives it", option("grid")),
        Unknown::DynamicSmem => format!("the dynamic shared memory; {} gives it", option("dynamic_smem")),
        Unknown::Barriers => format!("the barriers; {} gives them", option("barriers")),
        Unknown::Stack => format!("the stack; {} gives it", option("stack")),
        Unknown::LaunchBounds => format!("the launch bounds; {} gives them", option("launch_bounds")),
        Unknown::Linking => {
            format!("the registers that linking adds; check the linked file, or give {}", option("regs"))
        }
        Unknown::Target => "what the code was compiled for".to_owned(),
        Unknown::Ptx => {
            "whether the build holds PTX, as nvcc's does by default; a log does not show it, the binary does".to_owned()
        }
        Unknown::Toolkit => "the toolkit that built it".to_owned(),
        Unknown::Driver { .. } => format!("the driver; {} gives it", option("driver")),
        Unknown::DeviceMemory | Unknown::FreeMemory { .. } => {
            format!("whether the card has the memory for the stacks; name the product with its size, or use {}", live())
        }
        Unknown::SmCount => format!("the number of SMs; name the exact product, or give {}", option("sms")),
        Unknown::SmGroups => format!("how this card groups its SMs; {} measures that", live()),
    }
}

fn condition(unknown: Unknown) -> String {
    match unknown {
        Unknown::Registers { most: Some(most) } => format!("a thread has at most {most} registers"),
        Unknown::Registers { most: None } => "each thread uses few enough registers".to_owned(),
        Unknown::SharedMemory => "the shared memory fits".to_owned(),
        Unknown::Block { most } => format!("a block has at most {}", count(most, "thread")),
        Unknown::LaunchAttributes => "the launch attributes, which could not be read, allow it".to_owned(),
        Unknown::UnreadLaunch => "the launches that could not be read fit too".to_owned(),
        Unknown::RefusedOptIn => "the program ignores that its opt-in to more shared memory fails".to_owned(),
        Unknown::DroppedCode => "the code that nvcc left out with a warning fits too".to_owned(),
        Unknown::Grid { most: Some(most) } => format!("the cooperative grid has at most {} blocks", number(most)),
        Unknown::Grid { most: None } => "all blocks of the cooperative grid fit on the GPU at once".to_owned(),
        Unknown::DynamicSmem => "the dynamic shared memory that the launch asks for fits".to_owned(),
        Unknown::Barriers => "a block uses one barrier".to_owned(),
        Unknown::Stack | Unknown::DeviceMemory => "the stacks fit in device memory".to_owned(),
        Unknown::LaunchBounds => "the launch bounds allow this block (a build log does not show them)".to_owned(),
        Unknown::Linking => "the kernel still fits after device linking".to_owned(),
        Unknown::Target => "it is compiled for sm_30 or later".to_owned(),
        Unknown::Ptx => "the build holds PTX".to_owned(),
        Unknown::Driver { oldest: Some(oldest), newest: Some(newest) } if oldest < newest => {
            format!("the driver is from {oldest} to {newest}")
        }
        Unknown::Driver { oldest, newest: Some(only) } if oldest == Some(only) => format!("the driver is {only}"),
        Unknown::Driver { newest: Some(newest), .. } => format!("the driver is {newest} or older"),
        Unknown::Driver { oldest: Some(oldest), .. } => format!("the driver is {oldest} or newer"),
        Unknown::Driver { .. } => "the driver is new enough".to_owned(),
        Unknown::Toolkit => "its toolkit is not too new for the driver".to_owned(),
        Unknown::FreeMemory { bytes } => format!("{} of device memory are free for its stacks", rounded_size(bytes)),
        Unknown::SmCount => "the GPU has enough SMs".to_owned(),
        Unknown::SmGroups => "the card's groups of SMs (GPCs) are large enough".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ceiling_on_the_driver_is_not_given_without_its_floor() {
        let driver = |oldest, newest| Unknown::Driver { oldest, newest };
        let known = [driver(Some(535), None), driver(Some(525), Some(580))];
        assert_eq!(proviso(&known), ", if the driver is from 535 to 580");
        let partly_known = [driver(None, None), driver(Some(525), Some(580))];
        assert_eq!(proviso(&partly_known), ", if each GPU has a driver that suits it");
    }
}
