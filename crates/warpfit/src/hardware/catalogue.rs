//! The products that we know.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::architecture::numbers;
use super::memory::GIB;
use super::names::{containing, folded, unknown};
use super::{Architecture, Capability, Device, DeviceAssumption, DeviceMemory, slices};
use crate::error::Result;
use crate::words::distinct;

#[derive(Deserialize)]
struct Product {
    name: String,
    aliases: String,
    cc: Capability,
    sms: Option<u32>,
    /// Of cards that nothing but their SM count tells from this one.
    #[serde(deserialize_with = "numbers")]
    other_sms: Vec<u32>,
    /// One size, or the least and the most.
    memory_gib: String,
    #[serde(deserialize_with = "numbers")]
    sm_groups: Vec<u32>,
}

impl From<Product> for Device {
    fn from(product: Product) -> Self {
        let bytes = |gib: &str| (gib.parse::<f64>().expect("gpus.csv has sizes") * GIB as f64) as u64;
        let sizes = product.memory_gib.split_whitespace().map(|gib| DeviceMemory::exactly(bytes(gib)));
        let device = Self {
            name: product.name,
            aliases: product.aliases.split(' ').map(str::to_owned).collect(),
            sms: product.sms,
            memory: sizes.reduce(DeviceMemory::or),
            sm_groups_typical: !product.sm_groups.is_empty(),
            sm_groups: Some(product.sm_groups).filter(|groups| !groups.is_empty()),
            ..Self::of(Architecture::of(product.cc).expect("gpus.csv names known capabilities"))
        };
        device.with_other_sms(product.other_sms)
    }
}

const TABLE: &str = include_str!("gpus.csv");

pub(super) static CATALOGUE: LazyLock<Vec<Device>> = LazyLock::new(|| {
    let mut devices = products_in(TABLE);
    devices.extend(slices::of(&devices));
    devices
});

fn products_in(table: &str) -> Vec<Device> {
    let mut table = csv::Reader::from_reader(table.as_bytes());
    table.deserialize::<Product>().map(|row| row.expect("gpus.csv is well formed").into()).collect()
}

/// The products whose row has `alias` in it. Reading all the others would take longer than a whole `check`.
pub(super) fn mentioning(alias: &str) -> Vec<Device> {
    /// By their rows, for programs that name a GPU in every call.
    static ALREADY_READ: Mutex<BTreeMap<Vec<&str>, Vec<Device>>> = Mutex::new(BTreeMap::new());

    let (titles, rows) = TABLE.split_once('\n').expect("gpus.csv has rows");
    let row_start = |found: usize| rows[..found].rfind('\n').map_or(0, |end| end + 1);
    let alias = alias.to_ascii_lowercase();
    let found = memchr::memmem::find_iter(rows.as_bytes(), &alias).filter(|_| !alias.is_empty());
    let starts = distinct(found.map(row_start));
    let mentions = starts.into_iter().filter_map(|start| rows[start..].lines().next());
    let lines = std::iter::once(titles).chain(mentions).collect();
    let mut already_read = ALREADY_READ.lock().unwrap_or_else(PoisonError::into_inner);
    already_read.entry(lines).or_insert_with_key(|lines| products_in(&lines.join("\n"))).clone()
}

impl Device {
    /// Every product that warpfit knows, oldest first, and then their MIG slices.
    pub fn catalogue() -> &'static [Self] {
        &CATALOGUE
    }

    /// One widely used GPU of each recent generation, oldest first, for saying where else something would run.
    pub(crate) fn well_known() -> impl Iterator<Item = &'static Self> {
        const ALIASES: [&str; 8] = ["v100", "t4", "a100", "rtx3090", "rtx4090", "h100", "b200", "rtx5090"];
        CATALOGUE.iter().filter(|device| ALIASES.contains(&device.aliases[0].as_str()))
    }

    /// The products of this name and capability.
    pub(crate) fn namesakes(name: &str, cc: Capability) -> impl Iterator<Item = &'static Self> {
        let wanted = folded(name);
        CATALOGUE.iter().filter(move |device| device.cc() == cc && folded(&device.name) == wanted)
    }

    /// Says which other SM counts this name is sold with, or that none is known.
    pub(super) fn with_other_sms(self, others: Vec<u32>) -> Self {
        let assumption = match (self.sms, others.is_empty()) {
            (Some(_), true) => None,
            (None, true) => Some(DeviceAssumption::SmsNotListed),
            (taken, false) => Some(DeviceAssumption::SmsDiffer { taken, others }),
        };
        self.assuming(assumption)
    }
}

/// GPUs to show: a list, or the limits of a few side by side.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Devices {
    /// The GPUs.
    pub devices: Vec<Device>,
    #[serde(skip)]
    pub(crate) in_detail: bool,
}

impl Devices {
    /// The limits of these GPUs, side by side.
    pub fn compare(devices: Vec<Device>) -> Self {
        Self { devices, in_detail: true }
    }

    /// The products whose name, alias, family or capability matches `query`; all of them for an empty one.
    pub fn search(query: &str) -> Result<Self> {
        let found = match query.parse::<Capability>().ok().filter(|cc| Architecture::of(*cc).is_some()) {
            _ if query.trim().is_empty() => CATALOGUE.iter().collect(),
            Some(cc) => CATALOGUE.iter().filter(|device| device.cc() == cc).collect(),
            None => containing(query),
        };
        if found.is_empty() {
            return Err(unknown(query));
        }
        Ok(Self { devices: found.into_iter().cloned().collect(), in_detail: false })
    }
}
