//! Compressed data, read as if it were not.

use std::cell::RefCell;
use std::collections::VecDeque;

use flate2::{Crc, Decompress, FlushDecompress, Status};
use zstd::stream::raw::{DParameter, Decoder, Operation};

use crate::error::{Problem, Result};
use crate::limits::Limit;
use crate::span::{CHUNK, Source, Span};

/// How many chunks are kept: 32 MiB. Going further back means unpacking from the start again.
const KEPT_CHUNKS: usize = 512;

pub(crate) const BAD_STREAM: Problem = Problem::Damaged("compressed data does not unpack");
pub(crate) const WRONG_SIZE: Problem =
    Problem::Damaged("compressed data does not unpack to its stated size");

#[derive(Clone, Copy)]
pub(crate) enum Codec {
    /// With the checksum that a zip file states.
    Deflate {
        crc: u32,
    },
    Zlib,
    Zstd,
}

/// The plain bytes of one compressed stream. They are unpacked only as far as they are read, in bounded memory.
pub(crate) struct Unpacked<'a> {
    packed: Span<'a>,
    codec: Codec,
    len: u64,
    pass: RefCell<Pass>,
}

impl<'a> Unpacked<'a> {
    /// `packed` may go on after the stream ends.
    pub(crate) fn new(packed: Span<'a>, codec: Codec, len: u64) -> Result<Self> {
        Ok(Self {
            packed,
            codec,
            len,
            pass: RefCell::new(Pass::new(codec)?),
        })
    }

    pub(crate) fn span(&self) -> Span<'_> {
        Span::new(self, self.len, self.packed.budget)
    }

    /// Checks that the stream ends where it should, and gives its packed length.
    pub(crate) fn finish(&self) -> Result<u64> {
        let mut pass = self.pass.borrow_mut();
        while !pass.has_ended {
            self.advance(&mut pass)?;
        }
        Ok(pass.consumed)
    }

    fn advance(&self, pass: &mut Pass) -> Result<()> {
        // One byte more than is left shows a stream that is longer than it says.
        let room = (self.len - pass.produced).saturating_add(1);
        let chunk = pass.unpack(self.packed, room.min(CHUNK as u64) as usize)?;
        self.packed.budget.spend(chunk.len())?;
        let produced = pass.produced + chunk.len() as u64;
        if produced > self.len || (pass.has_ended && produced < self.len) {
            return Err(WRONG_SIZE);
        }
        pass.produced = produced;
        if let Codec::Deflate { crc } = self.codec {
            pass.crc.update(&chunk);
            if pass.has_ended && pass.crc.sum() != crc {
                return Err(Problem::Damaged("its checksum is wrong"));
            }
        }
        if pass.kept.len() == KEPT_CHUNKS {
            pass.kept.pop_front();
            pass.first_kept += 1;
        }
        pass.kept.push_back(chunk);
        Ok(())
    }
}

impl Source for Unpacked<'_> {
    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        let mut pass = self.pass.borrow_mut();
        // A bomb is refused before any of it is unpacked.
        let end = offset + buffer.len() as u64;
        let ahead = end.saturating_sub(pass.produced);
        self.packed.budget.afford(ahead)?;
        while !buffer.is_empty() {
            let index = offset / CHUNK as u64;
            if index < pass.first_kept {
                *pass = Pass::new(self.codec)?;
            }
            while pass.produced <= offset {
                self.advance(&mut pass)?;
            }
            let chunk = pass.kept.get((index - pass.first_kept) as usize);
            let bytes = chunk.and_then(|chunk| chunk.get((offset % CHUNK as u64) as usize..));
            let bytes = bytes.filter(|bytes| !bytes.is_empty()).ok_or(WRONG_SIZE)?;
            let (filled, rest) = buffer.split_at_mut(bytes.len().min(buffer.len()));
            filled.copy_from_slice(&bytes[..filled.len()]);
            offset += filled.len() as u64;
            buffer = rest;
        }
        Ok(())
    }
}

enum Engine {
    Flate(Decompress),
    Zstd(Decoder<'static>),
}

/// One reading of a stream from its start.
struct Pass {
    engine: Engine,
    input: Vec<u8>,
    input_used: usize,
    consumed: u64,
    produced: u64,
    has_ended: bool,
    crc: Crc,
    kept: VecDeque<Vec<u8>>,
    first_kept: u64,
}

impl Pass {
    fn new(codec: Codec) -> Result<Self> {
        let engine = match codec {
            Codec::Deflate { .. } => Engine::Flate(Decompress::new(false)),
            Codec::Zlib => Engine::Flate(Decompress::new(true)),
            Codec::Zstd => {
                let mut decoder = Decoder::new().map_err(|_| BAD_STREAM)?;
                let window = DParameter::WindowLogMax(Limit::Image.most().ilog2());
                decoder.set_parameter(window).map_err(|_| BAD_STREAM)?;
                Engine::Zstd(decoder)
            }
        };
        Ok(Self {
            engine,
            input: Vec::new(),
            input_used: 0,
            consumed: 0,
            produced: 0,
            has_ended: false,
            crc: Crc::new(),
            kept: VecDeque::new(),
            first_kept: 0,
        })
    }

    /// The next `size` bytes, or fewer at the end of the stream.
    fn unpack(&mut self, packed: Span, size: usize) -> Result<Vec<u8>> {
        let mut chunk = vec![0; size];
        let mut filled = 0;
        while filled < size && !self.has_ended {
            if self.input_used == self.input.len() {
                self.input = packed.after(self.consumed).head(CHUNK / 4)?;
                self.input_used = 0;
            }
            let (read, written) = self.step(&mut chunk[filled..])?;
            if read == 0 && written == 0 && !self.has_ended {
                return Err(Problem::Truncated("compressed data"));
            }
            self.input_used += read;
            self.consumed += read as u64;
            filled += written;
        }
        chunk.truncate(filled);
        Ok(chunk)
    }

    /// Gives the bytes read and the bytes written.
    fn step(&mut self, output: &mut [u8]) -> Result<(usize, usize)> {
        let input = &self.input[self.input_used..];
        match &mut self.engine {
            Engine::Flate(engine) => {
                let read_before = engine.total_in();
                let written_before = engine.total_out();
                let status = engine.decompress(input, output, FlushDecompress::None);
                self.has_ended = status.map_err(|_| BAD_STREAM)? == Status::StreamEnd;
                let read = engine.total_in() - read_before;
                let written = engine.total_out() - written_before;
                Ok((read as usize, written as usize))
            }
            Engine::Zstd(engine) => {
                let status = engine.run_on_buffers(input, output);
                let status = status.map_err(|_| BAD_STREAM)?;
                self.has_ended = status.remaining == 0;
                Ok((status.bytes_read, status.bytes_written))
            }
        }
    }
}
