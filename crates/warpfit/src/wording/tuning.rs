//! Why a kernel of a program was not captured, in words.

use crate::data::capture::Obstacle;
use crate::front_end::{command, option};

pub(crate) fn obstacle(obstacle: Obstacle) -> String {
    let clause = match obstacle {
        Obstacle::Library => {
            return format!("it is a library's kernel, which is tuned only if {} names it", option("kernel"));
        }
        Obstacle::NotNamed => return format!("{} did not name it", option("kernel")),
        Obstacle::Minor => return format!("other kernels took more time; {} tunes more of them", option("top")),
        Obstacle::Unfinished => {
            return format!("its launch did not finish in the program; {} shows why", command("run"));
        }
        Obstacle::Indirect => "only a CUDA graph or another kernel launched it, and such launches are not captured",
        Obstacle::HostMemory => "it is given a pointer to the host's memory",
        Obstacle::OtherGpu => "it is given a pointer to another GPU's memory",
        Obstacle::Textures => "it may read textures or surfaces, which are not captured",
        Obstacle::TooManyBuffers => "it can reach too many separate allocations",
        Obstacle::NoRoom => "its memory does not fit in the temporary folder; set TMPDIR to a folder with more room",
        Obstacle::Busy => "the work ahead of it in its stream did not end in time",
        Obstacle::OldDriver => "a capture needs a driver for CUDA 12.4 or newer",
        Obstacle::NoCode => "its code was not seen being loaded",
        Obstacle::Unreadable => "the driver did not give its arguments or its memory",
    };
    clause.into()
}
