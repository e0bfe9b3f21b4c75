//! CUDA source and PTX, compiled by NVIDIA's compiler if one is found at run time.
//!
//! ```no_run
//! use warpfit::binaries::{Input, Scan};
//! use warpfit::source::{Compiler, Wanted};
//! use warpfit::{Device, Kernel, Launch};
//!
//! let mut wanted = Wanted::default();
//! wanted.gpus = vec![Device::find("t4")?];
//! let build = Compiler::default().read(Scan::for_gpus(&wanted.gpus), &[Input::Path("tile.cu".as_ref())], &wanted)?;
//! // The block and the grid come from the launch in the source.
//! let checks = build.check(&wanted.gpus, &Kernel::default(), &Launch::default())?;
//! # Ok::<(), warpfit::Error>(())
//! ```

#[doc(hidden)]
pub use crate::driver::compiler::fuzzing;
pub use crate::driver::compiler::{Build, Compiler, Wanted, use_python_path};
pub use crate::questions::source::ladder::{Ladder, Rung};
