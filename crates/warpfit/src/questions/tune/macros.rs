//! The search over a source's macros, with a block and a grid that follow them.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::mpsc;

use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::answer::{Change, Reason, Trial};
use super::explorer::Explorer;
use super::formula::Formulas;
use super::launches::covering;
use super::study::{Halt, Study};
use crate::driver::compiler::{Built, Defines, interrupt};
use crate::error::{Error, Result};
use crate::units::Dim3;
use crate::words::{distinct, number};

const MOST_COMBINATIONS: usize = 100_000;
/// With more compiles under way, too many would be picked before the earlier ones are timed.
const MOST_COMPILES: usize = 32;
/// Where so many builds have failed and none has worked, the source is at fault, and not the values.
const FAILURES_TO_GIVE_UP: usize = 8;

/// A source file, values to try for its macros, and the launch that goes with them.
#[derive(Clone, Debug)]
pub struct Macros {
    source: PathBuf,
    choices: Vec<Choice>,
    block: Option<Formulas>,
    grid: Option<Formulas>,
    dynamic_smem: Option<Formulas>,
}

#[derive(Clone, Debug)]
struct Choice {
    name: String,
    values: Vec<String>,
}

impl FromStr for Choice {
    type Err = Error;

    /// Names and values reach nvcc's shell, so they are single words.
    fn from_str(text: &str) -> Result<Self> {
        let malformed = || Error::input(format!("`{text}` is not a macro with its values, like TILE=8,16,32"));
        let (name, values) = text.split_once('=').ok_or_else(malformed)?;
        let (name, values) = (name.trim(), distinct(values.split(',').map(|value| value.trim().to_owned())));
        let is_word = |word: &str, more: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
        };
        let is_name = is_word(name, "_") && !name.starts_with(|c: char| c.is_ascii_digit());
        // C reads a number that starts with 0 as octal, and it may be the end of "1,024".
        let is_value = |value: &String| is_word(value, "_.-") && !matches!(value.as_bytes(), [b'0', b'0'..=b'9', ..]);
        (is_name && values.iter().all(is_value)).then(|| Self { name: name.into(), values }).ok_or_else(malformed)
    }
}

impl Macros {
    /// `tries` are like `TILE=8,16,32`. The rest are formulas in those macros, like `TILE,TILE`. Left out, the block
    /// and the dynamic shared memory are those that were captured, and the grid covers the same threads.
    pub fn new(
        source: PathBuf,
        tries: &[String],
        block: Option<&str>,
        grid: Option<&str>,
        dynamic_smem: Option<&str>,
    ) -> Result<Self> {
        source.metadata().map_err(|cause| Error::io(&source, &cause))?;
        let choices: Vec<Choice> = tries.iter().map(|text| text.parse()).collect::<Result<_>>()?;
        if choices.is_empty() || distinct(choices.iter().map(|choice| &choice.name)).len() < choices.len() {
            return Err(Error::input("name each macro to try once, with all its values, like TILE=8,16,32"));
        }
        let [block, grid, dynamic_smem] = [block, grid, dynamic_smem].map(|text| text.map(Formulas::new).transpose());
        let macros = Self { source, choices, block: block?, grid: grid?, dynamic_smem: dynamic_smem? };
        if macros.combinations() > MOST_COMBINATIONS {
            return Err(Error::input(format!("the macros have over {} combinations", number(MOST_COMBINATIONS))));
        }
        macros.sizes(&macros.defines(0), [1.into(); 2], 0)?;
        Ok(macros)
    }

    fn combinations(&self) -> usize {
        self.choices.iter().map(|choice| choice.values.len()).fold(1, usize::saturating_mul)
    }

    /// For each macro, the place of its value in that combination.
    fn places(&self, mut combination: usize) -> impl Iterator<Item = usize> {
        self.choices.iter().map(move |choice| {
            let place = combination % choice.values.len();
            combination /= choice.values.len();
            place
        })
    }

    fn defines(&self, combination: usize) -> Defines {
        let values = self.choices.iter().zip(self.places(combination));
        values.map(|(choice, place)| (choice.name.clone(), choice.values[place].clone())).collect()
    }

    /// The block, the grid and the dynamic shared memory, given those of the program's own launch.
    fn sizes(&self, defines: &Defines, [block, grid]: [Dim3; 2], smem: u32) -> Result<Option<(Dim3, Dim3, u32)>> {
        let values = |formulas: &Option<Formulas>, most, otherwise: Option<Dim3>| match formulas {
            Some(formulas) => formulas.values(defines, most).map(|values| values.map(Dim3::from)),
            None => Ok(otherwise),
        };
        let new_block = values(&self.block, 3, Some(block))?.filter(|block| block.volume() > 0);
        let new_grid = values(&self.grid, 3, new_block.and_then(|new_block| covering(block, grid, new_block)))?;
        let new_smem = values(&self.dynamic_smem, 1, Some(smem.into()))?;
        Ok(new_block.zip(new_grid).zip(new_smem).map(|((block, grid), smem)| (block, grid, smem.x)))
    }
}

/// A combination that can launch, as far as its block tells.
struct Setting {
    combination: usize,
    block: Dim3,
    grid: Dim3,
    dynamic_smem: u32,
}

impl Setting {
    /// Settings are alike where their macros are, and where they launch about as many threads and blocks.
    fn point(&self, macros: &Macros) -> Vec<f64> {
        let [threads, blocks] = [self.block, self.grid].map(|size| (size.volume().max(1) as f64).log2());
        let places = macros.places(self.combination).map(|place| place as f64);
        places.chain([threads, blocks, threads + blocks]).collect()
    }
}

impl Study<'_> {
    /// Each processor compiles one setting after the other, and the GPU tries them as they come.
    pub(super) fn search_macros(&mut self, macros: &Macros) -> Result<(), Halt> {
        if let Some(doubt) = self.doubt() {
            return Err(Halt::Kernel(Reason::Uncheckable(doubt)));
        }
        let names: Vec<&str> = macros.choices.iter().map(|choice| choice.name.as_str()).collect();
        let source = self.options.compiler.source_to_vary(&macros.source, &names, self.device.cc(), self.deadline)?;
        let (settings, name) = (self.settings(macros)?, self.compiled.name.clone());
        let mut explorer = Explorer::new(settings.iter().map(|setting| setting.point(macros)).collect());
        let compile = |index: usize| (index, source.build(&name, &macros.defines(settings[index].combination)));
        let most_compiles = rayon::current_num_threads().min(MOST_COMPILES);
        let (sender, builds) = mpsc::channel();
        let (mut compiling, mut errors, mut has_compiled) = (0, Vec::new(), false);
        rayon::in_place_scope(|scope| {
            while !self.is_out_of_time() && (has_compiled || errors.len() < FAILURES_TO_GIVE_UP) {
                for index in std::iter::from_fn(|| explorer.next()).take(most_compiles - compiling) {
                    let (sender, compile) = (&sender, &compile);
                    scope.spawn(move |_| drop(sender.send(compile(index))));
                    compiling += 1;
                }
                let Some(first) = builds.iter().take(compiling).next() else { break };
                let done: Vec<_> = [first].into_iter().chain(builds.try_iter()).collect();
                compiling -= done.len();
                interrupt::check()?;
                let (mut indices, mut trials) = (Vec::new(), Vec::new());
                for (index, build) in done {
                    if matches!(build, Ok(None)) && !has_compiled {
                        return Err(Halt::Kernel(Reason::NotInSource));
                    }
                    let build =
                        build.and_then(|built| built.ok_or_else(|| Error::input("the kernel is not in this build")));
                    has_compiled |= build.is_ok();
                    errors.extend(build.as_ref().err().cloned());
                    indices.push(index);
                    trials.push(self.trial_of(macros, &settings[index], build)?);
                }
                indices.into_iter().zip(self.try_all(trials)?).for_each(|(index, speed)| explorer.report(index, speed));
            }
            match errors.into_iter().next().filter(|_| !has_compiled && !self.is_out_of_time()) {
                Some(error) => Err(error.into()),
                None => Ok(()),
            }
        })
    }

    /// In a random order, which is the same each time.
    fn settings(&self, macros: &Macros) -> Result<Vec<Setting>> {
        let (own, mut settings) = (self.own(), Vec::new());
        for combination in 0..macros.combinations() {
            let sizes = macros.sizes(&macros.defines(combination), [own.block, own.grid], own.dynamic_smem)?;
            settings.extend(sizes.map(|(block, grid, dynamic_smem)| Setting {
                combination,
                block,
                grid,
                dynamic_smem,
            }));
        }
        settings.retain(|setting| setting.block.count() <= self.device.arch.max_threads_per_block);
        if settings.is_empty() {
            return Err(Error::input("no combination of the macros gives a block that can launch"));
        }
        settings.shuffle(&mut rand_pcg::Pcg32::seed_from_u64(0));
        Ok(settings)
    }

    fn trial_of(&mut self, macros: &Macros, setting: &Setting, build: Result<Built>) -> Result<Trial, Halt> {
        let Setting { combination, block, grid, dynamic_smem } = *setting;
        let macros = macros.defines(combination).into_iter().collect();
        let trial = Trial { block, grid, dynamic_smem, macros, proved: false, ..self.own().changed(Change::Macros) };
        match build {
            Ok(built) => self.built(trial, built),
            Err(error) => Ok(trial.unbuilt(error.summary())),
        }
    }
}
