//! Constants and test data.

/// In seconds.
pub const HOUR: u64 = 3600;
/// In seconds.
pub const DAY: u64 = 24 * HOUR;
/// The `retention_seconds` that `enable_retention` sets.
pub const RETENTION: u64 = 30 * DAY;

/// Message bodies that a JSON library or a database is likely to alter.
pub const EDGE_CASE_BODIES: [&str; 5] = [
    "a\0b",
    "头疼👨‍👩‍👧 *-*",
    " \t.\r\n ",
    r#"\u0000 "\" '; -- <img onerror=x>"#,
    "\u{feff}e\u{301}\u{2028}\u{ffff}",
];

/// JSON that does not survive a parse and re-serialisation by a lossy library.
pub const EDGE_CASE_DATA: &str = r#"{"order":9007199254740993,"files":[],"x":{},"huge":123456789012345678901234567890,"price":1.10,"":null}"#;

/// Returns `pem` with the line breaks and quoting that forms, shells and `.env` files produce.
pub fn get_pem_variants(pem: &str) -> Vec<String> {
    let line_breaks = [" ", "", "\r\n", "\n    ", r"\n", r"\r\n"];
    line_breaks
        .map(|line_break| pem.replace('\n', line_break))
        .into_iter()
        .chain([format!("{pem:?}")])
        .collect()
}
