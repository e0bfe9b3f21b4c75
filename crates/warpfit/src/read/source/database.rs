//! `compile_commands.json`, in which CMake, Meson and Bear record how each file is compiled.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::read::text;

const NAME: &str = "compile_commands.json";

/// How a build compiles one file.
#[derive(Debug, Deserialize)]
pub(crate) struct CompileCommand {
    /// Relative paths count from here.
    pub directory: PathBuf,
    pub file: PathBuf,
    /// The compiler first.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// The same as one line for a shell.
    command: Option<String>,
}

/// The database that editors would take for `source`: in a folder above it, or in `build` there.
pub(crate) fn beside(source: &Path) -> Option<PathBuf> {
    let source = source.canonicalize().ok()?;
    let mut candidates = source.ancestors().flat_map(|folder| [folder.join(NAME), folder.join("build").join(NAME)]);
    candidates.find(|candidate| candidate.is_file())
}

/// The first command for `source` in `database`, which is the file or its folder.
pub(crate) fn command_for(source: &Path, database: &Path) -> Result<Option<CompileCommand>> {
    let path = if database.is_dir() { database.join(NAME) } else { database.to_owned() };
    let bytes = std::fs::read(&path).map_err(|cause| Error::io(&path, &cause))?;
    let source = source.canonicalize().map_err(|cause| Error::io(source, &cause))?;
    for mut command in parse(&bytes).map_err(|error| error.at(path.display()))? {
        command.directory = path.with_file_name("").join(&command.directory);
        if command.directory.join(&command.file).canonicalize().is_ok_and(|file| file == source) {
            return command.split().map(Some).map_err(|error| error.at(path.display()));
        }
    }
    Ok(None)
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<CompileCommand>> {
    serde_json::from_str(&text::decode(bytes))
        .map_err(|cause| Error::input(format!("this is not a list of compile commands ({cause})")))
}

impl CompileCommand {
    pub(crate) fn split(mut self) -> Result<Self> {
        if self.arguments.is_empty() {
            let line = self.command.take().unwrap_or_default();
            // There, a backslash is part of a path unless it stands before a quote.
            let line = if cfg!(windows) { line.replace('\\', "/").replace("/\"", "\\\"") } else { line };
            self.arguments = shlex::split(&line).unwrap_or_default();
        }
        if self.arguments.is_empty() {
            return Err(Error::input(format!("the command for {} is missing or cut off", self.file.display())));
        }
        Ok(self)
    }
}
