//! A capture's private folder, and the file as which it is saved.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flate2::CrcWriter;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::compiler::interrupt::{self, Deferral};
use super::watch::{MOST_BUFFERS, loadable_folder};
use crate::data::capture::{FORMAT, Manifest, VERSION, code_file};
use crate::error::{Error, Result};
use crate::read::kind::{self, FileKind};
use crate::words::rounded_size;

const LONGEST_MANIFEST: u64 = 64 << 20;
const LONGEST_CODE: u64 = 1 << 30;
const LAST_ADDRESS: u64 = 1 << 57;
const CHUNK: u64 = 1 << 20;

/// Launches of a program's kernels, with their code and the memory that they start from.
///
/// It lies in a private folder, which goes when it is dropped. A signal such as Ctrl-C waits until then.
pub struct Capture {
    pub(crate) manifest: Manifest,
    /// What went wrong while the program was watched.
    pub(crate) warnings: Vec<String>,
    /// For each kernel.
    pub(crate) memories: Vec<MemoryFile>,
    folder: TempDir,
    _deferral: Deferral,
}

/// Where a launch's memory starts. That of a saved capture is read in place, as it may be gigabytes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct MemoryFile {
    pub path: PathBuf,
    pub offset: u64,
}

impl MemoryFile {
    pub fn open(&self) -> io::Result<File> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.offset)).map(|_| file)
    }
}

#[cfg(unix)]
pub(crate) fn free_in(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
pub(crate) fn free_in(_: &Path) -> u64 {
    u64::MAX
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("this capture is cut off or damaged ({cause})"))
}

impl Capture {
    pub(crate) fn new(folder: TempDir) -> Self {
        let manifest = Manifest { format: FORMAT.into(), version: VERSION, ..Manifest::default() };
        Self { manifest, warnings: Vec::new(), memories: Vec::new(), folder, _deferral: Deferral::begin() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Whether no kernel was captured.
    pub fn is_empty(&self) -> bool {
        self.manifest.kernels.is_empty()
    }

    /// An error where the disk that `file` is on has no room for it.
    pub fn check_room_for(&self, file: &Path) -> Result<()> {
        let bytes: u64 = self.manifest.kernels.iter().map(|kernel| kernel.code_bytes + kernel.snapshot.bytes()).sum();
        let place = std::path::absolute(file).map_err(|cause| Error::io(file, &cause))?;
        let free = free_in(place.parent().unwrap_or(&place));
        let (needed, left) = (rounded_size(bytes), rounded_size(free));
        let full = Error::input(format!("the capture takes {needed}, and its disk has only {left} free"));
        if bytes <= free { Ok(()) } else { Err(full.at(file.display())) }
    }

    /// Writes it as one file, which [`open`](Self::open) reads. That file holds the program's data.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        // Most of a GPU's memory does not compress, and trying would take longer than tuning.
        let mut out = CrcWriter::new(out);
        out.write_all(&serde_json::to_vec(&self.manifest)?)?;
        out.write_all(b"\n")?;
        for (index, (kernel, memory)) in self.manifest.kernels.iter().zip(&self.memories).enumerate() {
            copy(File::open(self.path(&code_file(index)))?, &mut out, kernel.code_bytes)?;
            copy(memory.open()?, &mut out, kernel.snapshot.bytes())?;
        }
        let checksum = out.crc().sum();
        out.write_all(&checksum.to_le_bytes())
    }

    /// Opens a saved capture. One that is damaged or cut off is refused.
    pub fn open(file: &Path) -> Result<Self> {
        let unreadable = |cause| Error::io(file, &cause);
        let (source, mut head) = (File::open(file).map_err(unreadable)?, Vec::new());
        (&source).take(kind::HEAD as u64).read_to_end(&mut head).map_err(unreadable)?;
        let opened =
            match FileKind::of(&head) {
                FileKind::Capture => Self::verified(source, file),
                _ if head.starts_with(kind::ELF_MAGIC) || head.starts_with(b"#!") => {
                    Err(Error::input("this is a program, not a capture").help("give it as the command, after `--`"))
                }
                _ => Err(kind::misplaced(&head, "tune", "a capture")
                    .unwrap_or_else(|| Error::input("this is not a capture"))),
            };
        opened.map_err(|error| error.at(file.display()))
    }

    fn verified(mut source: File, path: &Path) -> Result<Self> {
        source.rewind().map_err(|_| Error::input("a capture is read from a file, not from a pipe"))?;
        let (mut source, mut line) = (BufReader::new(source), Vec::new());
        (&mut source).take(LONGEST_MANIFEST).read_until(b'\n', &mut line).map_err(damaged)?;
        let mut capture = Self::new(loadable_folder()?);
        capture.manifest = manifest(&line)?;
        let (mut seen, mut offset) = (CrcWriter::new(io::sink()), line.len() as u64);
        let unreadable = |cause| interrupt::check().err().unwrap_or_else(|| damaged(cause));
        seen.write_all(&line).map_err(unreadable)?;
        for (index, kernel) in capture.manifest.kernels.iter().enumerate() {
            let (mut code, file) = (Vec::new(), capture.folder.path().join(code_file(index)));
            copy(&mut source, &mut code, kernel.code_bytes).and_then(|()| seen.write_all(&code)).map_err(unreadable)?;
            std::fs::write(&file, code).map_err(|cause| Error::io(&file, &cause))?;
            copy(&mut source, &mut seen, kernel.snapshot.bytes()).map_err(unreadable)?;
            capture.memories.push(MemoryFile { path: path.into(), offset: offset + kernel.code_bytes });
            offset += kernel.code_bytes + kernel.snapshot.bytes();
        }
        // A fifth byte would be one too many.
        let mut end = Vec::new();
        source.take(5).read_to_end(&mut end).map_err(unreadable)?;
        if end == seen.crc().sum().to_le_bytes() { Ok(capture) } else { Err(damaged("its checksum is wrong")) }
    }
}

/// In steps, so that Ctrl-C need not wait for gigabytes.
fn copy(mut source: impl Read, target: &mut impl Write, bytes: u64) -> io::Result<()> {
    let mut chunk = vec![0; CHUNK as usize];
    for offset in (0..bytes).step_by(CHUNK as usize) {
        interrupt::check().map_err(io::Error::other)?;
        let part = &mut chunk[..CHUNK.min(bytes - offset) as usize];
        source.read_exact(part).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it ends early"),
            _ => cause,
        })?;
        target.write_all(part)?;
    }
    Ok(())
}

fn manifest(text: &[u8]) -> Result<Manifest> {
    let header: crate::data::watched::Header = serde_json::from_slice(text).map_err(damaged)?;
    if header.format != FORMAT || header.version != VERSION {
        let error = Error::input(format!(
            "this is version {} of `{}`, which this warpfit cannot read",
            header.version, header.format
        ));
        return Err(error.help("use the warpfit that saved it, or a newer one"));
    }
    let manifest: Manifest = serde_json::from_slice(text).map_err(damaged)?;
    for kernel in &manifest.kernels {
        let (launch, buffers) = (&kernel.launch, &kernel.snapshot.buffers);
        let is_in_memory = |&(start, bytes): &(u64, u64)| bytes > 0 && start.saturating_add(bytes) < LAST_ADDRESS;
        let is_launch = (1..=1024).contains(&launch.block.volume()) && launch.grid.volume() > 0;
        let is_timed = kernel.alike.launches > 0 && (0.0..=manifest.total_us).contains(&kernel.alike.us);
        if kernel.code_bytes > LONGEST_CODE {
            return Err(damaged(format_args!("the code of {} is too large", kernel.symbol)));
        }
        if !is_launch || !is_timed || buffers.len() > MOST_BUFFERS || !buffers.iter().all(is_in_memory) {
            return Err(damaged(format_args!("no GPU has the launch of {}", kernel.symbol)));
        }
    }
    Ok(manifest)
}
