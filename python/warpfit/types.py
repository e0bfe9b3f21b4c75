# Written by scripts/python-types from formats/schemas/output. Do not edit.
# fmt: off
# ruff: noqa
"""The types of everything in an answer. Attributes are named as the JSON keys are, and None is "not known"."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from ._records import Record


class DeviceAssumption(Record):
    """Something taken for granted about a GPU, or a place where its description and warpfit's tables differ."""
    alias: str | None
    """As it was typed."""
    catalogue: int | None
    """The catalogue's."""
    cause: str | None
    """What the driver said."""
    cc: str | None
    driver: list[int] | int | None
    given: int | None
    """What is used."""
    gpu: str | None
    """Its name."""
    key: str | None
    """Its key in a device file."""
    kind: Literal['card_variant', 'sms_differ', 'sms_not_listed', 'name_cut_short', 'mig_slice_not_given', 'unknown_capability', 'limit_as_given', 'no_sms_in_device_query', 'gpu_of_profile', 'no_context', 'sm_groups_not_measured', 'max_block_from_table', 'max_grid_from_table', 'cooperative_from_table', 'sms_from_driver']
    other: str | None
    """The alias of another card of that name."""
    other_sms: int | None
    """Of that card."""
    others: list[int] | None
    """Those of the other cards."""
    sms: int | None
    """Of the card that was picked."""
    stand_in: str | None
    """The one whose rules are used."""
    table: int | list[int] | None
    taken: int | None
    """That of the usual card, which is used; without one, the number is not known."""


Processor: TypeAlias = Literal['x86_64', 'aarch64', 'armv7l', 'ppc64le']


class DeviceMemory(Record):
    """A GPU's memory in bytes: as it is sold, or as a driver reported it. The ends differ where a name has several sizes."""
    least: int
    """Of the smallest card that it may be."""
    most: int
    """Of the largest."""


class Device(Record):
    """A GPU and its limits. Sizes are bytes."""
    aliases: list[str]
    assumed: list[DeviceAssumption]
    assumptions: list[str]
    barriers_per_sm: int | None
    """Barriers of an SM, where they are known to limit its blocks."""
    cc: str
    cooperative: bool
    """Whether it takes cooperative launches."""
    copy_engines: int | None
    """The engines that copy to and from the host."""
    cores_per_sm: int | None
    """FP32 cores of an SM."""
    driver: str | None
    family: str
    host: Processor | None
    """The processor of its machine."""
    max_block: list[int]
    """The most along each axis of a block."""
    max_blocks_per_sm: int
    """Blocks that an SM holds."""
    max_cluster_portable: int
    """Blocks of a cluster, without the non-portable attribute. 0 where there are no clusters."""
    max_grid: list[int]
    """The most along each axis of a grid."""
    max_pending_launches: int
    """Kernels launched from a kernel that may be unfinished, unless a program sets another limit. They count against `max_resident_grids` too. 0 where a kernel cannot launch any."""
    max_queues: int
    """Hardware work queues."""
    max_regs_per_block: int
    """Registers of a block."""
    max_regs_per_thread: int
    """Registers of a thread."""
    max_resident_blocks: int | None
    """Blocks that the whole GPU holds."""
    max_resident_grids: int
    """Kernels at once."""
    max_resident_threads: int | None
    """Threads that the whole GPU holds."""
    max_threads_per_block: int
    """Threads of a block."""
    max_threads_per_sm: int
    """Threads that an SM holds."""
    max_warps_per_sm: int
    """Warps that an SM holds."""
    memory: DeviceMemory | None
    name: str
    priority_range: list[int] | None
    """The least and the most urgent stream priority."""
    regs_per_sm: int
    """Registers of an SM."""
    sm_groups: list[int] | None
    """The sizes of the groups of SMs within which a cluster is placed."""
    smem_configs: list[int]
    """Every size that an SM's shared memory can be configured to."""
    smem_per_block_default: int
    """Shared memory of a block, without the opt-in."""
    smem_per_block_optin: int
    """Shared memory of a block, with the opt-in."""
    smem_per_sm: int
    """The most shared memory that an SM can be configured with."""
    smem_reserved_per_block: int
    """Shared memory that the driver adds to every block."""
    sms: int | None


Part: TypeAlias = Literal['tiny_blocks', 'residency', 'launches', 'concurrency', 'workloads', 'kernels', 'graphs', 'copies', 'dependent_launches', 'partition_sizes', 'partitions', 'nested_launches', 'slowdown', 'processes']


class Score(Record):
    """The totals of one experiment."""
    experiment: Part
    """Which one."""
    repeatable: int | None
    """For workloads: those of the scored ones in which the GPU's first run agrees with one of its repeats."""
    right: int
    """Trials in which the prediction held."""
    unscored: int
    """Trials that other work disturbed, and those of which nothing could be predicted."""
    wrong: int
    """Trials in which it did not."""


class Figure(Record):
    """A prediction beside its measurement."""
    detail: str | None
    """The launch that it is about, or the driver's error."""
    measured: bool | int | list[int] | float
    """What the GPU did."""
    name: str
    """What was measured, such as `blocks_per_sm`."""
    predicted: bool | int | list[int] | float | None
    """What the model says, if it says anything."""


class KernelSpans(Record):
    """When a kernel's first block starts and its last block ends."""
    measured_us: list[float]
    """In the repeat run that is nearest to the prediction."""
    name: str
    """Its name in the workload."""
    predicted_us: list[float] | None
    """By the simulator, if it gave a timeline."""
    stream: str
    """Its name or number; `default` is the legacy default stream."""


class Trial(Record):
    """One thing that was tried on the GPU."""
    case: str
    """What was tried: flags that repeat it, or a name."""
    disturbed: bool
    """Whether other work used the GPU meanwhile."""
    experiment: Part
    """The experiment that it belongs to."""
    figures: list[Figure]
    """What was predicted and measured."""
    kernels: list[KernelSpans] | None
    """For a workload, its kernels."""
    right: bool | None
    """Whether the prediction held; null where the trial is not scored."""


class Scorecard(Record):
    """How well the model predicts a `Recording`."""
    busy: str | None
    """How it showed that other work was using the GPU, if it did."""
    cuda: str
    """The newest CUDA that the driver supports."""
    driver: str | None
    """The driver's release, where the system tells it."""
    gpu: Device
    """The GPU that was recorded."""
    notes: list[str]
    """What was left out or changed, and why."""
    scores: list[Score]
    """The totals of each experiment."""
    skipped: list[str]
    """Files and code that could not be read or loaded."""
    trials: list[Trial]
    """Every trial of every experiment."""


class Assumption(Record):
    """Something that an answer takes for granted. In JSON each has a `kind`."""
    alias: str | None
    """As it was typed."""
    asked: int | None
    blocks: int | None
    """That many."""
    bytes: int | None
    """The most that a block has then."""
    catalogue: int | None
    """The catalogue's."""
    cause: str | None
    """What the driver said."""
    cc: str | None
    device: int | None
    """Its GPU's number."""
    driver: list[int] | int | None
    dynamic_smem: bool | None
    """Whether that holds for the dynamic part."""
    entries: list[str] | None
    equal: int | None
    """The blocks per SM with `equal`."""
    file: str | None
    """Its file."""
    given: int | None
    """What is used."""
    gpu: str | None
    granted: int | None
    grids: int | None
    has_cache_preference: bool | None
    """Whether a cache preference would do it."""
    key: str | None
    """Its key in a device file."""
    kind: Literal['card_variant', 'sms_differ', 'sms_not_listed', 'name_cut_short', 'mig_slice_not_given', 'unknown_capability', 'limit_as_given', 'no_sms_in_device_query', 'gpu_of_profile', 'no_context', 'sm_groups_not_measured', 'max_block_from_table', 'max_grid_from_table', 'cooperative_from_table', 'sms_from_driver', 'registers_fit', 'no_shared_memory', 'one_barrier', 'carveout_ignored', 'default_cache_preference', 'hint_as_on_hopper', 'stack_as_on_hopper', 'cluster_slots_as_on_hopper', 'odd_warps_unrounded', 'arguments_in_shared_memory', 'typical_sm_groups', 'unknown_sm_groups', 'tensor_permit_given_up', 'tensor_permit_kept', 'no_opt_in', 'grid_without_block', 'only_stated_dynamic_smem', 'usual_blocks', 'bounds_unchanged', 'driver_unchanged', 'ptx_passed_over', 'residency_only', 'paced_by_demands', 'no_demands', 'rules_measured', 'rules_carried_over', 'one_kernel_at_a_time', 'note', 'fewer_queues', 'unknown_registers', 'launch_put_off', 'priority_clamped', 'spread_averaged', 'usual_groups', 'typical_groups', 'copy_times_from_sizes', 'two_copy_engines', 'turns_as_on_hopper', 'copies_take_no_room', 'node_priorities', 'nested_launches', 'partition_resized', 'clients_on_fixed_sms', 'launched_together', 'block_for_each_sm', 'modules_loaded', 'gain_unknown', 'pytorch_lacks', 'nsight_systems_lacks', 'jax_lacks', 'as_read', 'gpu_as_named', 'gpu_from_kernel_names', 'no_sm_count', 'some_untimed', 'all_untimed', 'figures_missing', 'hint_from_configuration', 'urgent_streams', 'same_code_elsewhere', 'scheduler_unmeasured', 'too_many_states', 'no_steps', 'no_calls', 'profiler_overhead', 'sampled', 'one_rank']
    l1: int | None
    """The blocks per SM with `l1`."""
    launches: int | None
    """How many."""
    least: int | None
    most: int | None
    note: str | None
    """In its own words."""
    operations: int | None
    """The kernels and copies that were replayed."""
    other: str | None
    """The alias of another card of that name."""
    other_sms: int | None
    """Of that card."""
    others: list[int] | None
    """Those of the other cards."""
    partition: str | None
    pending: int | None
    queues: int | None
    slowdown: float | None
    """By up to this factor."""
    sms: int | None
    stand_in: str | None
    """The one whose rules are used."""
    static_smem: bool | None
    """Whether that holds for the static part."""
    streams: list[int] | None
    """Their numbers."""
    table: int | list[int] | None
    taken: int | None
    """That of the usual card, which is used; without one, the number is not known."""
    text: str | None
    up_to: int | None
    """The most for which the figures hold, where more would change them."""
    waves: int | None


FaultCode: TypeAlias = Literal['too_many_registers_per_thread', 'static_smem_too_large', 'too_many_barriers', 'tensor_memory_too_large', 'empty_block', 'block_too_large', 'block_axis_too_large', 'empty_grid', 'grid_too_large', 'exceeds_launch_bounds', 'wrong_block_shape', 'smem_needs_opt_in', 'smem_needs_oversized_mode', 'smem_too_large', 'too_many_registers', 'stack_too_large', 'stack_out_of_memory', 'clusters_unsupported', 'cluster_missing', 'wrong_cluster_shape', 'bad_cluster_size', 'cluster_not_portable', 'grid_not_multiple_of_cluster', 'cooperative_unsupported', 'cooperative_grid_too_large', 'wrong_driver', 'no_kernel_image', 'wrong_processor']


CachePreference: TypeAlias = Literal['shared', 'equal', 'l1']


class Edit(Record):
    """One change to a question. A fix is a list of them, which can be applied to the question that gave it."""
    entry: int | None
    set: Literal['block', 'grid', 'regs', 'launch_bounds', 'min_blocks', 'static_smem', 'dynamic_smem', 'opt_in', 'oversized_smem', 'carveout', 'cache_preference', 'default_split', 'barriers', 'stack', 'tensor_memory', 'cluster', 'required_cluster', 'non_portable_cluster', 'cooperative', 'target', 'block_us', 'trigger_us', 'us', 'connections', 'breadth_first', 'depth_first', 'launch_before', 'priority', 'non_blocking', 'pinned', 'no_wait', 'eager_loading', 'mps', 'split', 'gpu', 'driver', 'what_if']
    to: list[int] | int | bool | CachePreference | str | float | dict[str, int] | dict[str, int | None] | None


Need: TypeAlias = Literal['other_block', 'other_cluster', 'no_larger_block', 'spills', 'new_indices', 'other_grid', 'idle_blocks', 'rewrite']


class Fix(Record):
    """A change, with what the model gives once it is made."""
    blocks_per_sm: int | None
    """Blocks per SM after the change."""
    code: str | None
    """Source text, flags or a command to paste."""
    description: str
    """What to do."""
    edits: list[Edit]
    """The change as values, which can be applied to the question that gave it."""
    flags: list[str] | None
    """For the fix of all faults: the arguments of the `warpfit check` that launches, less the GPU and the file."""
    launches: bool | None
    """Whether the kernel launches after this change alone."""
    needs: list[Need]
    """What it asks of the kernel."""
    notes: list[str]
    """What else to know before making it, a sentence each."""
    occupancy: float | None
    """Occupancy after the change."""
    other_targets: list[str]
    """The other targets of the file that its code changes too."""
    remaining: list[FaultCode]
    """The codes of the faults that it leaves or uncovers."""
    spill_loads: int | None
    """Bytes that they load."""
    spill_stores: int | None
    """Bytes that the kernel's spills store under this cap, where it was compiled to find out."""


class Fault(Record):
    """A rule that a launch breaks."""
    code: FaultCode
    """A stable name for the rule."""
    cuda_error: str | None
    """The error that the launch returns, such as `cudaErrorInvalidValue`; `None` where the compiler refuses first."""
    fixes: list[Fix]
    """Ways to mend this fault alone, each run through the model."""
    message: str
    """What is wrong, with the numbers."""


Resource: TypeAlias = Literal['warps', 'registers', 'shared_memory', 'blocks', 'barriers', 'tensor_memory']


class Limit(Record):
    """One resource, as if it were the only limit."""
    blocks: int
    """The blocks that it has room for."""
    resource: Resource


class Point(Record):
    """Residency at one amount of a resource."""
    blocks_per_sm: int
    """The blocks that an SM holds at it."""
    occupancy: float
    """The occupancy that they give."""
    value: int
    """The amount."""


class Step(Record):
    """The nearest amounts of one resource at which the blocks per SM change, with all else as it is."""
    down: Point | None
    """The least that gives fewer blocks."""
    resource: Resource
    """Registers or shared memory."""
    up: Point | None
    """The most that gives more blocks; null where less of this alone gains nothing."""
    value: int
    """Registers per thread, or bytes of static and dynamic shared memory per block."""


class Unknown(Record):
    """Something that an answer turns on, and that the question does not tell."""
    bytes: int | None
    """What they take."""
    kind: Literal['registers', 'shared_memory', 'block', 'dynamic_smem', 'barriers', 'stack', 'launch_bounds', 'linking', 'launch_attributes', 'unread_launch', 'refused_opt_in', 'dropped_code', 'grid', 'target', 'ptx', 'driver', 'toolkit', 'device_memory', 'free_memory', 'sm_count', 'sm_groups']
    most: int | None
    newest: int | None
    """The newest, where later ones will not."""
    oldest: int | None
    """The oldest branch that will do, where the input tells."""


class Verdict(Record):
    """Whether a launch succeeds, as far as the question tells."""
    is_: Literal['yes', 'yes_if', 'depends', 'no']
    on: list[Unknown] | None


class Check(Record):
    """Whether one kernel launches on one GPU, how much of it runs at once, and what to change. `null` is 'not known'."""
    api_blocks_per_sm: int | None
    """What `cudaOccupancyMaxActiveBlocksPerMultiprocessor` answers."""
    arch: str | None
    """The target of the code that this GPU would load."""
    assumed: list[Assumption]
    """Those of them that are not about how a file was read, as values."""
    assumptions: list[str]
    """What the answer takes for granted."""
    block: list[int] | None
    block_free: list[bool] | None
    """Along x, y and z, whether the kernel's PTX proves that the block can change, given the same threads in all."""
    blocks_per_sm: int | None
    """The blocks that an SM holds; 0 where no such block can launch."""
    cc: str
    depends_on: str | None
    """What `launches` depends on, where it is not known."""
    dynamic_smem: int | None
    faults: list[Fault]
    """Every broken rule. The first is the one that CUDA reports."""
    figures_at_threads: int | None
    """Where the block is not known: the threads of the block that the figures are for."""
    file: str | None
    """The kernel's source file, where several were given."""
    fix: Fix | None
    """The least change that mends every fault."""
    gpu: str
    """The GPU's name."""
    grid: list[int] | None
    last_wave_fill: float | None
    """How full the last wave is, above 0 and up to 1."""
    launched_at: str | None
    """The launch in the source that its figures are taken from, as `FILE:LINE`."""
    launches: bool | None
    """Whether the launch succeeds."""
    launches_if: str | None
    """The condition under which `launches` is true, where the input leaves one open."""
    limited_by: list[Resource]
    """Every resource that allows no further block."""
    limits: list[Limit]
    max_block_threads: int | None
    """The largest block that this kernel can launch with."""
    name: str | None
    """The kernel's demangled name, where it came from a file."""
    occupancy: float | None
    """Resident warps over the most that an SM holds, from 0 to 1."""
    regs: int | None
    resident_blocks: int | None
    """The blocks that the whole GPU holds at once."""
    resident_clusters: int | None
    """The clusters that the whole GPU holds at once."""
    resident_clusters_range: list[int] | None
    """The least and the most that `resident_clusters` can be; they differ where the card's SM groups are not known."""
    resident_threads: int | None
    """The threads that the whole GPU holds at once."""
    smem_config: int | None
    """The bytes of shared memory that the driver configures an SM with for this kernel."""
    sms: int | None
    spill_loads: int | None
    """Bytes that its spills load. Only build logs know."""
    spill_stores: int | None
    """Bytes that its spills store. Only build logs know."""
    stack: int | None
    """Bytes of stack in a thread."""
    stack_reserved: int | None
    """Bytes of device memory that the driver takes for the stacks, beyond the 1,024 a thread that a context has."""
    static_smem: int | None
    steps: list[Step]
    suggestions: list[Fix]
    """Changes that tend to make a kernel faster, where it launches. The recommended launch comes first."""
    symbol: str | None
    verdict: Verdict
    """Whether the launch succeeds, and what that turns on."""
    waves: float | None
    """The grid over `resident_blocks`."""


class CheckAnswer(Record):
    """Checks of several kernels, or on several GPUs, as one `Answer`."""
    driver: Scorecard | None
    """Our reading of the kernels beside the driver's, where they were loaded on an installed GPU."""
    format: Literal['warpfit.check']
    results: list[Check]
    """One for each GPU and kernel."""
    unread: list[str]
    """What could not be read of the input."""
    unread_launches: list[str] | None
    """The launches in the source whose kernel could not be told, as `FILE:LINE`. They are not judged."""
    version: Literal[1]


class BestLaunch(Record):
    """The block and the grid that a `Sweep` recommends."""
    block: list[int]
    """In threads."""
    grid: list[int]
    """In blocks."""


class Allowance(Record):
    """The most that a kernel may use for an SM to hold so many of its blocks. `None` where no amount allows that."""
    api_dynamic_smem: int | None
    """What NVIDIA's `cuda_occupancy.h` answers."""
    blocks_per_sm: int
    """The blocks per SM wanted."""
    dynamic_smem: int | None
    """Bytes of dynamic shared memory, beside the kernel's static."""
    occupancy: float | None
    """The occupancy that they give."""
    regs: int | None
    """Registers per thread."""


class SweepAnswer(Record):
    """The launch to use, how occupancy changes with each choice, and what each count of blocks leaves."""
    advice: str
    """The recommendation and its reason, as a clause."""
    api_best_block: int | None
    """What `cudaOccupancyMaxPotentialBlockSize` answers."""
    assumed: list[Assumption]
    """Those of them that are not about how a file was read, as values."""
    assumptions: list[str]
    """What the answer takes for granted."""
    best_block: int | None
    """The threads of the recommended block. `None` where no block launches, and where a kernel is tied to a block that is not given."""
    best_launch: BestLaunch | None
    """The launch that is recommended for the same work: the given one, unless another is likely to be faster. It needs the block and the grid."""
    block_threads: int
    """The threads per block that the budgets and the other two curves are for: the launch's, or else the best."""
    budgets: list[Allowance]
    """What a block may use, for each count of blocks per SM."""
    by_block: list[Point]
    """By threads per block."""
    by_regs: list[Point]
    """By registers per thread."""
    by_smem: list[Point]
    """By bytes of static and dynamic shared memory per block: the largest size of each step."""
    cc: str
    format: Literal['warpfit.sweep']
    gpu: str
    max_cluster: int
    """The largest cluster that is sure to launch, as the launch's attributes stand; 0 where there are no clusters."""
    min_grid: int | None
    """The smallest grid of `best_block` that fills the GPU."""
    name: str | None
    """The kernel's demangled name, where it came from a file."""
    suggestion: Fix | None
    """The change from the given launch to the recommended one, where they differ."""
    unknowns: list[Unknown]
    """What the input leaves open, and may make the figures lower than they are given."""
    unread: list[str]
    """What could not be read of the input."""
    version: Literal[1]


class Rung(Record):
    """One build of the kernel. Its figures are null where the compiler refused."""
    arch: str | None
    """What it was compiled for."""
    block_threads: int
    """The threads per block that it is for."""
    blocks_per_sm: int | None
    """The blocks that an SM holds."""
    callee_spill_stores: int | None
    """Bytes that the spills of the functions it calls store."""
    code: str | None
    """The attribute that it was compiled with."""
    edits: list[Edit]
    """The same as changes to the kernel."""
    error: str | None
    """Why it could not be compiled."""
    gpu: str
    """The GPU's name."""
    max_regs: int | None
    """The cap."""
    occupancy: float | None
    """The occupancy that they give."""
    recommended: bool
    """Whether it is this GPU's highest step without spills."""
    regs: int | None
    """The registers that the compiler took."""
    spill_loads: int | None
    """Bytes that its spills load."""
    spill_stores: int | None
    """Bytes that its spills store."""
    stack: int | None
    """Bytes of stack in a thread."""


class LadderAnswer(Record):
    """A sweep for the first GPU, with a ladder of register caps for each."""
    advice: str
    """The recommendation and its reason, as a clause."""
    api_best_block: int | None
    """What `cudaOccupancyMaxPotentialBlockSize` answers."""
    as_built: list[Rung]
    """The kernel as it is, for each GPU."""
    assumed: list[Assumption]
    """Those of them that are not about how a file was read, as values."""
    assumptions: list[str]
    """What the answer takes for granted."""
    best_block: int | None
    """The threads of the recommended block. `None` where no block launches, and where a kernel is tied to a block that is not given."""
    best_launch: BestLaunch | None
    """The launch that is recommended for the same work: the given one, unless another is likely to be faster. It needs the block and the grid."""
    block_threads: int
    """The threads per block that the budgets and the other two curves are for: the launch's, or else the best."""
    budgets: list[Allowance]
    """What a block may use, for each count of blocks per SM."""
    by_block: list[Point]
    """By threads per block."""
    by_regs: list[Point]
    """By registers per thread."""
    by_smem: list[Point]
    """By bytes of static and dynamic shared memory per block: the largest size of each step."""
    cc: str
    format: Literal['warpfit.sweep']
    gpu: str
    ladder: list[Rung]
    """For each GPU, from the kernel's own step upward. One that spills gets the lower steps too."""
    max_cluster: int
    """The largest cluster that is sure to launch, as the launch's attributes stand; 0 where there are no clusters."""
    min_grid: int | None
    """The smallest grid of `best_block` that fills the GPU."""
    name: str | None
    """The kernel's demangled name, where it came from a file."""
    suggestion: Fix | None
    """The change from the given launch to the recommended one, where they differ."""
    unknowns: list[Unknown]
    """What the input leaves open, and may make the figures lower than they are given."""
    unread: list[str]
    """What could not be read of the input."""
    version: Literal[1]


class DeviceAnswer(Record):
    """GPUs to show: a list, or the limits of a few side by side."""
    devices: list[Device]
    """The GPUs."""
    format: Literal['warpfit.device']
    version: Literal[1]


class FileSize(Record):
    bytes: int
    device_bytes: int
    """The part of `bytes` that is device code."""
    file: str | None


class KernelSize(Record):
    bytes: int
    """An estimate where the code is compressed: all of a file's code for one target is taken to shrink alike."""
    name: str | None
    symbol: str | None


Caveat: TypeAlias = Literal['unlinked', 'needs_cluster', 'grid_counts_clusters', 'cooperative', 'non_portable_cluster', 'oversized_smem', 'large_parameters']


class Accesses(Record):
    """Instructions that use local memory. They are counted as they stand in the code, not as often as they run."""
    loads: int
    stores: int


class SourceLine(Record):
    """A line of a source file, under the name that the compiler knew it by."""
    file: str
    line: int
    """Counted from 1."""


class Route(Record):
    """One way from a kernel to a line."""
    callee: str | None
    """The function that holds the code, where that is a callee and not the kernel."""
    inlined_at: list[SourceLine]
    """The calls through which the line was inlined, the innermost first."""
    loads: int
    stores: int


class LocalLine(Record):
    """The accesses that one line of source became."""
    file: str
    line: int
    """Counted from 1."""
    loads: int
    routes: list[Route]
    """The same accesses, by the way in which the kernel gets to the line."""
    stores: int


class InspectedKernel(Record):
    """A kernel, and what its resources allow."""
    also_ptx: str | None
    """PTX of the same capability in the same fatbin, which has no rows of its own."""
    arch: str | None
    """What it was compiled for. Some logs do not say."""
    barriers: int | None
    """Named barriers that a block uses; `__syncthreads` is one."""
    best_occupancy: float | None
    """The highest occupancy at any block size, from 0 to 1, with no dynamic shared memory unless that is known."""
    callee_spill_stores: int | None
    """Bytes that the spills of the functions it calls store, where a build log shows any."""
    caveats: list[Caveat] | None
    """What its figures do not say."""
    dynamic_smem: int | None
    """Bytes of dynamic shared memory that it is launched with, opted in. Only a Triton cache knows."""
    file: str
    """The file that holds it, continued through any archives: `torch.whl/torch/lib/libtorch_cuda.so`."""
    launch_bounds: int | None
    """The first argument of `__launch_bounds__`: the most threads in a block."""
    local_accesses: Accesses | None
    """In all. Null for PTX, for logs, and for machine code before sm_50."""
    local_lines: list[LocalLine] | None
    """The busiest line first. Null where there are accesses, and the build has no line table."""
    max_block_threads: int | None
    """The largest block that it can launch with."""
    max_cluster: int | None
    """The third argument of `__launch_bounds__`: the most blocks in a cluster."""
    min_blocks: int | None
    """The second argument of `__launch_bounds__`: the blocks that should fit on an SM."""
    name: str
    """Its name demangled."""
    regs: int | None
    """Registers per thread."""
    required_block: list[int] | None
    """The only block shape that it can be launched with."""
    required_cluster: list[int] | None
    """The cluster shape from `__cluster_dims__`."""
    spill_loads: int | None
    """Bytes that its spills load. Only build logs know."""
    spill_stores: int | None
    """Bytes that its spills store. Only build logs know."""
    stack: int | None
    """Bytes of stack in a thread: spills, local arrays and calls. Recursion leaves it unknown."""
    static_smem: int | None
    """Bytes of `__shared__` variables, without those that the driver reserves."""
    symbol: str
    """Its name as compiled."""
    tensor_memory: int | None
    """Columns of tensor memory that a block allocates."""
    virtual_resources: int | None
    """What `cuda_occupancy.h` calls `virtualResourceCount`. A cubin that uses tensor memory has one."""


Loads: TypeAlias = Literal['native', 'jit', 'partly', 'no']


MissingCause: TypeAlias = Literal['processor', 'no_code', 'driver', 'for_other_gpus']


class Missing(Record):
    """Kernels of one file that a GPU cannot load, all built for the same targets."""
    cause: MissingCause
    """Why they do not load."""
    file: str
    """The file that holds them."""
    host: Processor | None
    """The processor that their file is built for, where it has host code."""
    kernels: int | None
    """How many they are, where the code was there to be read."""
    names: list[str]
    """The demangled names of the first 20."""
    targets: list[str]
    """What they were built for."""


class Origin(Record):
    """How the code for one target in one file was made. Where its images differ, the newest version stands here."""
    arch: str
    """The target."""
    file: str
    """As in the rows of kernels."""
    host: Processor | None
    """The processor that the file is built for."""
    ptx: str | None
    """The version of its PTX."""
    runtime: str | None
    """The least release of the CUDA runtime that the file starts."""
    toolkit: str | None
    """The release of CUDA that compiled it."""
    zstd: bool
    """Whether it is packed with zstd."""


class TargetSize(Record):
    arch: str | None
    bytes: int


SkipReason: TypeAlias = Literal['lto_ir', 'other_vendor', 'linker_input', 'unknown_kind', 'no_code', 'unknown_compression', 'damaged', 'too_large', 'unreadable']


class Skipped(Record):
    """Parts of one file that were not read, for one reason."""
    count: int
    """How many images or files."""
    file: str
    """The file, folder or archive."""
    message: str
    """The reason in words, with the place where there is one."""
    reason: SkipReason
    """Why."""


class InspectAnswer(Record):
    """The kernels in some files. Its JSON serves as a baseline, and can be read again as an `Inventory`."""
    assumptions: list[str]
    """What was taken for granted."""
    file_sizes: list[FileSize] | None
    """By library or object, the largest first. A last row without a `file` is the rest of an archive."""
    format: Literal['warpfit.inspect']
    gpu: str | None
    """The GPU asked about."""
    kernel_sizes: list[KernelSize] | None
    """By kernel over all targets, the largest first. The last row has no `symbol`, and is all the rest."""
    kernels: list[InspectedKernel]
    """One row for each entry function in each code image."""
    loads: Loads | None
    """Whether the code loads on that GPU."""
    missing: list[Missing]
    """What does not."""
    origins: list[Origin] | None
    """The tools that made the code and the host that it is for, which decide where it loads. Older baselines lack it."""
    sizes: list[TargetSize] | None
    """By target, as stored: compressed where it is. The last row has no `arch`, and is all that is not device code."""
    skipped: list[Skipped]
    """What was not read."""
    targets: list[str]
    """Every target that there is code for, listed below or not."""
    total_bytes: int | None
    """The size of the inputs that hold device code."""
    version: Literal[1]


class Surplus(Record):
    """Code that can go without changing what any of the GPUs named runs."""
    bytes: int
    """What they take together."""
    keep: list[str]
    """The targets to keep."""
    targets: list[TargetSize]
    """The targets that none of the GPUs picks."""
    total_bytes: int
    """The size of the inputs. The libraries of a wheel count as they are once installed."""


class GpuCoverage(Record):
    """What loads on one GPU."""
    cc: str
    """Its compute capability."""
    driver: str | None
    """The driver that the verdict is for, where one was given."""
    files: dict[str, Loads]
    """The verdict on each file by itself."""
    gpu: str
    """Its name."""
    host: Processor | None
    """The processor that the verdict is for, where it is known."""
    loads: Loads | None
    """The verdict, unless the input has no kernels, does not name its targets, or is a log whose PTX would decide."""
    max_driver: int | None
    """The last branch that runs it, where later ones have dropped the GPU."""
    min_driver: int | None
    """The oldest driver branch that runs the code on this GPU, where there is code and the input settles that."""
    min_driver_bound: int | None
    """No older branch runs it. Lists of targets and logs give only this, since they do not name their toolkit."""
    missing: list[Missing]
    """What does not load."""
    uses: list[str]
    """The targets that its driver would pick."""


class TargetList(Record):
    """Targets to build for."""
    before_cuda_13: list[str]
    """Those of them that CUDA 13 no longer builds for."""
    cmake: str
    """A whole value for `CMAKE_CUDA_ARCHITECTURES`. In `to_add`, it also has the targets that are built already."""
    nvcc: str
    """The same as nvcc's options."""
    targets: list[str]
    """The targets, all machine code."""
    torch: str
    """The same for `TORCH_CUDA_ARCH_LIST`."""


class LoadsAnswer(Record):
    """What loads on each GPU of a fleet."""
    assumptions: list[str]
    """What was taken for granted."""
    can_go: Surplus | None
    """The targets that none of the GPUs named loads, and what dropping them saves."""
    format: Literal['warpfit.loads']
    ptx_versions: list[str]
    """The versions of its PTX."""
    results: list[GpuCoverage]
    """One for each GPU and driver."""
    skipped: list[Skipped]
    """What was not read."""
    smallest: TargetList | None
    """The fewest targets that give every GPU named machine code."""
    targets: list[str]
    """Every target that there is code for."""
    to_add: TargetList | None
    """The fewest targets to add so that every GPU named has code, but for kernels made for other GPUs."""
    toolkits: list[str]
    """The releases of CUDA that the machine code records."""
    version: Literal[1]


Severity: TypeAlias = Literal['error', 'warning', 'harmless']


class Explained(Record):
    """One error."""
    code: str
    """A stable name, such as `launch_out_of_resources`."""
    command: str
    """Words in capitals are for the user to fill in. It is empty where there is nothing to do."""
    cuda_error: str | None
    """CUDA's name for it, such as `cudaErrorInvalidValue`, where the text has its number, name or exact words."""
    cut_bytes: int | None
    """For a lack of memory: the bytes to cut."""
    does_not_mean: str
    """What it is often mistaken for."""
    findings: list[str]
    """What follows from the numbers in the text and from the GPU."""
    fits_on: list[str] | None
    """For a lack of memory: well-known GPUs that have enough."""
    means: str
    """What went wrong."""
    next: str
    """What the command settles."""
    severity: Severity
    """How much it matters."""


class ExplainAnswer(Record):
    """The errors that a text holds, explained."""
    errors: list[Explained]
    """At least one: the errors in the order of the text, then the warnings, then what is harmless. An error that only follows from an earlier one is named in the first one's `findings`."""
    format: Literal['warpfit.explain']
    version: Literal[1]


Measure: TypeAlias = Literal['blocks_per_sm', 'max_block_threads', 'spills', 'stack', 'lost_target', 'driver', 'processor']


class Change(Record):
    """One way in which a kernel changed."""
    block_threads: int | None
    """The threads per block that `blocks_per_sm` is for."""
    kind: Measure
    """What changed."""
    message: str
    """The change in words."""
    new: int | None
    """Its value in the new build."""
    old: int | None
    """Its value in the old build."""


class Changed(Record):
    """One kernel on one target."""
    arch: str | None
    """What it was compiled for."""
    changes: list[Change]
    """Each way in which it changed."""
    file: str
    """The file that holds it."""
    fixes: list[Fix]
    """What would restore its blocks, as edits to the new build's kernel."""
    gpu: str | None
    """The GPU, where GPUs were named."""
    name: str
    """Its name demangled."""
    new_regs: int | None
    """Registers per thread in the new build."""
    new_static_smem: int | None
    """Bytes of static shared memory in the new build."""
    old_regs: int | None
    """Registers per thread in the old build."""
    old_static_smem: int | None
    """Bytes of static shared memory in the old build."""
    symbol: str
    """As the new build has it."""


class Renamed(Record):
    """A kernel that the new build has under another name."""
    new: str
    """Its demangled name in the new build."""
    old: str
    """Its demangled name in the old build."""


class Unjudged(Record):
    """A kernel that cannot be judged in full, on one target or GPU."""
    arch: str | None
    """What it was compiled for."""
    gpu: str | None
    """The GPU, where GPUs were named."""
    name: str
    """Its name demangled."""
    symbol: str
    """Its name as compiled."""
    unknown: Unknown
    """What the input does not show."""


class DiffAnswer(Record):
    """What got worse and what got better between two builds."""
    added: list[str]
    """The names of the kernels that only the new build has."""
    assumed: list[Assumption]
    """Those of them that are not about how a file was read, as values."""
    assumptions: list[str]
    """What the answer takes for granted."""
    compared: int
    """Pairs of a kernel and a target that both builds have."""
    format: Literal['warpfit.diff']
    improvements: list[Changed]
    """One for each kernel and target that only got better."""
    regressions: list[Changed]
    """One for each kernel and target that got worse."""
    removed: list[str]
    """The names of the kernels that only the old build has."""
    renamed: list[Renamed]
    """The kernels that were followed through a change of parameters, template arguments or namespace."""
    unjudged: list[Unjudged]
    """The kernels of which it cannot be told."""
    unread: list[str]
    """What could not be read or compared."""
    version: Literal[1]


class Breach(Record):
    """One limit that one kernel does not keep."""
    arch: str | None
    """What it was compiled for."""
    fixes: list[Fix]
    """What would keep the limit."""
    gpu: str | None
    """The GPU, where the budget names GPUs."""
    limit: str
    """The budget's key, `launches` for a kernel that cannot run as the budget describes it, or `host` for one that is built for another processor."""
    message: str
    """What was found, with the numbers."""
    name: str
    """Its name demangled."""
    symbol: str
    """The kernel's name as compiled."""


class BudgetAnswer(Record):
    """Whether a build keeps a `Budget`."""
    assumed: list[Assumption]
    """Those of them that are not about how a file was read, as values."""
    assumptions: list[str]
    """What the answer takes for granted."""
    breaches: list[Breach]
    """Every limit that is not kept."""
    checked: int
    """How many times a kernel was held against a budget, on one target or GPU."""
    conditions: list[Unknown]
    """What the input does not show, and is taken not to break a budget."""
    format: Literal['warpfit.budget']
    unguarded: list[str]
    """The names of the kernels that no limit applies to."""
    unjudged: list[Unjudged]
    """The kernels of which it cannot be told."""
    unread: list[str]
    """What could not be read or judged."""
    version: Literal[1]


FixKind: TypeAlias = Literal['grid', 'block', 'carveout', 'gpu', 'connections', 'order', 'priority', 'non_blocking', 'pinned', 'no_wait', 'eager_loading', 'mps', 'split', 'combined']


class WorkloadFix(Record):
    """A change, with what the model gives once it is made."""
    code: str | None
    """Source text, flags or a command to paste."""
    description: str
    """What to do."""
    edits: list[Edit]
    """The change as values, which can be applied to the question that gave it."""
    gain_us: list[float]
    """The least and the most by which the makespan falls, within the error of the kernels' demands."""
    kernel: str | None
    """The kernel that ends sooner, where the change does that and leaves the makespan about as it is."""
    kernel_end_us: float | None
    """When that kernel then ends."""
    kind: FixKind
    """What is changed."""
    makespan_us: float
    """The makespan after the change."""
    peak_kernels: int
    """The most kernels at once after the change."""


CopyKind: TypeAlias = Literal['h2d', 'd2h', 'd2d', 'set']


EntryKind: TypeAlias = Literal['kernel', 'copy', 'sync']


Bottleneck: TypeAlias = Literal['sm', 'memory', 'process']


class Slowdown(Record):
    """Time that a kernel's blocks lost against their pace alone, on average."""
    kernel: str
    """The kernel that put most load there. Its own name means that its blocks lay closer together than alone."""
    kernel_index: int
    """That kernel's place in the list of kernels, from 0."""
    resource: Bottleneck
    """Where."""
    us: float
    """How much."""


Reason: TypeAlias = Literal['stream', 'event', 'default_stream', 'queue', 'grid_limit', 'kernel_ahead', 'resource', 'smem_config', 'cluster_place', 'partition', 'graph_relay', 'copy_engine', 'host', 'sync', 'module_load', 'trigger', 'parent', 'process']


class Wait(Record):
    """A stretch of time in which a kernel, or the rest of its blocks, could not start."""
    from_us: float
    """From when."""
    kernel: str | None
    """The kernel that it waited for or behind, where that is one kernel. Its own name means its own earlier blocks."""
    kernel_index: int | None
    """That kernel's place in the list of kernels, from 0."""
    reason: Reason
    """Why."""
    resource: Resource | None
    """What the SMs lacked, where the reason is `resource` or `partition`."""
    smem_config: int | None
    """The configuration of the SMs that kept it out, in bytes, where the reason is `smem_config`."""
    us: float
    """How long."""


class KernelRun(Record):
    """One kernel, copy or wait of the host."""
    at_us: float
    """When the host launches it, or would if no call held it up."""
    blocks: list[list[int | float]] | None
    """`[sm, start_us, end_us]` of every block in the order of placement, where that was asked for."""
    blocks_per_sm: int | None
    """The blocks of a kernel that an empty SM holds."""
    copy: CopyKind | None  # type: ignore[assignment]
    """Where a copy goes."""
    end_us: float
    """The end of its last block, of the copy, or of the host's wait."""
    graph: str | None
    """The graph that it is a node of."""
    grid_blocks: int
    """Blocks in its grid. A copy or a wait has none."""
    kind: EntryKind
    """What it is."""
    name: str
    """Its name. Repeats are numbered, as in `step[3]`."""
    parent: str | None
    """The kernel that launches it from the device."""
    parked_us: list[float] | None
    """From when to when the first blocks of a dependent launch hold their SMs and wait for the kernel before."""
    partition: str | None
    """The partition of the SMs that it runs in."""
    priority: int
    """The priority that the GPU gives it."""
    process: str | None
    """The process that launches it."""
    queue: int | None
    """The hardware queue that it goes through, if it goes through one."""
    slowdowns: list[Slowdown]
    """The time that it lost while it ran, the largest loss first."""
    smem_config: int | None
    """The shared memory configuration, in bytes, that a kernel gives an idle SM."""
    start_us: float
    """The start of its first block, of the copy, or of the host's wait."""
    stream: int | str
    """Its stream."""
    waited_us: float
    """From its launch to the start of its last block, to the start of the copy, or to the end of the host's wait."""
    waits: list[Wait]
    """The same time, divided by cause, in order."""


class PartitionRun(Record):
    """One part of the SMs."""
    asked: int | str
    """What the workload asks for."""
    best: int | None
    """Its size in the best split that was found: SMs for a green context, percent for MPS. `None` without a search."""
    name: str
    """Its name."""
    sms: int
    """The SMs that it gets."""


class SimulateAnswer(Record):
    """When each kernel of a workload runs, why it waits, and what would help. Times are microseconds."""
    assumed: list[Assumption]
    """Those of them that are not about how a file was read, as values."""
    assumptions: list[str]
    """What the answer takes for granted."""
    cc: str
    """Its compute capability."""
    connections: int
    """The hardware queues in use."""
    fixes: list[WorkloadFix]
    """Changes that helped when the workload was simulated with them, the best first."""
    fixes_untried: int
    """The changes that were not tried, for want of budget."""
    format: Literal['warpfit.simulate']
    gpu: str
    """The GPU's name."""
    kernels: list[KernelRun]
    """Every kernel, copy and wait, in the workload's order."""
    makespan_range_us: list[float]
    """The shortest and the longest makespan over the outcomes of the scheduler's races that were tried, and, unless fixes are left out, within the error of the kernels' demands."""
    makespan_us: float
    """From time 0 to the end of the last block or copy."""
    partitions: list[PartitionRun]
    """The parts that the SMs are split into."""
    peak_kernels: int
    """The most kernels that have blocks on the GPU at once."""
    sms: int
    """Its SMs."""
    version: Literal[1]


class OverlapFix(Record):
    """A change, with what the model gives once it is made."""
    code: str | None
    """Source text, flags or a command to paste."""
    description: str
    """What to do."""
    edits: list[Edit]
    """The change as values, which can be applied to the question that gave it."""
    resident_blocks: list[int]
    """The resident blocks of each kernel after the change."""


class SharingKernel(Record):
    """What one kernel gets of a shared GPU."""
    blocks_per_sm: int
    """The blocks of it that an empty SM holds."""
    grid_blocks: int
    """Blocks in its grid."""
    kernel: str | None
    """The kernel to blame."""
    name: str
    """Its name."""
    reason: Reason | None
    """Why the rest of its blocks are not resident, if there are any."""
    resident_blocks: int
    """Those that are resident beside the other kernels."""
    resource: Resource | None
    """What the SMs lack, where the reason is `resource`."""
    smem_config: int
    """The shared memory configuration, in bytes, that it gives an idle SM."""
    smem_config_range: list[int]
    """The least and the most of those under which it joins a busy SM."""


class Payoff(Record):
    """The kernels launched together, against one after the other. Times are microseconds."""
    apart_us: float
    """In one stream."""
    gain_us: list[float]
    """The least and the most that this wins, within the error of their demands."""
    pays: bool
    """Whether they end noticeably sooner, even at the low end of the gain."""
    together_us: float
    """Each in a stream of its own."""


class OverlapAnswer(Record):
    """Whether kernels that are launched one after another, each in a stream of its own, are on the GPU together."""
    assumed: list[Assumption]
    """Those of them that are not about how a file was read, as values."""
    assumptions: list[str]
    """What the answer takes for granted."""
    fixes: list[OverlapFix]
    """Changes after which every kernel has its whole grid resident, or a block for every SM."""
    format: Literal['warpfit.overlap']
    gpu: str
    """The GPU's name."""
    kernels: list[SharingKernel]
    """The kernels, in launch order."""
    payoff: Payoff | None
    """What sharing wins, where every kernel has its block time and its demands."""
    sms: int
    """Its SMs."""
    together: bool
    """Whether every kernel has a block resident before any block ends."""
    version: Literal[1]


class Remedy(Record):
    """A change, with what the model gives once it is made."""
    code: str | None
    """Source text, flags or a command to paste."""
    description: str
    """What to do."""
    edits: list[Edit]
    """The change as values, which can be applied to the question that gave it."""
    kernel_indices: list[int]
    """Indices into `kernels`: the launches that its edits of a kernel apply to."""


class Gain(Record):
    """The time that a change would take off a step. It is negative where the step gets longer."""
    high_us: float
    """The most."""
    low_us: float
    """The least. It is 0 where only a bound is known."""


Lever: TypeAlias = Literal['graphs', 'host_wait', 'host_work', 'allocation', 'lazy_loading', 'pinned', 'copy_overlap', 'communication', 'priority', 'connections', 'fusion', 'layout', 'alignment', 'precision', 'launch_shape', 'prefetch']


class Operator(Record):
    """A framework's operator with the tensors that it was given. It prints as `aten::mm(8x4, 4x2; float)`."""
    dtype: str | None
    """The type of the first of them."""
    name: str
    """As the framework calls it."""
    shapes: list[list[int]]
    """The sizes of each tensor among its inputs. Empty where the profile has no shapes."""


class Advice(Record):
    """A change to the program, and what it would win."""
    finding: int | None
    """With `Lever::LaunchShape`, an index into `findings`."""
    fixes: list[Remedy]
    """What to do."""
    gain: Gain
    """What it would take off a step."""
    lever: Lever
    """Its kind."""
    message: str
    """What the profile shows."""
    operator: Operator | None
    """The operator that has the most to gain."""
    what_if: str | None
    """The same change, to be asked about through `Options::what_if`."""


class Sum(Record):
    """The kernels that share a name, an operator or a range."""
    kernel_indices: list[int] | None
    """For a kernel: its launch shapes, as indices into `kernels`."""
    launches: float
    """How many launches there are."""
    name: str | None
    """Null for the kernels that have no operator, or are in no range."""
    share: float
    """Of the kernel time, or of the launches where no duration is recorded."""
    time_us: float
    """The sum of their durations."""


Direction: TypeAlias = Literal['to_device', 'to_host', 'on_device', 'set']


class CopySum(Record):
    """The copies of one kind."""
    bytes: float | None
    """What they move. Null if the size of any is not recorded."""
    bytes_per_second: float | None
    """Their bandwidth."""
    count: float
    """How many there are."""
    direction: Direction
    """Where they go."""
    page_faults: bool
    """Whether they are pages of managed memory that moved after a page fault."""
    pageable: bool
    """Whether the host's side is pageable memory."""
    time_us: float
    """The sum of their durations."""


class Export(Record):
    """A profile as a workload, and how closely a simulation of that follows the profile."""
    close_kernels: int
    """Those that start within 1% of `recorded_us` of when they did."""
    inferred_edges: int
    """The waits for other streams that the timing allows, and that the profile does not record."""
    kernels: int
    """The kernels in it."""
    recorded_us: float
    """From the first start to the last end, as recorded."""
    simulated_us: float
    """The same as simulated."""
    worst_us: float
    """The furthest that a kernel's start is off."""


Code: TypeAlias = Literal['small_grid', 'tail_wave', 'tiny_blocks', 'near_step', 'low_carveout', 'block_shape']


class Finding(Record):
    """Something about one kernel's launch shape that is worth a look."""
    code: Code
    """Its kind."""
    fixes: list[Fix]
    """What to do."""
    gain: Gain | None
    """What mending it would take off a step, at best. Null without durations."""
    kernel_index: int
    """An index into `kernels`."""
    message: str
    """What is the matter."""
    name: str
    """The kernel's full name."""
    share: float | None
    """The share of kernel time that it touches, which is not the time to be gained."""


class Fullness(Record):
    """How full the GPU was, on average, while any kernel ran. Both go by grids, and take no last wave into account."""
    sms: float
    """The share of the SMs that had a block, from 0 to 1."""
    warps: float
    """The share of the GPU's warp slots that were taken, from 0 to 1."""


IdleCause: TypeAlias = Literal['host_late', 'host_busy', 'host_waited', 'pageable_copy', 'allocation', 'lazy_loading', 'page_faults', 'profiler', 'between_kernels', 'not_explained']


class Idle(Record):
    """The idle time of a mean step that has one cause."""
    call: str | None
    """The host's call that is to blame."""
    cause: IdleCause
    """The cause."""
    operator: str | None
    """The operator or named range that the host was in."""
    us: float
    """Over all causes, these add up to the step's `idle_us`."""


class Moved(Record):
    """One launch on the other GPU, with the registers and shared memory that were recorded."""
    blocks_per_sm: int | None
    """What an SM holds of it."""
    launches: bool | None
    """Null where a figure is not recorded, or where the kernel's name ties it to another architecture."""
    limited_by: list[Resource]
    """What keeps an SM from holding more."""
    occupancy: float | None
    """Theoretical occupancy, from 0 to 1."""
    waves: float | None
    """The grid over SMs times `blocks_per_sm`."""


class KernelRow(Record):
    """All launches of one kernel in one shape."""
    block: list[int] | None
    """In threads."""
    blocks_per_sm: int | None
    """What an SM holds of it."""
    cluster: list[int] | None
    """In blocks."""
    cluster_waves: float | None
    """The grid over the blocks that the GPU holds in whole clusters, which can leave some SMs out."""
    dynamic_smem: int | None
    """Bytes."""
    from_library: bool
    """Whether it is a library's or a compiler's, so that its caller has no source to edit."""
    gpu: str
    """The GPU that it ran on."""
    grid: list[int] | None
    """In blocks."""
    launch_count: int
    """How many launches there were."""
    limited_by: list[Resource]
    """What keeps an SM from holding more."""
    name: str
    """The kernel's full name."""
    occupancy: float | None
    """Theoretical occupancy: resident warps over the most that an SM holds, from 0 to 1."""
    on_gpu: Moved | None
    """The same launch on the other GPU that was asked about."""
    operator: Operator | None
    """The operator of its longest launch."""
    profiler_occupancy: float | None
    """The profiler's own figure, from 0 to 1: Nsight Compute's theoretical occupancy, or PyTorch's estimate."""
    profiler_waves: float | None
    """Nsight Compute's own figure."""
    regs: int | None
    """Registers per thread."""
    share: float | None
    """Of `shares_of`, from 0 to 1."""
    smem: int | None
    """Bytes of static and dynamic shared memory together; PyTorch records only this sum."""
    smem_config: int | None
    """The bytes of shared memory that its SMs were configured with: as recorded, or else as the model expects."""
    static_smem: int | None
    """Bytes."""
    tiled: bool
    """Whether it runs one or two large blocks on an SM by design, as a GEMM does."""
    time_us: float | None
    """The sum of their durations."""
    waves: float | None
    """The grid over SMs times `blocks_per_sm`, as Nsight Compute counts."""


class TraceWait(Record):
    """Time that one launch waited for one cause."""
    blocked_head: bool
    """With `kernel_ahead`: whether that kernel was itself waiting for room."""
    kernel: str | None
    """The kernel that it waited for; null also for a copy."""
    reason: str
    """One of the reasons of `simulate`, or `not_explained`."""
    resource: Resource | None
    """With `resource`: what the SMs lacked."""
    us: float
    """How long."""


class LaunchRow(Record):
    """One launch."""
    block: list[int] | None
    """In threads."""
    blocks_per_sm: int | None
    """What an SM holds of it."""
    cluster: list[int] | None
    """In blocks."""
    cluster_waves: float | None
    """The grid over the blocks that the GPU holds in whole clusters, which can leave some SMs out."""
    duration_us: float | None
    """From its start to its end."""
    dynamic_smem: int | None
    """Bytes."""
    gpu: str
    """The GPU that it ran on."""
    grid: list[int] | None
    """In blocks."""
    limited_by: list[Resource]
    """What keeps an SM from holding more."""
    name: str
    """The kernel's full name."""
    occupancy: float | None
    """Theoretical occupancy: resident warps over the most that an SM holds, from 0 to 1."""
    on_gpu: Moved | None
    """The same launch on the other GPU that was asked about."""
    profile: int
    """An index into `profiles`."""
    profiler_occupancy: float | None
    """The profiler's own figure, from 0 to 1: Nsight Compute's theoretical occupancy, or PyTorch's estimate."""
    profiler_waves: float | None
    """Nsight Compute's own figure."""
    regs: int | None
    """Registers per thread."""
    smem: int | None
    """Bytes of static and dynamic shared memory together; PyTorch records only this sum."""
    smem_config: int | None
    """The bytes of shared memory that its SMs were configured with: as recorded, or else as the model expects."""
    start_us: float | None
    """On the profile's own clock."""
    static_smem: int | None
    """Bytes."""
    stream: int | None
    """The profile's number of its stream."""
    waits: list[TraceWait] | None
    """What it waited for between the host's call and its start. Null where that call is not recorded."""
    waves: float | None
    """The grid over SMs times `blocks_per_sm`, as Nsight Compute counts."""


class Failure(Record):
    """A launch shape that would fail."""
    faults: list[Fault]
    """The rules that it would break."""
    kernel_index: int
    """An index into `kernels`."""
    name: str
    """The kernel's full name."""


class OtherGpu(Record):
    """What would become of the whole profile on the other GPU."""
    cc: str
    """Its compute capability."""
    failing_launches: int
    """How many launches would fail."""
    failing_share: float
    """Their share of `shares_of`."""
    failures: list[Failure]
    """Their shapes."""
    gpu: str
    """The GPU's name."""
    occupancy: float | None
    """The weighted mean over the launches that would succeed."""
    recorded_occupancy: float | None
    """The same launches as they were recorded."""
    sms: int | None
    """Its SMs."""
    undecided_launches: int
    """Launches of which it cannot be told whether they would succeed."""


class ProfilerFinding(Record):
    """What one of Nsight Compute's own rules found in one kernel."""
    gain_us: float | None
    """What the estimates come to over all launches. Null for a local one."""
    is_local: bool
    """Whether that is a share of the time of one unit of the GPU, and not of the kernel's."""
    message: str
    """In Nsight Compute's words, for the launch with the most to gain."""
    name: str
    """The kernel's full name."""
    rule: str
    """The rule, or in Nsight Compute's text its section."""
    saving: float | None
    """Its estimate of the share of the time that a fix saves in that launch, from 0 to 1."""


Profiler: TypeAlias = Literal['pytorch', 'nsight_systems', 'nsight_compute', 'jax', 'nvprof', 'warpfit']


class Repeats(Record):
    """The steps that repeat, and the rest of the run. The four times add up to the whole."""
    count: int
    """How many steps there are, without warm-up."""
    mark: str | None
    """The name of those ranges, where they are not called steps."""
    marked: bool
    """Whether ranges of the program mark them. If not, they were found in the sequence of its launches."""
    other_us: float
    """What lies between those and after them."""
    spread_us: float | None
    """The standard deviation of their lengths. Null for a single step."""
    start_up_us: float
    """From the GPU's first work to the first step."""
    steady_us: float
    """The steps that repeat."""
    warm_up_steps: int
    """How many steps are warm-up."""
    warm_up_us: float
    """From there to the first step that is not warm-up."""


class Time(Record):
    """A stretch of time, split by what the GPU did. The four parts add up to `wall_us`."""
    communication_us: float
    """Of the kernels, only those for communication ran."""
    compute_us: float
    """A kernel that is not for communication ran."""
    copy_us: float
    """Only copies and sets ran."""
    hidden_communication_us: float
    """The part of `compute_us` during which communication ran too."""
    idle_us: float
    """Nothing ran."""
    wall_us: float
    """The whole."""


class TraceStep(Record):
    """One turn of the program's loop. It lasts until both the host and the GPU are done with it."""
    number: int | None
    """The number in its mark, or its place among the steps that were found."""
    start_us: float
    """Counted from the start of the file's first kernel, as a window is."""
    time: Time
    """Its length and its parts."""
    warm_up: bool
    """Whether it is one of the slow first steps, which the mean leaves out."""


class Source(Record):
    """What one process did on one GPU."""
    cc: str
    """Its compute capability."""
    device: int
    """The GPU's number."""
    file: str
    """The name that it was read by."""
    fullness: Fullness | None
    """How full the GPU was while kernels ran."""
    gpu: str
    """The GPU's name."""
    idle: list[Idle]
    """Why the GPU was idle in its mean step, the longest first."""
    kernel_time_us: float | None
    """The sum of the kernels' durations."""
    launch_count: int
    """How many launches there were."""
    origin_us: float | None
    """When the file's first kernel started, on the profile's clock. A window counts from here."""
    profiler: Profiler
    """The tool that wrote it."""
    rank: int | None
    """Its rank in a distributed job."""
    repeats: Repeats | None
    """Its steps that repeat, and the rest of its run."""
    sms: int | None
    """Its SMs."""
    step: Time | None
    """Its mean step, or the same as `time` where nothing repeats."""
    steps: list[TraceStep]
    """The steps in which it launched anything, up to the first 10,000."""
    time: Time | None
    """From the start of its first work on the GPU to the end of its last."""


SharesOf: TypeAlias = Literal['kernel time', 'launches']


class Delay(Record):
    """All the waiting for one reason."""
    blocked_head: bool
    """With `kernel_ahead`: whether that kernel was itself waiting for room."""
    fixes: list[Remedy]
    """Changes under which the model starts that kernel sooner."""
    kernel: str | None
    """The kernel that it waited for; null also for a copy."""
    launch_count: int
    """How many launches there were."""
    message: str
    """What is the matter."""
    name: str
    """The kernel of the worst case: the pair of kernels with the most waiting."""
    profile: int
    """An index into `profiles`: where that pair's longest wait is."""
    reason: str
    """One of the reasons of `simulate`, or `not_explained`."""
    resource: Resource | None
    """With `resource`: what the SMs lacked."""
    us: float
    """How long."""
    window: str
    """That wait and the kernel after it, as `--window` takes them."""


class Comparison(Record):
    """The mean length of a step, before and after a change."""
    before_us: float
    """Before the change."""
    step_us: float
    """After the change."""


class WhatIf(Record):
    """What one change would do to a step."""
    before_us: float
    """What that is to be compared with: the recorded step, or with another profile beside it, the two in turn."""
    change: str
    """The change."""
    gain: Gain
    """What it wins, from the host as it was profiled to one that is not."""
    notes: list[str]
    """What the simulation takes for granted."""
    step_us: float
    """The mean length of a step after it. Except with graphs, the host is as slow as it was under the profiler."""
    unprofiled: Comparison
    """The same two figures for a host that no profiler slows down."""


class TraceAnswer(Record):
    """The diagnosis of one or more profiles. Its fields are the keys of its JSON."""
    advice: list[Advice]
    """What to change, the largest gain first."""
    assumed: list[Assumption]
    """Those of them that are not about how a file was read, as values."""
    assumptions: list[str]
    """What the answer takes for granted."""
    by_kernel: list[Sum]
    """The kernels, whatever their launch shapes."""
    by_operator: list[Sum]
    """The same kernels by the innermost operator that launched them."""
    by_range: list[Sum]
    """The same by the outermost range within a step that the program named. `<n>` stands for numbers that vary."""
    copies: list[CopySum]
    """The copies and sets."""
    export: Export | None
    """The profile as a workload, where `Options::workload` was set."""
    findings: list[Finding]
    """The largest gain first."""
    findings_share: float
    """The share of the kernels that have a finding."""
    format: Literal['warpfit.trace']
    fullness: Fullness | None
    """How full the GPU was while kernels ran."""
    idle: list[Idle]
    """Why the GPU was idle in that step, the longest first."""
    kernel_time_us: float | None
    """The sum of the kernels' durations, which counts time twice where two overlap."""
    kernels: list[KernelRow]
    """One for each kernel and launch shape, the largest share first."""
    launch_count: int
    """How many launches there were."""
    launches: list[LaunchRow] | None
    """Every launch, where that was asked for: by profile, then by start."""
    notes: list[str]
    """How these figures stand to the profiler's own."""
    occupancy: float | None
    """Theoretical occupancy, weighted by share."""
    other_gpu: OtherGpu | None
    """The same launches on `Options::gpu`."""
    profiler_findings: list[ProfilerFinding]
    """What Nsight Compute's own rules found, the largest gain first."""
    profiles: list[Source]
    """One for each process and GPU in each file."""
    repeats: Repeats | None
    """Those steps and the rest of the run, in the profile that was `replayed`. Null where nothing repeats."""
    replayed: int | None
    """An index into `profiles`: the one with the most launches, which gains and what-ifs are simulated on."""
    shares_of: SharesOf
    """What every `share` is a share of: `kernel time`, or `launches` where no duration is recorded."""
    skipped: list[str]
    """Files in a folder that are no profiles."""
    step: Time | None
    """The mean of the steps that repeat, without start-up and warm-up. It is the same as `time` where nothing repeats."""
    time: Time | None
    """From the start of the first work on the GPU to the end of the last; of several profiles, the mean. Null, like all that rests on a clock, for Nsight Compute."""
    unread: list[str]
    """What could not be read."""
    version: Literal[1]
    waits: list[Delay] | None
    """Why kernels that were next in their stream did not start, the longest first. Null where no profile can tell."""
    what_if: list[WhatIf]
    """The answer to each of `Options::what_if`."""


class MeasureAnswer(Record):
    """How well the model predicts a `Recording`."""
    busy: str | None
    """How it showed that other work was using the GPU, if it did."""
    cuda: str
    """The newest CUDA that the driver supports."""
    driver: str | None
    """The driver's release, where the system tells it."""
    format: Literal['warpfit.measure']
    gpu: Device
    """The GPU that was recorded."""
    notes: list[str]
    """What was left out or changed, and why."""
    scores: list[Score]
    """The totals of each experiment."""
    skipped: list[str]
    """Files and code that could not be read or loaded."""
    trials: list[Trial]
    """Every trial of every experiment."""
    version: Literal[1]


TuneChange: TypeAlias = Literal['own', 'block', 'grid', 'registers', 'carveout', 'macros']


Ending: TypeAlias = Literal['same', 'within_tolerance', 'differs', 'out_of_bounds', 'fault', 'no_end', 'not_compiled', 'varies', 'differs_on_other_input', 'refused']


class TuneTrial(Record):
    """One variant of a launch."""
    block: list[int]
    """Threads in a block."""
    blocks_per_sm: int | None
    """The blocks that an SM can hold."""
    cap: str | None
    """The attribute that limits its registers, as it stands in source."""
    carveout: int | None
    """The carve-out hint, in percent."""
    change: TuneChange
    """What it changes in the trial that it started from."""
    difference: float | None
    """The largest difference over the largest value that differs; 0 for the same bits."""
    dynamic_smem: int
    """Bytes of dynamic shared memory."""
    error: str | None
    """Why it has no results."""
    grid: list[int]
    """Blocks in the grid."""
    macros: dict[str, str]
    """The values of the source's macros."""
    occupancy: float | None
    """Their warps over the most that an SM holds."""
    outcome: Ending
    """How its run ended."""
    proved: bool
    """Whether it is proved to give the same results for any input. If not, it was only checked on this one."""
    regs: int | None
    """Registers per thread."""
    same_results: bool | None
    """Whether all memory ended as after the program's own launch, within any tolerance. `None` where that is not known."""
    second_input: bool
    """Whether it was also compared on a changed input, which is done for fast trials that are not proved."""
    smem_spilling: bool
    """Whether it spills to shared memory."""
    spill_stores: int | None
    """Bytes that its spills store to local memory, where it was compiled."""
    us: float | None
    """Its time. One that gave wrong results was run only once, and may have done other work."""


Cache: TypeAlias = Literal['warm', 'cold']


Doubt: TypeAlias = Literal['changes_nothing', 'varies']


class Measured(Record):
    """A change, with what the model gives once it is made."""
    cautions: list[str]
    """What to look out for when making it."""
    code: str | None
    """Source text, flags or a command to paste."""
    description: str
    """What to do."""
    edits: list[Edit]
    """The change as values, which can be applied to the question that gave it."""
    reasons: list[str]
    """Why that is faster, as far as the model can tell."""
    speedup: float
    """How many times as fast the launch ran with it."""


class Residency(Record):
    """The time of a launch with that many blocks on an SM."""
    blocks_per_sm: int
    occupancy: float
    us: float


class TunedKernel(Record):
    """One kernel's captured launch, and the variants of it."""
    best: TuneTrial | None
    """The trial that wins beyond the noise, if one does."""
    cache: Cache
    """What the L2 cache held when the launches were timed."""
    doubt: Doubt | None
    """Why comparing results says nothing about this launch, so that only proved variants were tried."""
    fix: Measured | None
    """How to get `best`."""
    launches: int
    """How often the program launched it."""
    launches_alike: int
    """How many of those launches had the sizes of the one that was tuned."""
    name: str
    """Its name demangled."""
    notes: list[str]
    """What was not tried, and what else there is to know."""
    program_us: float
    """Their mean time in the program."""
    residency: list[Residency]
    """The program's own launch with fewer and fewer blocks on an SM."""
    saved_share: float
    """The part of the program's kernel time that `best` saves, over the launches that are alike."""
    share: float
    """Its part of the program's kernel time."""
    symbol: str
    """Its name as compiled."""
    tolerance: float
    """The relative difference that was allowed where results vary from run to run."""
    trials: list[TuneTrial]
    """The program's own launch comes first."""
    us: float
    """The time of the program's own launch in the replay."""


class TuneSkipped(Record):
    """A kernel that was not tuned."""
    name: str
    reason: str
    share: float
    symbol: str


class TuneAnswer(Record):
    """The fastest launches that were found for a program's kernels."""
    format: Literal['warpfit.tune']
    gpu: str | None
    """The GPU that the launches were replayed on."""
    kernels: list[TunedKernel]
    """The kernels that were tuned, from the one that took the most time down."""
    saved_share: float
    """The part of that time which all winners together save."""
    skipped: list[TuneSkipped]
    """The others."""
    total_us: float
    """The time of all the program's kernels."""
    version: Literal[1]
    warnings: list[str]
    """What kept a part of the program from being watched."""


class CauseChange(Record):
    """One part of the time."""
    idle_cause: IdleCause | None
    """For `idle`: why."""
    new_us: float
    """After."""
    old_us: float
    """Before."""
    part: str
    """`compute`, `communication`, `copies` or `idle`."""


class KernelChange(Record):
    """One kernel, in all its launch shapes."""
    name: str
    """Its full name."""
    new_launches: float
    """Its launches after."""
    new_us: float
    """Its time after; 0 if it is gone."""
    old_launches: float
    """Its launches before."""
    old_us: float
    """Its time before; 0 if it is new."""


class TraceDiffMeasured(Record):
    """One side of the comparison."""
    file: str
    """Its first file."""
    gpu: str
    """The GPU that it ran on."""
    spread_us: float | None
    """The standard deviation of their lengths."""
    steps: int
    """How many steps repeat."""
    us: float
    """The mean step, or the whole run. For Nsight Compute it is the sum of the kernels."""


Trend: TypeAlias = Literal['faster', 'same', 'slower']


class TraceDiffAnswer(Record):
    """What got faster or slower between two profiles. Times are those of the mean step, or of the whole run where neither profile has steps."""
    beyond_spread: bool | None
    """Whether that change is larger than the spread between steps. Null where a profile has fewer than two steps."""
    by_cause: list[CauseChange]
    """The parts of the time, which add up to it, the largest change first."""
    by_kernel: list[KernelChange]
    """Every kernel, the largest change first."""
    change_us: float
    """The new time less the old. It is negative for a gain."""
    format: Literal['warpfit.trace_diff']
    new: TraceDiffMeasured
    """The later profile."""
    old: TraceDiffMeasured
    """The earlier profile."""
    regressions: list[KernelChange]
    """Where the verdict is `slower`: the kernels that add 1% of the old time or more."""
    unread: list[str]
    """What could not be read."""
    verdict: Trend
    """`faster`, `slower` or `same`. Without a spread, a change counts from 5%."""
    version: Literal[1]
