//! Our own kernels around a replayed launch, which keep the work on its memory on the GPU.

use std::rc::Rc;

use super::messages::Scramble;
use crate::data::recording::Setup;
use crate::driver::cuda::{Card, Context, Function, Memory, Module, Refusal, Stream, sys};
use crate::hardware::Architecture;

pub(in crate::driver) const PTX: &str = include_str!("tools.ptx");
const BLOCK: u64 = 256;
const BLOCKS_PER_SM: u64 = 8;
/// Some 50 µs, in which the host queues two events and a launch.
const PAUSE_CYCLES: u64 = 100_000;
/// A double has this many more digits in base 2 than a float.
const EXTRA_DIGITS: i32 = 29;
/// What is not a rounding error at all, such as a NaN for a number.
const WHOLLY: f64 = 1.0;

/// How two stretches of memory differ.
#[derive(Clone, Copy, Default)]
pub(super) struct Difference {
    /// Of 4 bytes.
    pub words: u64,
    /// The largest difference over the largest value that differs, from 0 for the same bits up to 1. The type of the
    /// values is not known, so it is the smaller of that for floats and, in as many last digits, that for doubles.
    pub relative: f64,
}

pub(super) struct Tools {
    pub context: Rc<Context>,
    pub stream: Stream,
    fill: Function,
    scramble: Function,
    compare: Function,
    wipe: Function,
    pause: Function,
    most_blocks: u64,
    /// Twice the size of the L2 cache, in zeros.
    ballast: Memory,
    cache_bytes: u64,
}

impl Tools {
    pub fn new(card: Card) -> Result<Self, Refusal> {
        let context = Context::enter(card)?;
        let module = Module::load(&context, PTX.as_bytes())?;
        let figure = |attribute| u64::from(card.attribute(attribute).unwrap_or(1));
        let cache_bytes = figure(sys::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE).next_multiple_of(8);
        let ballast = Memory::of_bytes(&context, 2 * cache_bytes as usize)?;
        context.clear(ballast.start(), 2 * cache_bytes)?;
        Ok(Self {
            fill: module.function("warpfit_fill")?,
            scramble: module.function("warpfit_scramble")?,
            compare: module.function("warpfit_compare")?,
            wipe: module.function("warpfit_wipe")?,
            pause: module.function("warpfit_pause")?,
            most_blocks: BLOCKS_PER_SM * figure(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            stream: Stream::legacy(&context),
            ballast,
            cache_bytes,
            context,
        })
    }

    fn over(&self, bytes: u64) -> Setup {
        Setup::light(bytes.div_ceil(8 * BLOCK).clamp(1, self.most_blocks) as u32, BLOCK as u32)
    }

    pub fn fill(&self, address: u64, bytes: u64) -> Result<(), Refusal> {
        self.fill.launch_with(&self.over(bytes), &self.stream, [address, bytes])
    }

    pub fn scramble(&self, address: u64, bytes: u64, how: Scramble) -> Result<(), Refusal> {
        let [of_any_word, of_a_float, lift] = match how {
            Scramble::Slight => [0x1, 0x4_0001, 0],
            // Noise in the last digits of 0.0 would be too small to change any sum.
            Scramble::Thorough => [0x3F_3F3F, 0x3F_3F3F, 1_f32.to_bits().into()],
        };
        self.scramble.launch_with(&self.over(bytes), &self.stream, [address, bytes, of_any_word, of_a_float, lift])
    }

    /// Shared memory keeps what the last kernel left there, so a variant could pass on the results of an earlier launch.
    pub fn wipe_shared_memory(&self, arch: &Architecture) -> Result<(), Refusal> {
        let dynamic_smem = arch.smem_per_block_optin;
        let setup = Setup { dynamic_smem, opt_in: true, ..Setup::light(self.most_blocks as u32, BLOCK as u32) };
        self.wipe.configure(arch, &setup)?;
        self.wipe.launch_with(&setup, &self.stream, [dynamic_smem.into()])
    }

    pub fn pause(&self) -> Result<(), Refusal> {
        self.pause.launch_with(&Setup::light(1, 1), &self.stream, [PAUSE_CYCLES])
    }

    /// Reads enough to push everything else out of the L2 cache. Zeros never differ, so no result is written.
    pub fn empty_the_cache(&self) -> Result<(), Refusal> {
        let (start, bytes) = (self.ballast.start(), self.cache_bytes);
        self.compare.launch_with(&self.over(bytes), &self.stream, [start, start + bytes, bytes, 0])
    }

    /// Each row is an address, the address of what is expected there, and a size. All are multiples of 8.
    pub fn compare(&self, rows: &[[u64; 3]]) -> Result<Vec<Difference>, Refusal> {
        const CELLS: usize = 2;
        let results = Memory::new(&self.context, CELLS * rows.len().max(1))?;
        results.write(&vec![[0; 4]; CELLS * rows.len().max(1)])?;
        for (index, &[actual, expected, bytes]) in rows.iter().enumerate() {
            let result = results.address(CELLS * index, CELLS);
            self.compare.launch_with(&self.over(bytes), &self.stream, [actual, expected, bytes, result])?;
        }
        let cells = results.read(CELLS * rows.len().max(1))?;
        Ok(cells.as_chunks().0.iter().take(rows.len()).map(|&result| Difference::of(result)).collect())
    }
}

impl Difference {
    fn of([[count_low, count_high, float_gap, float_size], doubles]: [[u32; 4]; 2]) -> Self {
        let joined = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let words = joined(count_low, count_high);
        // Counts and indices read as floats that are not normal, and they are never rounded.
        let float_size = Some(f32::from_bits(float_size)).filter(|size| size.is_normal());
        let as_floats = float_size.map_or(WHOLLY, |size| f64::from(f32::from_bits(float_gap)) / f64::from(size));
        let as_doubles =
            f64::from_bits(joined(doubles[0], doubles[1])) / f64::from_bits(joined(doubles[2], doubles[3]));
        // `min` passes over a NaN.
        let relative = as_floats.min(as_doubles * 2_f64.powi(EXTRA_DIGITS)).min(WHOLLY);
        Self { words, relative: if words == 0 { 0.0 } else { relative.max(f64::EPSILON) } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relative(floats: [f32; 2], doubles: [f64; 2]) -> f64 {
        let [gap, size] = doubles.map(f64::to_bits);
        let halves = [gap as u32, (gap >> 32) as u32, size as u32, (size >> 32) as u32];
        Difference::of([[1, 0, floats[0].to_bits(), floats[1].to_bits()], halves]).relative
    }

    #[test]
    fn a_last_digit_counts_alike_in_floats_and_doubles_and_a_nan_or_a_count_is_no_rounding() {
        let last_digit = f64::from(f32::EPSILON);
        assert_eq!(relative([f32::EPSILON, 1.0], [0.5, 1.0]), last_digit);
        assert_eq!(relative([f32::NAN, 1.0], [f64::EPSILON, 1.0]), last_digit);
        assert_eq!(relative([f32::NAN, 1.0], [f64::NAN, 1.0]), 1.0);
        assert_eq!(relative([1.0, 0.0], [1.0, 0.0]), 1.0);
        assert_eq!(relative([1, 1_000_000].map(f32::from_bits), [1, 1_000_000].map(f64::from_bits)), 1.0);
    }
}
