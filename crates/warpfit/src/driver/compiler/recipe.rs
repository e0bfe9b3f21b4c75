//! Which flags a source is compiled with, and what an answer says of them.

use std::path::{Path, PathBuf};

use super::flags::{Flags, VARIABLES};
use super::{Compiler, headers};
use crate::error::{Error, Result};
use crate::front_end::{either, option};
use crate::read::excerpts::from_here;
use crate::read::source::database::{self, CompileCommand};
use crate::words::{count, distinct, list};

const MOST_FLAGS_SHOWN: usize = 20;
const MOST_BUILDS: usize = 64;
const MOST_HEADERS_SUPPLIED: usize = 12;

#[derive(Default)]
pub(super) struct Recipe {
    pub flags: Flags,
    /// The compile commands that the flags came from.
    database: Option<PathBuf>,
    /// What else an answer says of how the flags were found.
    notes: Vec<String>,
    /// The headers that were looked for.
    supplied: Vec<String>,
}

impl Recipe {
    /// One for each way in which the build compiles the file at `source`, or one for text that came from no file.
    pub fn all(source: Option<&Path>, compiler: &Compiler) -> Result<Vec<Self>> {
        let mut found = Self::default();
        let commands = source.map(|source| found.find_commands(source, compiler)).transpose()?.unwrap_or_default();
        let with = |command: Option<&CompileCommand>| {
            let (mut flags, [before, after]) = (Flags::default(), VARIABLES);
            flags.add_variable(before, command)?;
            command.iter().try_for_each(|command| flags.add_command(command))?;
            flags.add_typed(&compiler.flags, command)?;
            flags.add_variable(after, command)?;
            Ok(Self { flags, database: found.database.clone(), notes: found.notes.clone(), supplied: Vec::new() })
        };
        if commands.is_empty() { Ok(vec![with(None)?]) } else { commands.iter().map(Some).map(with).collect() }
    }

    /// Looks for the header that a compile of `source` lacked, and says whether the next try may get further.
    pub fn mend(&mut self, source: &Path, error: &Error) -> bool {
        let is_new = |header: &String| !self.supplied.contains(header) && self.supplied.len() < MOST_HEADERS_SUPPLIED;
        let Some(header) = headers::missing(error).filter(is_new) else { return false };
        let note = headers::supply(&header, source, &mut self.flags);
        self.supplied.push(header);
        self.notes.extend(note.clone());
        note.is_some()
    }

    fn find_commands(&mut self, source: &Path, compiler: &Compiler) -> Result<Vec<CompileCommand>> {
        if let Some(named) = &compiler.compile_commands {
            let missing = || Error::input(format!("{} has no command for it", named.display()));
            return Some(self.take_commands(source, named)?).filter(|found| !found.is_empty()).ok_or_else(missing);
        }
        let mut passed_over = Vec::new();
        for found in database::above(source) {
            let name = from_here(&found);
            if database::is_another_users(&found, source) {
                let option = option("compile_commands");
                self.notes.push(format!("{name} belongs to another user, so it is not used unless {option} names it"));
                continue;
            }
            let commands = self.take_commands(source, &found)?;
            if !commands.is_empty() {
                return Ok(commands);
            }
            passed_over.push(format!("{name} has no command for {}", from_here(source)));
        }
        self.notes.extend(passed_over);
        Ok(Vec::new())
    }

    fn take_commands(&mut self, source: &Path, database: &Path) -> Result<Vec<CompileCommand>> {
        let mut commands: Vec<(CompileCommand, Flags)> = Vec::new();
        let (name, file) = (from_here(database), from_here(source));
        for command in database::commands_for(source, database)? {
            let mut flags = Flags::default();
            // They are only compared here. Those of the commands that are used are read again, with any error.
            let _ = flags.add_command(&command);
            if commands.iter().all(|(_, known)| *known != flags) {
                commands.push((command, flags));
            }
            if commands.len() > MOST_BUILDS {
                let error = Error::input(format!("{name} compiles it in more than {MOST_BUILDS} ways"));
                return Err(error.help(format!("name a database with fewer, with {}", option("compile_commands"))));
            }
        }
        // Bear also records the programs that nvcc starts.
        if commands.iter().any(|(_, flags)| flags.other_compiler.is_none()) {
            commands.retain(|(_, flags)| flags.other_compiler.is_none());
        }
        if commands.len() > 1 {
            self.notes.push(format!("{name} compiles {file} in {}, and each is judged", count(commands.len(), "way")));
        }
        if commands.iter().any(|(command, _)| command.has_moved()) {
            self.notes.push(format!("{name} was written under other paths, which are matched to this checkout"));
        }
        self.database = commands.first().map(|_| database.to_owned());
        Ok(commands.into_iter().map(|(command, _)| command).collect())
    }

    /// What an answer assumes, where the source is compiled by `compilers`.
    pub fn assumptions(&self, compilers: &str) -> Vec<String> {
        let Flags { given, left_out, other_compiler, .. } = &self.flags;
        let from_database = self.database.iter().map(|path| format!("the flags in {}", from_here(path)));
        let own = (!given.is_empty()).then(|| abridged(given.clone()).join(" "));
        let flags = match from_database.chain(own).collect::<Vec<_>>() {
            none if none.is_empty() => {
                "no flags from a build, so your own build may use other amounts of registers and shared memory"
                    .to_owned()
            }
            some => list(some, "and"),
        };
        let mut notes = vec![format!("the source is compiled by {compilers} with {flags}")];
        if !left_out.is_empty() {
            let names = list(abridged(distinct(left_out.iter().cloned())), "and");
            let place = either("after `--`", "in `nvcc_flags`", "after `--`");
            notes.push(format!("these flags of the build are left out: {names}; you can give flags yourself {place}"));
        }
        notes.extend(other_compiler.iter().map(|name| format!("the build uses `{name}`, whose registers may differ")));
        notes.extend(self.notes.iter().cloned());
        notes
    }
}

fn abridged(mut flags: Vec<String>) -> Vec<String> {
    let hidden = flags.split_off(flags.len().min(MOST_FLAGS_SHOWN)).len();
    flags.extend((hidden > 0).then(|| format!("({})", count(hidden, "more flag"))));
    flags
}
