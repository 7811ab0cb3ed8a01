//! Compressed streams, told apart by how they start.

use std::io::{self, BufRead, Read};

use liblzma::stream::{CONCATENATED, Stream};

#[derive(Clone, Copy)]
pub enum Compressed {
    Gzip,
    Bzip2,
    /// Also its forerunner, LZMA, which has no magic number.
    Xz,
    Zstd,
}

impl Compressed {
    const LONGEST_MAGIC: u64 = 6;

    pub fn starting(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second form is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Only xz takes `most_memory`: the others' needs are bounded already.
    pub fn undo<'a>(self, input: impl BufRead + 'a, most_memory: u64) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Xz => {
                let stream = Stream::new_auto_decoder(most_memory, CONCATENATED)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream))
            }
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
        })
    }
}

/// Undoes whichever compression `input` starts with. Without a magic number, it is taken to be as `unmarked` says.
pub fn decompressed<'a>(mut input: impl BufRead + 'a, unmarked: Option<Compressed>) -> io::Result<Box<dyn Read + 'a>> {
    /// Twice the window of the strongest presets.
    const MOST_MEMORY: u64 = 256 << 20;
    let mut start = Vec::new();
    input.by_ref().take(Compressed::LONGEST_MAGIC).read_to_end(&mut start)?;
    let kind = Compressed::starting(&start).or(unmarked);
    let input = io::Cursor::new(start).chain(input);
    match kind {
        Some(kind) => kind.undo(input, MOST_MEMORY),
        None => Ok(Box::new(input)),
    }
}
