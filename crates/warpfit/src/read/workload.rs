//! Workloads: a file in TOML or JSON, or kernels described on a command line.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::code::{Input, Scan};
use super::stored::{self, Source, Step};
use super::whole::{place, read};
use crate::data::code::{Caveat, CompiledKernel, Inventory, NameIndex, NoPick};
use crate::error::{Error, Result};
use crate::hardware::Device;
use crate::model::{LaunchKey, Setup};
use crate::program::{Entry, Origin, VERSION, Workload};
use crate::words::{closest, distinct, list, sentence};

/// A million kernels with every key take about half of this.
const LARGEST_WORKLOAD: u64 = 512 << 20;

/// What a description takes besides the launch keys.
const TEXT_KEYS: [&str; 3] = ["name", "file", "kernel"];
const NUMBER_KEYS: [&str; 4] = ["block_us", "sm_share", "memory_share", "share_error"];

/// The text that a workload was read from, and its file.
struct Text {
    source: Source,
    path: Option<PathBuf>,
}

impl Origin for Text {
    fn point(&self, entry: Option<usize>, key: &str, error: Error) -> Error {
        let entry = entry.into_iter().flat_map(|index| [Step::Key("kernels"), Step::Index(index)]);
        let steps: Vec<Step<'_>> = entry.chain([Step::Key(key)]).collect();
        let error = self.source.point(&steps, error);
        match &self.path {
            Some(path) => error.at(place(path).display()),
            None => error,
        }
    }

    fn folder(&self) -> Option<&Path> {
        self.path.as_deref()?.parent()
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(out)
    }
}

impl Workload {
    /// Reads a workload in TOML or JSON. `docs/streams.md` lists the keys.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::from_text(bytes, None)
    }

    /// Reads a workload from a file; `-` is standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read(path, LARGEST_WORKLOAD)?;
        Self::from_text(&bytes, Some(path.to_owned())).map_err(|error| error.at(place(path).display()))
    }

    fn from_text(bytes: &[u8], path: Option<PathBuf>) -> Result<Self> {
        if bytes.len() as u64 > LARGEST_WORKLOAD {
            return Err(Error::input("workloads are read up to 512 MiB"));
        }
        let (workload, source) = stored::parse::<Self>(bytes, "workload", VERSION)?;
        Ok(Self { origin: Some(Arc::new(Text { source, path })), ..workload })
    }

    /// Takes the resources of each kernel that names a `file` from the code there that `device` would load.
    pub fn read_files(&mut self, device: &Device) -> Result<()> {
        let folder = self.origin.as_ref().and_then(|origin| origin.folder()).unwrap_or(Path::new("")).to_owned();
        let mut files =
            Files { device, inventories: FxHashMap::default(), picked: FxHashMap::default(), notes: Vec::new() };
        for index in 0..self.kernels.len() {
            let read = files.complete(&mut self.kernels[index], &folder);
            read.map_err(|(key, error)| self.point(Some(index), key, error))?;
        }
        self.notes = distinct(std::mem::take(&mut self.notes).into_iter().chain(files.notes));
        Ok(())
    }

    /// Kernels for [`overlap`](crate::schedule::overlap), each described as in `block=256,regs=64,dynamic_smem=48K`.
    pub fn from_descriptions(descriptions: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut workload = Self::default();
        for (entry, text) in descriptions.into_iter().enumerate() {
            let text = text.as_ref();
            workload.kernels.push(described(text).map_err(|error| error.at(format_args!("kernel {}", entry + 1)))?);
        }
        Ok(workload)
    }
}

/// The files that a workload names, each read once.
struct Files<'a> {
    device: &'a Device,
    inventories: FxHashMap<PathBuf, (Inventory, NameIndex)>,
    /// By file and pattern.
    picked: FxHashMap<(PathBuf, Option<String>), CompiledKernel>,
    notes: Vec<String>,
}

/// An error, with the key whose line it points at.
type Keyed<T> = Result<T, (&'static str, Error)>;

impl Files<'_> {
    fn complete(&mut self, entry: &mut Entry, folder: &Path) -> Keyed<()> {
        let Some(file) = &entry.file else { return Ok(()) };
        let device = self.device;
        let compiled = self.pick(folder.join(file), entry.kernel.clone())?;
        let case = compiled.case(device, &entry.setup.kernel, &entry.setup.launch);
        if compiled.caveats.contains(&Caveat::NeedsCluster) && case.cluster().is_none() {
            return Err(("kernel", Error::input(format!("{} needs a `cluster`", compiled.short_name()))));
        }
        if entry.compiled.replace(compiled.kernel()).is_none() {
            entry.setup.launch = case.launch;
            entry.name.get_or_insert_with(|| entry.kernel.clone().unwrap_or_else(|| compiled.short_name()));
        }
        Ok(())
    }

    /// The one kernel that the pattern picks, as the GPU would load it.
    fn pick(&mut self, path: PathBuf, pattern: Option<String>) -> Keyed<&CompiledKernel> {
        let key = (path, pattern);
        if !self.picked.contains_key(&key) {
            let device = self.device;
            let (inventory, names) = self.inventory(&key.0)?;
            let matching = names.matching(inventory, key.1.as_deref().unwrap_or("*"));
            let compiled = matching.and_then(|matching| matching.pick(device).cloned().map_err(NoPick::into_error));
            let compiled = compiled.map_err(|error| ("kernel", error))?;
            let name = crate::words::code(compiled.short_name());
            self.notes.extend(compiled.caveats.iter().map(|caveat| format!("About {name}: {caveat}.")));
            let hidden_bounds = || format!("A build log does not show the launch bounds of {name} (`launch_bounds`).");
            self.notes.extend(compiled.kernel().hides_bounds().then(hidden_bounds));
            self.picked.insert(key.clone(), compiled);
        }
        Ok(&self.picked[&key])
    }

    fn inventory(&mut self, path: &Path) -> Keyed<&(Inventory, NameIndex)> {
        if !self.inventories.contains_key(path) {
            let scan = Scan::for_gpus(std::slice::from_ref(self.device));
            let inventory = scan.read(&[Input::Path(path)]).map_err(|error| ("file", error))?;
            let loaded = inventory.loaded_by(self.device);
            let notes = inventory.warnings().into_iter().chain(loaded.assumptions());
            self.notes.extend(notes.map(|note| sentence(&note)));
            let names = NameIndex::of(&inventory);
            self.inventories.insert(path.to_owned(), (inventory, names));
        }
        Ok(&self.inventories[path])
    }
}

fn described(text: &str) -> Result<Entry> {
    let (mut own_keys, mut setup, mut seen) = (Map::new(), Setup::default(), Vec::new());
    for (key, value) in pairs(text)? {
        if seen.contains(&key) {
            return Err(Error::input(format!("`{key}` is given twice")));
        }
        seen.push(key.clone());
        if let Some(launch_key) = LaunchKey::named(&key) {
            launch_key.set(&mut setup, value).map_err(|error| error.at(format_args!("`{key}`")))?;
        } else if TEXT_KEYS.contains(&key.as_str()) {
            own_keys.insert(key, value.into());
        } else if NUMBER_KEYS.contains(&key.as_str()) {
            let number = value.parse::<f64>().ok().filter(|number| number.is_finite());
            let number = number.ok_or_else(|| Error::input(format!("`{key}` takes a number, not `{value}`")))?;
            own_keys.insert(key, number.into());
        } else {
            return Err(unknown_key(&key));
        }
    }
    let entry = serde_json::from_value(Value::Object(own_keys)).map_err(|error| Error::input(error.to_string()))?;
    Ok(Entry { setup, ..entry })
}

fn unknown_key(key: &str) -> Error {
    let known = || TEXT_KEYS.into_iter().chain(LaunchKey::ALL.iter().map(|key| key.name)).chain(NUMBER_KEYS);
    Error::input(format!("unknown key `{key}`")).help(match closest(key, known()) {
        Some(likely) => format!("did you mean `{likely}`?"),
        None => format!("the keys are {}", list(known(), "and")),
    })
}

/// Splits at commas and spaces, except within a value such as `16,16` or `gemm<float, 8>`. A flag needs no value.
fn pairs(text: &str) -> Result<Vec<(String, &str)>> {
    let fold = |key: &str| key.trim_start_matches('-').to_ascii_lowercase().replace('-', "_");
    let (mut pairs, mut value_start, mut at) = (Vec::<(String, &str)>::new(), None, 0);
    for word in text.split([',', ' ']) {
        let end = at + word.len();
        match (word.split_once('='), value_start, pairs.last_mut()) {
            _ if word.is_empty() => {}
            (Some((key, value)), ..) => {
                value_start = Some(end - value.len());
                pairs.push((fold(key), value));
            }
            _ if LaunchKey::named(&fold(word)).is_some_and(LaunchKey::is_switch) => {
                value_start = None;
                pairs.push((fold(word), "true"));
            }
            (None, Some(start), Some(last)) => last.1 = &text[start..end],
            _ => {
                let error = Error::input(format!("`{word}` is not KEY=VALUE"));
                return Err(
                    error.help("describe a kernel as in block=256,regs=64 or file=lib.so,kernel=gemm,block=256")
                );
            }
        }
        at = end + 1;
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_hold_commas_and_spaces() {
        let entry = described("name=gemm<float, 8> block=16,16,opt-in,dynamic_smem=64K").unwrap();
        assert_eq!(entry.name.as_deref(), Some("gemm<float, 8>"));
        let launch = entry.setup.launch;
        assert_eq!((launch.block, launch.opt_in, launch.dynamic_smem), (Some([16, 16, 1].into()), true, Some(65_536)));
    }

    #[test]
    fn a_description_with_a_mistake_is_refused() {
        for text in ["256", "block=256,block=128", "blok=256", "regs=many", "block=256,opt_in=2", "block=a"] {
            assert!(described(text).is_err(), "{text}");
        }
    }
}
