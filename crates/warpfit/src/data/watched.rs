//! What `warpfit run` sees of a program, as entries of one line of JSON each.
//!
//! The probe writes them, and a saved recording is a [`Header`] and then the same entries. Ids and CUPTI's numbers
//! hold within one process. Times are nanoseconds on CUPTI's clock.

use serde::{Deserialize, Serialize};

use crate::hardware::{Description, DeviceMemory, DriverVersion};
use crate::model::CachePreference;

#[cfg(feature = "gpu")]
pub(crate) const FORMAT: &str = "warpfit.watched";
/// Version 2 only added keys and entries, so a recording of version 1 is read as it is.
pub(crate) const VERSION: u32 = 2;

/// Gives the types of this format their derives. What is not known is left out of a line.
macro_rules! entries {
    ($($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub(crate) struct $name { $($(#[$note])* pub $field: $type,)* }
    )*};
}

/// Any line of a recording: the first is the header.
#[cfg(all(test, feature = "gpu"))]
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "only its schema is used")]
pub(crate) enum Line {
    Header(Header),
    Entry(Box<Entry>),
}

/// One line after the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Process(Process),
    Trouble(Trouble),
    Gpu(Gpu),
    Module(Module),
    Kernel(Kernel),
    Launch(Launch),
    Graph(Graph),
    Failure(Failure),
    WentOn(WentOn),
    NextLaunch(NextLaunch),
    Count(Count),
    Call(Call),
    Range(Range),
    Executed(Executed),
    Ran(Ran),
    Copy(Copy),
    Clone(NodeClone),
    Stream(Stream),
    Context(Context),
}

entries! {
    /// The first line of a recording.
    Header {
        format: String,
        version: u32,
    }

    /// The entries from here to the next such line are this process's.
    Process {
        /// In the order in which the processes first used CUDA.
        #[serde(default)]
        number: u32,
        pid: u32,
        program: Option<String>,
        /// The driver's version of CUDA, as in 13000.
        cuda: Option<u32>,
    }

    /// Why some of a process was not seen.
    Trouble {
        cause: Cause,
        /// CUPTI's.
        error: Option<u32>,
    }

    /// A GPU as the driver describes it.
    Gpu {
        device: u32,
        name: Option<String>,
        cc: Option<String>,
        sms: Option<u32>,
        /// Bytes.
        memory: Option<u64>,
        max_threads_per_sm: Option<u32>,
        max_blocks_per_sm: Option<u32>,
        regs_per_sm: Option<u32>,
        smem_per_sm: Option<u32>,
    }

    /// Code that was given to the driver. A saved recording has no code, and none of these.
    Module {
        id: u64,
        device: Option<u32>,
        /// The program or library that loaded it.
        by: Option<String>,
        file: Option<String>,
        /// Its offset and length in `file`.
        range: Option<[u64; 2]>,
        /// The name of the probe's copy of it.
        copy: Option<String>,
    }

    /// A kernel with its attributes as they stood. One whose code did not load has none.
    Kernel {
        id: u64,
        symbol: Option<String>,
        device: Option<u32>,
        module: Option<u64>,
        regs: Option<u32>,
        static_smem: Option<u32>,
        stack: Option<u32>,
        /// The largest block that its registers and its bounds allow.
        max_threads: Option<u32>,
        max_dynamic_smem: Option<u32>,
        carveout: Option<u32>,
        cache_preference: Option<CachePreference>,
        /// Where it is set, `max_dynamic_smem` does not count.
        smem_mode: Option<SmemMode>,
        /// 1 for yes, as the driver gives it.
        needs_cluster: Option<u32>,
        /// 1 for yes.
        non_portable_cluster: Option<u32>,
        /// The cluster that it requires; 0 for none.
        cluster_x: Option<u32>,
        cluster_y: Option<u32>,
        cluster_z: Option<u32>,
        /// These two are read from its code.
        barriers: Option<u32>,
        launch_bounds: Option<u32>,
    }

    /// One way in which a kernel was launched.
    Launch {
        id: u64,
        kernel: u64,
        grid: [u32; 3],
        block: [u32; 3],
        dynamic_smem: u32,
        cluster: Option<[u32; 3]>,
        #[serde(default)]
        cooperative: bool,
        /// It may start before the kernel ahead of it in its stream has ended.
        #[serde(default)]
        dependent: bool,
        /// The rest replace the kernel's attributes, and the stream's priority.
        carveout: Option<u32>,
        priority: Option<i32>,
        smem_mode: Option<SmemMode>,
        non_portable_cluster: Option<bool>,
    }

    /// A graph as it was instantiated, or as it ran after its nodes were changed.
    Graph {
        id: u64,
        /// The launch of each kernel node, and the id of that node.
        launches: Vec<u64>,
        nodes: Vec<u64>,
        /// From node to node. Missing where they would not tell the whole order.
        edges: Option<Vec<[u64; 2]>>,
        programmatic_edges: Vec<[u64; 2]>,
    }

    /// A call that returned an error, about one launch, graph, module or kernel.
    Failure {
        id: u64,
        call: Option<String>,
        error: u32,
        launch: Option<u64>,
        graph: Option<u64>,
        module: Option<u64>,
        kernel: Option<u64>,
        /// What was to be set, and the value: a `CUfunction_attribute` of that kernel, or a `CUlaunchAttributeID` of
        /// the graph's node with that launch.
        attribute: Option<(u32, i32)>,
        /// Its callers as files and offsets, and Python's traceback. A saved recording has neither.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        frames: Vec<(String, u64)>,
        python: Option<String>,
    }

    /// Since the failures above, the process has loaded code, set an attribute, allocated memory or launched a kernel.
    WentOn {}

    /// The launch that a thread made right after a launch that failed.
    NextLaunch {
        failure: u64,
        launch: u64,
    }

    /// More times that a launch, a graph or a failure happened. Id 0 counts entries that were lost.
    Count {
        id: u64,
        times: u64,
    }

    /// A call to the driver that succeeded.
    Call {
        name: String,
        thread: u32,
        correlation: u64,
        start: i64,
        ns: i64,
        launch: Option<u64>,
        stream: Option<u64>,
        event: Option<u64>,
    }

    /// A stretch of a thread's time that the program named through NVTX.
    Range {
        name: String,
        /// Missing for the default domain.
        domain: Option<String>,
        /// The thread on which it began.
        thread: u32,
        start: i64,
        ns: i64,
    }

    /// A kernel and its launch as the GPU got them.
    Executed {
        id: u64,
        symbol: String,
        grid: [u32; 3],
        block: [u32; 3],
        cluster: Option<[u32; 3]>,
        regs: u32,
        static_smem: u32,
        dynamic_smem: u32,
        smem_config: u32,
        carveout: Option<u32>,
    }

    /// A kernel's time on the GPU.
    Ran {
        correlation: u64,
        start: i64,
        ns: i64,
        context: u32,
        stream: u64,
        node: Option<u64>,
        /// The id of an `executed`.
        r#as: u64,
    }

    /// A copy's or a set's time on the GPU.
    Copy {
        correlation: u64,
        start: i64,
        ns: i64,
        context: u32,
        stream: u64,
        node: Option<u64>,
        kind: CopyKind,
        bytes: u64,
        #[serde(default)]
        pageable: bool,
    }

    /// A graph's node runs as a clone, with an id of its own.
    NodeClone {
        node: u64,
        of: u64,
    }

    /// A stream.
    Stream {
        stream: u64,
        context: u32,
        kind: StreamKind,
        priority: i32,
    }

    /// A context.
    Context {
        context: u32,
        device: u32,
        /// Its SMs, if it is a green context.
        green_sms: Option<u32>,
    }
}

macro_rules! kinds {
    ($($(#[$about:meta])* $name:ident { $first:ident $(, $other:ident)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        pub(crate) enum $name { #[default] $first $(, $other)* }
    )*};
}

kinds! {
    /// A fault of the probe's; another profiler; a CUPTI that does not work here; one that cannot give times.
    Cause { Fault, CuptiTaken, CuptiRefused, NoTimes }
    /// A `CUsharedMemoryMode` other than the default.
    SmemMode { RequirePortable, AllowNonPortable, AllowOversized, PreferOversized }
    /// The direction of a copy.
    CopyKind { D2d, H2d, D2h, Set }
    /// How a stream stands to the legacy default stream.
    StreamKind { Blocking, NonBlocking, LegacyDefault }
}

#[cfg(feature = "gpu")]
impl Process {
    pub fn name(&self) -> String {
        format!("{} (process {})", self.program.as_deref().unwrap_or("a program"), self.pid)
    }

    pub fn warning_of(&self, trouble: &Trouble) -> String {
        let (name, error) = (self.name(), trouble.error.map(|error| format!(" (error {error})")).unwrap_or_default());
        match trouble.cause {
            Cause::CuptiTaken => format!("{name} is not watched: another profiler or a debugger holds CUPTI"),
            Cause::CuptiRefused => format!("{name} is not watched: CUPTI does not work with this driver or GPU{error}"),
            Cause::NoTimes => format!("the recording has no times of {name}: CUPTI cannot trace this GPU{error}"),
            Cause::Fault => format!("{name} is no longer watched, after a fault in warpfit's probe"),
        }
    }

    /// What to say once the watching is over, where `lost` of its records are missing.
    pub fn closing_warnings(&self, lost: u64) -> impl Iterator<Item = String> + use<> {
        let (name, records) = (self.name(), crate::words::count(lost, "record"));
        let unwatched = "a process is not watched: it could not write to the temporary folder".to_owned();
        let losses =
            format!("{name} lost {records}: they came too fast, or could not be written to the temporary folder");
        [(self.pid == 0).then_some(unwatched), (lost > 0).then_some(losses)].into_iter().flatten()
    }
}

/// NVIDIA's libraries, which ask what the GPU is before they choose a kernel.
#[cfg(feature = "gpu")]
const NVIDIA_LIBRARIES: [&str; 10] = [
    "libcublas",
    "libcudnn",
    "libcufft",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libcutensor",
    "libnccl",
    "libnvinfer",
    "libnvshmem",
];

#[cfg(feature = "gpu")]
impl Module {
    /// The library of NVIDIA's that holds it or loaded it.
    pub fn nvidia_library(&self) -> Option<&'static str> {
        NVIDIA_LIBRARIES.into_iter().find(|library| self.is_from(library))
    }

    /// Whether the name of the file that holds it, or of the one that loaded it, starts with `library`.
    pub fn is_from(&self, library: &str) -> bool {
        let paths = [&self.file, &self.by].into_iter().flatten();
        paths.filter_map(|path| path.rsplit('/').next()).any(|name| name.starts_with(library))
    }
}

impl Gpu {
    /// `cuda` is the driver's version, as a process has it.
    pub fn description(&self, cuda: Option<u32>) -> Description {
        Description {
            name: self.name.clone(),
            cc: self.cc.as_ref().and_then(|cc| cc.parse().ok()),
            sms: self.sms,
            memory: self.memory.map(DeviceMemory::exactly),
            driver: cuda.map(DriverVersion::from_api),
            max_threads_per_sm: self.max_threads_per_sm,
            max_blocks_per_sm: self.max_blocks_per_sm,
            regs_per_sm: self.regs_per_sm,
            smem_per_sm: self.smem_per_sm,
            ..Description::default()
        }
    }
}
