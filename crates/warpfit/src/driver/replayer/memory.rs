//! A captured launch's memory on the GPU: at the program's addresses, with copies to restore it from and to compare with.

use std::io::Read;
use std::ops::Range;

use super::messages::Scramble;
use super::tools::{Difference, Tools};
use crate::data::capture::Snapshot;
use crate::driver::capture::MemoryFile;
use crate::driver::cuda::{Memory, Reservation, failure};
use crate::error::{Error, Result};
use crate::sorting::Sorting;

const PAGE: u64 = 2 << 20;
/// The driver grants a wish for addresses only in steps of this size.
const RESERVATION_STEP: u64 = 32 << 20;
/// Small enough to stay in the processor's cache between the file and the driver.
const CHUNK: u64 = 4 << 20;

/// A buffer, a variable, or the room between two buffers, where nothing should be written.
pub(super) struct Span {
    pub addresses: Range<u64>,
    pub is_gap: bool,
    /// Where its content from before the launch is kept.
    before: u64,
    /// What the program's own launch leaves in it, if that differs.
    after: Option<Memory>,
}

pub(super) struct Replica {
    /// Those of the variables come last.
    pub spans: Vec<Span>,
    /// The snapshot's, with their pointers moved if the memory had to be.
    pub arguments: Vec<Vec<u8>>,
    /// Every build of the kernel has its variables elsewhere, so each is also a span: a name, a size and its index.
    pub globals: Vec<(String, u64, usize)>,
    _reservations: Vec<Reservation>,
    _allocations: [Memory; 2],
}

fn length(range: &Range<u64>) -> u64 {
    range.end - range.start
}

/// The ranges widened to multiples of `step`, ascending, and joined where they then meet.
fn covering(ranges: &[Range<u64>], step: u64) -> Vec<Range<u64>> {
    let mut covered: Vec<Range<u64>> = Vec::new();
    for range in ranges {
        let (start, end) = (range.start / step * step, range.end.next_multiple_of(step));
        match covered.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => covered.push(start..end),
        }
    }
    covered
}

/// Divides `pages` into the `buffers`, widened to 8 bytes, and the gaps between them, which are marked `true`.
fn divided(pages: &[Range<u64>], buffers: &[Range<u64>]) -> Vec<(Range<u64>, bool)> {
    let mut spans = Vec::new();
    for pages in pages {
        let mut reached = pages.start;
        for buffer in buffers.iter().filter(|buffer| pages.contains(&buffer.start)) {
            let start = reached.max(buffer.start / 8 * 8);
            let end = start.max(buffer.end.next_multiple_of(8));
            spans.extend([(reached..start, true), (start..end, false)]);
            reached = end;
        }
        spans.push((reached..pages.end, true));
    }
    spans.retain(|(addresses, _)| !addresses.is_empty());
    spans
}

impl Replica {
    pub fn load(tools: &Tools, snapshot: &Snapshot, file: &MemoryFile) -> Result<Self> {
        let context = &tools.context;
        let mut buffers: Vec<_> = snapshot.buffers.iter().map(|&(start, bytes)| start..start + bytes).collect();
        buffers.order_by_key(|buffer| buffer.start);
        let wanted = covering(&buffers, RESERVATION_STEP);
        let reserve = |wanted: &Range<u64>| Reservation::new(context, wanted.clone());
        let mut reservations = wanted.iter().map(reserve).collect::<Result<Vec<_>, _>>()?;
        let granted: Vec<_> = reservations.iter().map(|reservation| reservation.addresses.clone()).collect();
        if snapshot.linked && granted != wanted {
            return Err(failure("its memory holds pointers, and another process could not get the same addresses"));
        }
        let home = |address: u64| wanted.partition_point(|range| range.end <= address);
        let moved = |address: u64| address - wanted[home(address)].start + granted[home(address)].start;
        let moved_range = |range: &Range<u64>| moved(range.start)..moved(range.start) + length(range);

        let pages = covering(&buffers, PAGE);
        for pages in &pages {
            reservations[home(pages.start)].map(moved_range(pages))?;
        }
        let mut places: Vec<_> =
            divided(&pages, &buffers).iter().map(|(range, gap)| (moved_range(range), *gap)).collect();
        let room_of = |bytes: u64| bytes.next_multiple_of(8).max(8);
        let variables = Memory::of_bytes(
            context,
            8 + snapshot.globals.iter().map(|global| room_of(global.1)).sum::<u64>() as usize,
        )?;
        let (mut globals, mut contents, mut next) = (Vec::new(), Vec::new(), variables.start());
        for (name, bytes) in &snapshot.globals {
            globals.push((name.clone(), *bytes, places.len()));
            contents.push((next, *bytes));
            places.push((next..next + room_of(*bytes), false));
            next += room_of(*bytes);
        }
        contents.extend(snapshot.buffers.iter().map(|&(start, bytes)| (moved(start), bytes)));
        for (addresses, _) in &places {
            tools.fill(addresses.start, length(addresses))?;
        }
        upload(tools, file, &contents)?;

        // Copies are quickest between addresses that are aligned alike.
        let aligned = |addresses: &Range<u64>| length(addresses).next_multiple_of(256);
        let copies = Memory::of_bytes(
            context,
            8 + places.iter().map(|(addresses, _)| aligned(addresses)).sum::<u64>() as usize,
        )?;
        let (mut spans, mut before) = (Vec::new(), copies.start());
        for (addresses, is_gap) in places {
            context.copy(before, addresses.start, length(&addresses))?;
            let following = before + aligned(&addresses);
            spans.push(Span { addresses, is_gap, before, after: None });
            before = following;
        }

        let mut arguments = snapshot.arguments.clone();
        for word in arguments.iter_mut().flat_map(|argument| argument.as_chunks_mut().0) {
            let address = u64::from_ne_bytes(*word);
            if let Some(buffer) = buffers.iter().rfind(|buffer| (buffer.start..=buffer.end).contains(&address)) {
                *word = (moved(buffer.start) + (address - buffer.start)).to_ne_bytes();
            }
        }
        Ok(Self { spans, arguments, globals, _reservations: reservations, _allocations: [variables, copies] })
    }

    pub fn restore(&self, tools: &Tools, is_wanted: impl Fn(usize) -> bool) -> Result<()> {
        for (_, span) in self.spans.iter().enumerate().filter(|(index, _)| is_wanted(*index)) {
            tools.context.copy(span.addresses.start, span.before, length(&span.addresses))?;
        }
        Ok(())
    }

    /// How each span differs from what is expected, which at first is its content from before the launch.
    pub fn compare(&self, tools: &Tools) -> Result<Vec<Difference>> {
        let row = |span: &Span| {
            [span.addresses.start, span.after.as_ref().map_or(span.before, Memory::start), length(&span.addresses)]
        };
        Ok(tools.compare(&self.spans.iter().map(row).collect::<Vec<_>>())?)
    }

    /// Changes what the buffers hold before a launch, or changes it back. Nothing is expected of them any more.
    pub fn scramble(&mut self, tools: &Tools, how: Scramble) -> Result<()> {
        let buffers = self.spans.len() - self.globals.len();
        self.spans.iter_mut().for_each(|span| span.after = None);
        for span in self.spans[..buffers].iter().filter(|span| !span.is_gap) {
            // The noise depends on the address, and only the buffer's own is the same in the process after a fault.
            let (address, bytes) = (span.addresses.start, length(&span.addresses));
            tools.context.copy(address, span.before, bytes)?;
            tools.scramble(address, bytes, how)?;
            tools.context.copy(span.before, address, bytes)?;
        }
        Ok(())
    }

    /// Expects from now on what the span at `index` holds now.
    pub fn expect(&mut self, tools: &Tools, index: usize) -> Result<()> {
        let span = &mut self.spans[index];
        let after = Memory::of_bytes(&tools.context, length(&span.addresses) as usize)?;
        tools.context.copy(after.start(), span.addresses.start, length(&span.addresses))?;
        span.after = Some(after);
        Ok(())
    }
}

impl Span {
    pub fn is_written(&self) -> bool {
        self.after.is_some()
    }
}

/// `contents` are the addresses and sizes of what stands in `file`, in its order.
fn upload(tools: &Tools, file: &MemoryFile, contents: &[(u64, u64)]) -> Result<()> {
    let unreadable = |cause| Error::io(&file.path, &cause);
    let (mut source, mut chunk) = (file.open().map_err(unreadable)?, vec![0; CHUNK as usize]);
    for &(address, bytes) in contents {
        for offset in (0..bytes).step_by(CHUNK as usize) {
            let part = &mut chunk[..CHUNK.min(bytes - offset) as usize];
            source.read_exact(part).map_err(unreadable)?;
            tools.context.write(address + offset, part)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mapped_byte_is_in_a_buffer_or_a_gap() {
        let buffers = [16..21, 21..23, 64..200, 512..520];
        let pages = covering(&buffers, 128);
        assert_eq!(pages, [0..256, 512..640]);
        let expected = [(0..16, true), (16..24, false), (24..64, true), (64..200, false), (200..256, true)];
        assert_eq!(divided(&pages, &buffers), [&expected[..], &[(512..520, false), (520..640, true)]].concat());
    }
}
