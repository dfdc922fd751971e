//! Repairs the PEM text of keys and certificates in settings.

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};

const DELIMITER: &str = "-----";

/// Restores the line breaks of PEM text, which web forms, single-line parameters and `.env` files
/// replace with a literal `\n`, a space or nothing. Text outside the PEM blocks is dropped. The
/// bare Base64 of one public key or certificate gets its `BEGIN` and `END` lines.
pub(crate) fn normalize_pem(text: &str) -> String {
    let text = text.replace("\\n", "\n").replace("\\r", "\n");
    if !text.contains(DELIMITER) {
        return wrap_bare_base64(&text).unwrap_or_default();
    }
    let (mut pem, mut is_in_block) = (String::new(), false);
    for segment in text.split(DELIMITER) {
        let tokens: Vec<_> = segment.split_whitespace().collect();
        if let [marker @ ("BEGIN" | "END"), ..] = tokens[..] {
            is_in_block = marker == "BEGIN";
            pem.extend([DELIMITER, &tokens.join(" "), DELIMITER, "\n"]);
        } else if is_in_block {
            pem.extend([&tokens.concat(), "\n"]);
        }
    }
    pem
}

/// Returns `None` for anything but a public key or a certificate, and so for a private key.
fn wrap_bare_base64(text: &str) -> Option<String> {
    const OBJECT_IDENTIFIER_TAG: u8 = 0x06;
    let base64: String = text.trim_start_matches('\u{feff}').split_whitespace().collect();
    let der = STANDARD_PAD_INDIFFERENT.decode(base64).ok()?;
    // Both start with a sequence inside a sequence. In a key, that starts with the algorithm's id.
    let first_tag = *skip_sequence_header(skip_sequence_header(&der)?)?.first()?;
    let label = if first_tag == OBJECT_IDENTIFIER_TAG { "PUBLIC KEY" } else { "CERTIFICATE" };
    let base64 = STANDARD_PAD_INDIFFERENT.encode(der);
    Some(format!("-----BEGIN {label}-----\n{base64}\n-----END {label}-----\n"))
}

/// Returns what follows the tag and the length of a DER `SEQUENCE`.
fn skip_sequence_header(der: &[u8]) -> Option<&[u8]> {
    let [0x30, length, rest @ ..] = der else { return None };
    // From 0x80, the first byte of the length is the number of further length bytes.
    rest.get(usize::from(length.saturating_sub(0x80))..)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PEM: &str = "-----BEGIN PUBLIC KEY-----\nAAAABBBB\n-----END PUBLIC KEY-----\n";

    #[test]
    fn line_breaks_are_restored() {
        let lines = ["-----BEGIN PUBLIC KEY-----", "AAAA", "BBBB", "-----END PUBLIC KEY-----"];
        for separator in ["\n", "\r\n", "\\n", "\\r\\n", " ", ""] {
            assert_eq!(normalize_pem(&lines.join(separator)), PEM, "{separator:?}");
        }
    }

    #[test]
    fn text_outside_blocks_is_dropped() {
        assert_eq!(normalize_pem(&format!("\u{feff}{PEM}subject=b\n{PEM}")), PEM.repeat(2));
        assert_eq!(normalize_pem("/etc/ssl/ca.pem"), "");
    }

    #[test]
    fn bare_base64_is_labelled_by_its_structure() {
        let public_key = [0x30, 4, 0x30, 2, 0x06, 0].as_slice();
        let certificate = [0x30, 0x82, 1, 0, 0x30, 0x81, 0x90, 0xa0, 3].as_slice();
        let private_key = [0x30, 5, 0x02, 1, 0, 0x30, 0].as_slice();
        for (der, expected) in [
            (public_key, Some("-----BEGIN PUBLIC KEY-----")),
            (certificate, Some("-----BEGIN CERTIFICATE-----")),
            (private_key, None),
        ] {
            let pem = normalize_pem(&STANDARD_PAD_INDIFFERENT.encode(der));
            assert_eq!(pem.lines().next(), expected);
        }
    }
}
