//! One kernel held against one budget, and what comes of it for a whole build.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::budget::Terms;
use super::restoring::{reaching_occupancy, restoring};
use super::unjudged::Unjudged;
use crate::advice::Assumptions;
use crate::advice::Proposal;
use crate::data::code::CompiledKernel;
use crate::hardware::{Device, Target, WARP};
use crate::model::{Case, Kernel, Launch, Unknown, Verdict, densest_block, max_block_threads};
use crate::questions::check::Fix;
use crate::wording::faults;
use crate::words::{count, number, percent, shorten};

/// Whether a build keeps a [`Budget`](super::Budget).
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Audit {
    /// Every limit that is not kept.
    pub breaches: Vec<Breach>,
    /// The kernels of which it cannot be told.
    pub unjudged: Vec<Unjudged>,
    /// The names of the kernels that no limit applies to.
    pub unguarded: Vec<Arc<str>>,
    /// What the input does not show, and is taken not to break a budget.
    pub conditions: Vec<Unknown>,
    /// How many times a kernel was held against a budget, on one target or GPU.
    pub checked: usize,
    /// What the answer takes for granted.
    #[serde(flatten)]
    pub assumed: Assumptions,
    /// What could not be read or judged.
    pub unread: Vec<String>,
    /// For each file and GPU, the kernels that do not load from that file, while others of their names load.
    #[serde(skip)]
    pub(super) shadowed: BTreeMap<(Arc<str>, String), BTreeSet<String>>,
}

/// One limit that one kernel does not keep.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Breach {
    /// The kernel's name as compiled.
    pub symbol: Arc<str>,
    /// Its name demangled.
    pub name: Arc<str>,
    /// What it was compiled for.
    pub arch: Option<Target>,
    /// The GPU, where the budget names GPUs.
    pub gpu: Option<String>,
    /// The budget's key, `launches` for a kernel that cannot run as the budget describes it, or `host` for one that
    /// is built for another processor.
    pub limit: &'static str,
    /// What was found, with the numbers.
    pub message: String,
    /// What would keep the limit.
    pub fixes: Vec<Fix>,
}

impl Audit {
    pub(super) fn provide(&mut self, condition: Unknown) {
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }

    /// A library may have a copy of a kernel for each generation, of which one has to load.
    pub(super) fn note_namesake(&mut self, kernel: &CompiledKernel, gpu: &Device) {
        let place = (Arc::clone(&kernel.file), gpu.short_name().to_owned());
        self.shadowed.entry(place).or_default().insert(kernel.short_name());
    }

    /// Says once what several tables have found.
    pub(super) fn finish(&mut self) {
        let mut seen = foldhash::HashSet::default();
        let key = |breach: &Breach| (Arc::clone(&breach.symbol), breach.gpu.clone(), breach.message.clone());
        self.breaches.retain(|breach| !breach.is_about_loading() || seen.insert(key(breach)));
        for ((file, gpu), names) in std::mem::take(&mut self.shadowed) {
            let (kernels, first) = (count(names.len(), "kernel"), names.first().map_or("", String::as_str));
            self.assumed.note([format!(
                "{gpu} does not load {kernels} of {file}, such as `{}`, and is taken to use other code of the same name.",
                shorten(first, 80)
            )]);
        }
    }
}

impl Breach {
    fn is_about_loading(&self) -> bool {
        self.limit == "gpus" || self.is_about_machine()
    }

    /// Whether the machine's driver or processor is at fault, which holds for many kernels at once.
    pub(crate) fn is_about_machine(&self) -> bool {
        matches!(self.limit, "drivers" | "host")
    }

    pub(super) fn new(kernel: &CompiledKernel, gpu: Option<&Device>, limit: &'static str, message: String) -> Self {
        let (symbol, name) = (Arc::clone(&kernel.symbol), Arc::clone(&kernel.name));
        let gpu = gpu.map(|gpu| gpu.short_name().to_owned());
        Self { symbol, name, arch: kernel.arch, gpu, limit, message, fixes: Vec::new() }
    }
}

/// One kernel before one budget. A limit that its known figures break is broken, whatever the unknown ones are.
pub(super) struct Hearing<'a> {
    pub terms: &'a Terms,
    pub kernel: &'a CompiledKernel,
    pub named: Option<&'a Device>,
    pub targets: Option<&'a [Target]>,
    pub audit: &'a mut Audit,
}

impl Hearing<'_> {
    /// `model` is the GPU whose rules apply, where the target is known.
    pub fn judge(mut self, model: Option<&Device>) {
        self.audit.checked += 1;
        let before = self.audit.breaches.len();
        let case = model.map(|gpu| case_for(self.terms, self.kernel, gpu));
        let unknowns = [self.hold_registers(case.as_ref()), self.hold_spills(), self.hold_launch(case.as_ref())];
        let unknown = unknowns.into_iter().flatten().next().filter(|_| self.audit.breaches.len() == before);
        self.audit.unjudged.extend(unknown.map(|unknown| Unjudged::new(self.kernel, self.named, unknown)));
    }

    /// Like the others of its kind, it gives what kept it from deciding.
    fn hold_registers(&mut self, case: Option<&Case<'_>>) -> Option<Unknown> {
        let (most, kernel) = (self.terms.max_regs?, self.kernel.kernel());
        let regs = kernel.bounds_of(kernel.regs);
        let Some(is_kept) = regs.is_at_most(most) else {
            return Some(if kernel.regs.is_some() { Unknown::Linking } else { Unknown::Registers { most: None } });
        };
        if !is_kept {
            let cap = case.and_then(|case| case.propose_cap(most));
            self.breach("max_regs", format!("{} registers, over {most}", regs.least), cap);
        }
        None
    }

    fn hold_spills(&mut self) -> Option<Unknown> {
        let (most, kernel) = (self.terms.max_spills?, self.kernel.kernel());
        let shown = self.kernel.all_spill_stores().or(kernel.stack);
        let mut bytes = kernel.bounds_of(shown);
        if kernel.regs.is_none() {
            // Spills come with the registers.
            bytes.most = u32::MAX;
        }
        let Some(is_kept) = bytes.is_at_most(most) else {
            let hidden = kernel.open_figures().into_iter().find(|&unknown| unknown != Unknown::LaunchBounds);
            return hidden.or(Some(Unknown::Stack));
        };
        if !is_kept {
            let what = if self.kernel.spill_stores.is_some() { "spills" } else { "stack" };
            self.breach("max_spills", format!("{} of {what}, over {}", count(bytes.least, "byte"), number(most)), None);
        }
        None
    }

    fn hold_launch(&mut self, case: Option<&Case<'_>>) -> Option<Unknown> {
        let terms = self.terms;
        let has_floor =
            terms.min_blocks_per_sm.is_some() || terms.min_occupancy.is_some() || terms.min_block_threads.is_some();
        if !has_floor && terms.block.is_none() && terms.dynamic_smem.is_none() {
            return None;
        }
        let Some(case) = case else { return Some(Unknown::Target) };
        let before = self.audit.breaches.len();
        self.hold_floors(case);
        if let Some(&rule) = case.broken_rules().first().filter(|_| self.audit.breaches.len() == before) {
            self.breach("launches", format!("no block launches: {}", faults::summary(case, rule)), restoring(case, 1));
        }
        let mut hidden = case.kernel.open_figures();
        if hidden.pop_if(|last| *last == Unknown::LaunchBounds).is_some() {
            self.audit.provide(Unknown::LaunchBounds);
        }
        match case.verdict() {
            Verdict::Depends(unknowns) if hidden.is_empty() => unknowns.first().copied(),
            _ => hidden.first().copied(),
        }
    }

    fn hold_floors(&mut self, case: &Case<'_>) {
        let (terms, arch) = (self.terms, &case.device.arch);
        let (blocks, threads, share) = (case.blocks(), count(case.threads(), "thread"), case.occupancy().fraction());
        if let Some(least) = terms.min_blocks_per_sm.or(terms.block.map(|_| 1)).filter(|&least| blocks < least) {
            let message = format!("{} per SM at {threads}, under the minimum of {least}", count(blocks, "block"));
            self.breach("min_blocks_per_sm", message, restoring(case, least));
        }
        if let Some(least) = terms.min_occupancy.filter(|&least| share < least) {
            let message = format!("{} occupancy at {threads}, under the minimum of {}", percent(share), percent(least));
            self.breach("min_occupancy", message, reaching_occupancy(case, least, terms.block.is_some()));
        }
        let largest = max_block_threads(arch, &case.kernel);
        if let Some(least) = terms.min_block_threads.filter(|&least| largest < least) {
            let message = format!("largest block {}, under {}", count(largest, "thread"), number(least));
            self.breach("min_block_threads", message, restoring(&case.with_threads(least, 0), 1));
        }
    }

    fn breach(&mut self, limit: &'static str, message: String, remedy: Option<Proposal<'_>>) {
        let fixes = Vec::from_iter(remedy.map(|remedy| remedy.tried(&self.kernel.subject(self.targets))));
        self.audit.breaches.push(Breach { fixes, ..Breach::new(self.kernel, self.named, limit, message) });
    }
}

/// At the budget's block, or the one that the kernel requires, or else its best.
pub(super) fn case_for<'gpu>(terms: &Terms, kernel: &CompiledKernel, gpu: &'gpu Device) -> Case<'gpu> {
    let Terms { block, dynamic_smem, .. } = *terms;
    let mut case =
        kernel.case(gpu, &Kernel::default(), &Launch { block, dynamic_smem, opt_in: true, ..Launch::default() });
    // A budget says nothing of clusters, so it is taken that the launch gets them right.
    (case.kernel.needs_cluster, case.launch.non_portable_cluster) = (false, true);
    if case.threads() > 0 {
        return case;
    }
    let smallest = case.kernel.launch_bounds.unwrap_or(WARP).min(WARP);
    densest_block(&case, 0, Case::blocks).unwrap_or(case.with_threads(smallest, 0))
}
