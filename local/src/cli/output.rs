//! Writes to standard output.

use std::io::{self, Write};

/// Like `println!`, but a closed pipe (`| head`) is not an error.
pub fn print_line(text: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
