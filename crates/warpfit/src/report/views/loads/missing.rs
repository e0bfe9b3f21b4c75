//! What a GPU cannot load, why, and what to do about it.

use std::collections::BTreeSet;

use super::{file_name, spaced};
use crate::data::code::{DriverCause, DriverNeed, Missing, MissingCause, base_name};
use crate::front_end::option;
use crate::hardware::{DriverVersion, Processor};
use crate::questions::loads::TargetList;
use crate::report::document::{Block, Document, Help, Item, Tone};
use crate::wording::loading::wrong_processor;
use crate::words::{code, count, list, shorten};

const GROUPS_SHOWN: usize = 3;
const NAMES_SHOWN: usize = 3;

/// What one GPU does not load.
pub(in crate::report::views) struct Gaps<'a> {
    pub gpu: &'a str,
    pub driver: Option<DriverVersion>,
    pub host: Option<Processor>,
    pub missing: &'a [Missing],
}

impl<'a> Gaps<'a> {
    pub fn of(&self, cause: MissingCause) -> Vec<&'a Missing> {
        self.missing.iter().filter(|group| group.cause == cause).collect()
    }

    /// The kernels without code, with the error that they give and, if given, the targets that mend it.
    pub fn push_without_code(&self, document: &mut Document, to_add: Option<&TargetList>) {
        let mut groups = self.of(MissingCause::NoCode);
        if groups.is_empty() {
            return;
        }
        groups.extend(self.of(MissingCause::ForOtherGpus));
        let (gpu, what) = (self.gpu, kernels_of(&groups));
        let text =
            format!("on {gpu}, launching {what} gives \"no kernel image is available for execution on the device\"");
        let mut item = Item { details: details(&groups), ..Item::new(Tone::Bad, "missing", text) };
        if let Some(to_add) = to_add {
            let text = format!("to run them here, add {} to the build", list(&to_add.targets, "and"));
            item.helps.push(Help::new(text + &toolkit_note(to_add), Some(to_add.nvcc.clone())));
        }
        document.push(Block::Item(item));
    }

    /// The processor that the files which the machine refuses are built for.
    pub fn wrong_processor(&self) -> Option<Processor> {
        self.of(MissingCause::Processor).first()?.host
    }

    pub fn push_wrong_processor(&self, document: &mut Document) {
        let Some((built_for, host)) = self.wrong_processor().zip(self.host) else { return };
        let file = file_name(&self.of(MissingCause::Processor)[0].file);
        let text = format!("{} cannot load {file}: {}", self.gpu, wrong_processor(built_for, self.host));
        let helps = vec![Help::new(format!("get a build for {host}, and ask again about that one"), None)];
        document.push(Block::Item(Item { helps, ..Item::new(Tone::Bad, "processor", text) }));
    }

    /// What the code that the driver refuses needs.
    pub fn wrong_driver(&self) -> Option<DriverNeed> {
        self.missing.iter().filter_map(|group| group.need).reduce(DriverNeed::and)
    }

    /// The code that fits the GPU and not its driver.
    pub fn push_wrong_driver(&self, document: &mut Document) {
        let groups = self.of(MissingCause::Driver);
        let Some(need) = self.wrong_driver() else { return };
        let text = format!("on {}, {}", self.gpu, need.refusal(self.driver));
        let mut item = Item::new(Tone::Bad, "driver", text);
        let is_too_old = self.driver.is_some_and(|driver| driver.cuda() < need.oldest);
        if let Some(error) = need.cuda_error().filter(|_| is_too_old).map(|error| error.1) {
            item.details.push(format!("launching {} gives \"{error}\"", kernels_of(&groups)));
        }
        let install = need.admits(None).then(|| format!("install {}", need.drivers()));
        let helps = install.into_iter().chain(self.rebuild(need).filter(|_| is_too_old));
        item.helps = helps.map(|text| Help::new(text, None)).collect();
        document.push(Block::Item(item));
    }

    /// The other way out of a driver that is too old.
    fn rebuild(&self, need: DriverNeed) -> Option<String> {
        let cuda = self.driver?.cuda();
        match need.cause {
            DriverCause::Toolkit(_) => {
                Some(format!("or get a build made with CUDA {} or older", cuda.last_compatible_toolkit()))
            }
            DriverCause::Ptx(_) => Some(format!(
                "or get a build made with CUDA {cuda} or older, or a CUDA {} build that has machine code for this GPU",
                cuda.last_compatible_toolkit()
            )),
            DriverCause::Zstd => Some("or build without --compress-mode".to_owned()),
            DriverCause::LargeParameters => Some("or pass the large parameters through device memory".to_owned()),
            DriverCause::Tegra => Some("or build for this GPU's own capability".to_owned()),
            DriverCause::Gpu(_) | DriverCause::Target(_) => None,
        }
    }

    /// The kernels that were never meant for this GPU, where they are all that it lacks.
    pub fn push_for_other_gpus(&self, document: &mut Document) {
        let groups = self.of(MissingCause::ForOtherGpus);
        if !groups.is_empty() && self.of(MissingCause::NoCode).is_empty() {
            let text = format!("{} has no code for {} made for other GPUs", self.gpu, kernels_of(&groups));
            document.push(Block::Item(Item { details: details(&groups), ..Item::new(Tone::Plain, "note", text) }));
        }
    }
}

pub(super) fn kernel_count<'a>(groups: impl IntoIterator<Item = &'a Missing>) -> Option<usize> {
    groups.into_iter().map(|group| group.kernels).sum()
}

fn kernels_of(groups: &[&Missing]) -> String {
    kernel_count(groups.iter().copied()).map_or_else(|| "its kernels".to_owned(), |kernels| count(kernels, "kernel"))
}

fn details(groups: &[&Missing]) -> Vec<String> {
    let mut lines: Vec<String> = groups.iter().take(GROUPS_SHOWN).map(|group| detail(group)).collect();
    if groups.len() > GROUPS_SHOWN {
        lines.push(format!("and {}, which {} lists", count(groups.len() - GROUPS_SHOWN, "more group"), option("json")));
    }
    lines
}

fn detail(group: &Missing) -> String {
    let targets = spaced(&group.targets);
    let Some(kernels) = group.kernels else { return format!("there is code only for {targets}") };
    let mut seen = BTreeSet::new();
    let bases = group.names.iter().map(|name| base_name(name)).filter(|&base| seen.insert(base));
    let names: Vec<_> = bases.take(NAMES_SHOWN).map(|base| code(shorten(base, 40))).collect();
    let more = if kernels > names.len() { " and others" } else { "" };
    format!(
        "in {}, {} built only for {targets}: {}{more}",
        code(file_name(&group.file)),
        count(kernels, "kernel") + if kernels == 1 { " is" } else { " are" },
        names.join(", ")
    )
}

fn toolkit_note(targets: &TargetList) -> String {
    match &targets.before_cuda_13[..] {
        [] => String::new(),
        old => format!(" (from before CUDA 13, which dropped {})", list(old, "and")),
    }
}

pub(super) fn spellings(targets: &TargetList) -> Vec<Help> {
    [
        (format!("with nvcc{}", toolkit_note(targets)), targets.nvcc.clone()),
        ("with CMake".to_owned(), format!("-DCMAKE_CUDA_ARCHITECTURES=\"{}\"", targets.cmake)),
        ("with PyTorch".to_owned(), format!("TORCH_CUDA_ARCH_LIST=\"{}\"", targets.torch)),
    ]
    .map(|(text, code)| Help::new(text, Some(code)))
    .into()
}
