//! The SQLite export of Nsight Systems. Its tables and columns vary with the version, so any may be missing.
//! Tables are only scanned, never joined, so that the work is linear in the file.

mod host;
mod tables;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use rusqlite::limits::Limit;
use rusqlite::{Connection, MAIN_DB, OpenFlags};

use self::tables::Fields;
use super::collect::Collector;
use crate::data::profile::{Direction, Operation, Profile, Profiler, Shape, StreamKind, Transfer};
use crate::error::{Error, Result};
use crate::hardware::{Description, WARP};
use crate::words::count;

const HOW_TO_RECORD: &str = "record them, with those inside CUDA graphs:\n\
    nsys profile --trace=cuda,nvtx --cuda-graph-trace=node --export=sqlite --output=profile ./app";
const LONGEST_STRING: i32 = 16 << 20;
const KERNELS: &str = "CUPTI_ACTIVITY_KIND_KERNEL";
/// The `launchType`s of cooperative launches.
const COOPERATIVE: [u32; 2] = [2, 3];
const SETS: &str = "CUPTI_ACTIVITY_KIND_MEMSET";
/// The `srcKind` and `dstKind` of memory that is not pinned.
const PAGEABLE: u32 = 0;
/// The `copyKind` of a copy within one GPU.
const DEVICE_TO_DEVICE: u32 = 8;
/// The `copyKind`s of managed memory's pages.
const MIGRATIONS: std::ops::RangeInclusive<u32> = 11..=13;
/// The `migrationCause` of `cudaMemPrefetchAsync`.
const ASKED_FOR: u32 = 1;

type Strings = HashMap<i64, Arc<str>>;
/// The SMs of each green context, by its process and its id.
type Partitions = HashMap<(u64, u32), u32>;

pub(super) fn open(path: &Path, head: &[u8]) -> Result<Option<Profile>> {
    let length = path.metadata().map_err(|cause| Error::io(path, &cause))?.len();
    // An absolute path cannot be taken for a URI.
    let path = std::path::absolute(path).map_err(|cause| Error::io(path, &cause))?;
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(damaged)?;
    read(&database, is_cut(head, length))
}

pub(super) fn parse(bytes: &[u8]) -> Result<Option<Profile>> {
    let mut database = Connection::open_in_memory().map_err(damaged)?;
    database.deserialize_read_exact(MAIN_DB, bytes, bytes.len(), true).map_err(damaged)?;
    read(&database, is_cut(bytes, bytes.len() as u64))
}

/// Whether the header counts more pages than there are.
fn is_cut(head: &[u8], length: u64) -> bool {
    let field = |at: usize, bytes| head.iter().skip(at).take(bytes).fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let page = if field(16, 2) == 1 { 1 << 16 } else { field(16, 2) };
    page * field(28, 4) > length
}

fn damaged(cause: rusqlite::Error) -> Error {
    Error::input(format!("the SQLite file is damaged or cut off: {cause}")).help("export it again from the .nsys-rep")
}

struct Export<'a> {
    database: &'a Connection,
    collector: Collector,
}

fn read(database: &Connection, cut: bool) -> Result<Option<Profile>> {
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, LONGEST_STRING).map_err(damaged)?;
    // A writable schema makes SQLite read what is left of a file that was cut off; the file stays read-only.
    database.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA writable_schema = ON").map_err(damaged)?;
    let mut export = Export { database, collector: Collector::default() };
    if cut {
        export.collector.warnings.push("the file is cut off; only what is left was read".into());
    } else if export.columns("StringIds")?.is_empty() && export.columns(KERNELS)?.is_empty() {
        return Ok(None);
    }
    let mut strings = HashMap::new();
    export.scan("StringIds", "id value", |_, row| {
        strings.extend(row.get::<i64>("id").zip(row.text("value").map(Arc::from)));
        Ok(())
    })?;
    let partitions = export.partitions()?;
    for table in [KERNELS, "CUPTI_ACTIVITY_KIND_MEMCPY", SETS] {
        export.operations(table, &strings, &partitions)?;
    }
    export.calls(&strings)?;
    export.ranges(&strings)?;
    export.streams()?;
    export.gpus()?;
    if !export.columns("CUPTI_ACTIVITY_KIND_GRAPH_TRACE")?.is_empty() {
        let graphs = "CUDA graphs were recorded whole, so their kernels are missing: add --cuda-graph-trace=node.";
        export.collector.assumptions.push(graphs.into());
    }
    export.collector.finish(Profiler::NsightSystems, HOW_TO_RECORD).map(Some)
}

impl Export<'_> {
    fn partitions(&mut self) -> Result<Partitions> {
        let mut partitions = Partitions::new();
        self.scan("TARGET_INFO_CUDA_CONTEXT_INFO", "processId contextId numMultiprocessors", |_, row| {
            let sms = row.get("numMultiprocessors").filter(|&sms| sms > 0);
            partitions.extend(row.get("processId").zip(row.get("contextId")).zip(sms));
            Ok(())
        })?;
        Ok(partitions)
    }

    fn operations(&mut self, table: &str, strings: &Strings, partitions: &Partitions) -> Result<()> {
        // `cacheConfig` is left alone: exports say "prefer shared" of kernels that have no preference.
        let columns = "start end deviceId streamId correlationId globalPid demangledName shortName launchType \
            registersPerThread gridX gridY gridZ blockX blockY blockZ clusterX clusterY clusterZ \
            staticSharedMemory dynamicSharedMemory sharedMemoryExecuted contextId greenContextId \
            bytes copyKind srcKind dstKind graphId graphNodeId channelId migrationCause";
        let (mut untimed, mut unsized_context) = (0_u64, false);
        self.scan(table, columns, |collector, row| {
            let Some((start, duration)) = row.times() else {
                untimed += 1;
                return Ok(());
            };
            let (process, device, stream) = (row.process(), row.get("deviceId").unwrap_or(0), row.get("streamId"));
            let green = row.get::<u32>("greenContextId").filter(|&context| context > 0);
            // A context under MPS may have fewer SMs too.
            let sms = green.or(row.get("contextId")).and_then(|context| partitions.get(&(process, context)).copied());
            unsized_context |= green.is_some() && sms.is_none();
            if let Some((stream, context)) = stream.zip(green) {
                let track = collector.track(process, device);
                track.partitions.insert(context, sms);
                track.streams.entry(stream).or_default().partition = Some(context);
            }
            let operation = Operation {
                shape: (table == KERNELS).then(|| collector.shape(Shape { sms, ..shape(row, strings) })),
                transfer: (table != KERNELS).then(|| transfer(row, table)),
                stream,
                start,
                duration: Some(duration),
                correlation: row.get("correlationId").unwrap_or(0),
                channel: row.get("channelId"),
                graph: graph(row),
                ..Operation::default()
            };
            collector.operation(process, device, operation)
        })?;
        if untimed > 0 {
            self.collector
                .warnings
                .push(format!("{table} has {} without a valid start and end", count(untimed, "row")));
        }
        if unsized_context && table == KERNELS {
            let note = "Some kernels ran in green contexts, and this export does not say with how many SMs. Those \
                        kernels are assumed to have had every SM.";
            self.collector.assumptions.push(note.into());
        }
        Ok(())
    }

    fn streams(&mut self) -> Result<()> {
        self.scan("TARGET_INFO_CUDA_STREAM", "streamId processId priority flag", |collector, row| {
            let (Some(id), Some(process)) = (row.get("streamId"), row.get("processId")) else { return Ok(()) };
            for (_, track) in collector.tracks.range_mut((process, 0)..=(process, u32::MAX)) {
                let stream = track.streams.entry(id).or_default();
                // Negative priorities are stored as unsigned 32-bit numbers.
                stream.priority = row.get::<i64>("priority").map(|priority| priority as i32);
                stream.kind = match row.get("flag") {
                    Some(1) => StreamKind::Blocking,
                    Some(3) => StreamKind::LegacyDefault,
                    _ => StreamKind::NonBlocking,
                };
            }
            Ok(())
        })
    }

    fn gpus(&mut self) -> Result<()> {
        let mut gpus: HashMap<u32, Description> = HashMap::new();
        let columns = "id name smCount computeMajor computeMinor maxWarpsPerSm maxBlocksPerSm maxRegistersPerSm \
            maxShmemPerSm maxShmemPerBlockOptin";
        self.scan("TARGET_INFO_GPU", columns, |_, row| {
            gpus.extend(row.get("id").map(|id| (id, description(row))));
            Ok(())
        })?;
        // A process numbers only the GPUs that it can see.
        let mut seen_as: HashMap<(u64, u32), u32> = HashMap::new();
        self.scan("TARGET_INFO_CUDA_DEVICE", "gpuId cudaId pid", |_, row| {
            seen_as.extend(row.get("pid").zip(row.get("cudaId")).zip(row.get("gpuId")));
            Ok(())
        })?;
        for (key, track) in &mut self.collector.tracks {
            track.device = seen_as.get(key).copied().unwrap_or(track.device);
            track.gpu = gpus.get(&track.device).cloned().unwrap_or_default();
        }
        Ok(())
    }
}

fn shape(row: &Fields, strings: &Strings) -> Shape {
    let name = ["demangledName", "shortName"].into_iter().find_map(|column| strings.get(&row.get(column)?));
    let static_smem: Option<u32> = row.get("staticSharedMemory");
    Shape {
        name: name.cloned().unwrap_or_else(|| "(unnamed)".into()),
        grid: row.dimensions(["gridX", "gridY", "gridZ"]),
        block: row.dimensions(["blockX", "blockY", "blockZ"]),
        regs: row.get("registersPerThread").filter(|&regs| regs > 0),
        smem: static_smem.and_then(|fixed| fixed.checked_add(row.get("dynamicSharedMemory")?)),
        static_smem,
        smem_config: row.get("sharedMemoryExecuted").filter(|&bytes| bytes > 0),
        cluster: row.dimensions(["clusterX", "clusterY", "clusterZ"]).filter(|cluster| cluster.volume() > 1),
        cooperative: row.get("launchType").is_some_and(|kind| COOPERATIVE.contains(&kind)),
        ..Shape::default()
    }
}

fn transfer(row: &Fields, table: &str) -> Transfer {
    let direction = match row.get::<u32>("copyKind") {
        _ if table == SETS => Direction::Set,
        // Each to or from plain memory, an array, and managed memory.
        Some(1 | 3 | 11) => Direction::ToDevice,
        Some(2 | 4 | 12) => Direction::ToHost,
        _ => Direction::OnDevice,
    };
    let pageable = [row.get("srcKind"), row.get("dstKind")].contains(&Some(PAGEABLE));
    let kind = row.get("copyKind");
    let is_migration =
        kind.is_some_and(|kind| MIGRATIONS.contains(&kind)) && row.get("migrationCause") != Some(ASKED_FOR);
    Transfer {
        is_migration,
        ..Transfer::new(direction, row.get("bytes"), pageable && !is_migration, kind == Some(DEVICE_TO_DEVICE))
    }
}

/// The upper half of a node's id is its graph's.
fn graph(row: &Fields) -> Option<u32> {
    let of_node = || row.get::<u64>("graphNodeId").map(|node| (node >> 32) as u32);
    row.get("graphId").or_else(of_node).filter(|&graph| graph > 0)
}

fn description(row: &Fields) -> Description {
    let given = |column| row.get::<u32>(column).filter(|&figure| figure > 0);
    let cc = given("computeMajor").zip(row.get::<u32>("computeMinor"));
    Description {
        name: row.text("name"),
        cc: cc.and_then(|(major, minor)| format!("{major}.{minor}").parse().ok()),
        sms: given("smCount"),
        max_threads_per_sm: given("maxWarpsPerSm").map(|warps| warps.saturating_mul(WARP)),
        max_blocks_per_sm: given("maxBlocksPerSm"),
        regs_per_sm: given("maxRegistersPerSm"),
        smem_per_sm: given("maxShmemPerSm"),
        smem_per_block_optin: given("maxShmemPerBlockOptin"),
        ..Description::default()
    }
}
