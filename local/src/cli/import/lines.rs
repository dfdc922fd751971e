//! Reads the lines of a text file in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub const MAX_LINE_BYTES: usize = 8 * 1024 * 1024;

/// Yields each line with its line ending. A line that exceeds [`MAX_LINE_BYTES`] is truncated to
/// one byte more than that. The input is UTF-8, or UTF-16 with a byte order mark.
pub fn read_lines(input: impl Read) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut reader = BufReader::new(decoder);
    std::iter::from_fn(move || read_line(&mut reader).transpose())
}

fn read_line(reader: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    reader.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    Ok((!line.is_empty()).then_some(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlong_line_is_truncated_and_the_next_is_intact() {
        for length in [MAX_LINE_BYTES, MAX_LINE_BYTES + 1, MAX_LINE_BYTES + 9000] {
            let input = format!("{}\nnext", "x".repeat(length));
            let lines: Vec<_> = read_lines(input.as_bytes()).map(Result::unwrap).collect();
            assert_eq!(lines.iter().map(Vec::len).collect::<Vec<_>>(), [MAX_LINE_BYTES + 1, 4]);
        }
    }
}
