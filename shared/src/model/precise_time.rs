//! Parsing of timestamps, in the variants of RFC 3339 that exports contain.

use jiff::{Timestamp, civil::DateTime};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Time;

/// A time since 1970 with nanoseconds, which order messages that share a millisecond.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PreciseTime(Timestamp);

impl PreciseTime {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim();
        match text.parse().or_else(|_| normalize_timestamp(text).parse::<Timestamp>()) {
            Ok(timestamp) if timestamp > Timestamp::UNIX_EPOCH => Ok(Self(timestamp)),
            Ok(_) => Err("the time must be after 1970-01-01T00:00:00Z"),
            Err(_) if normalize_timestamp(text).parse::<DateTime>().is_ok() => {
                Err("the time has no time zone; end it with Z or an offset such as +08:00")
            }
            Err(_) => Err("expected an RFC 3339 time, such as 2024-03-01T08:00:00Z"),
        }
    }
}

/// Rewrites the zones ` UTC` and ` +0800`, as Ruby and SQL clients print them, and drops the digits
/// of a fraction after the ninth.
fn normalize_timestamp(text: &str) -> String {
    let mut text = text.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    if let Some(dot_index) = text.find('.') {
        let start = dot_index + 1;
        let digit_count = text[start..].bytes().take_while(u8::is_ascii_digit).count();
        text.replace_range(start + digit_count.min(9)..start + digit_count, "");
    }
    text
}

impl<'de> Deserialize<'de> for PreciseTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Serialize for PreciseTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl From<PreciseTime> for Time {
    /// At least 1, because a stored 0 means unset.
    fn from(PreciseTime(timestamp): PreciseTime) -> Self {
        Self(timestamp.as_millisecond().unsigned_abs().max(1))
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        PreciseTime::deserialize(deserializer).map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_offset_and_fraction_is_accepted() {
        for text in [
            "2024-03-01T08:00:00.5Z",
            "2024-03-01t08:00:00,5z",
            "2024-03-01T16:00:00.5000000+08:00",
            "2024-03-01T02:30:00.500000000123-0530",
            "2024-03-01 08:00:00.5+00",
            "2024-03-01 08:00:00.500 UTC",
            " 2024-03-01 03:00:00.5 -0500",
        ] {
            assert_eq!(
                PreciseTime::parse(text).map(Time::from),
                Ok(Time(1_709_280_000_500)),
                "{text}"
            );
        }
    }

    #[test]
    fn error_names_what_is_wrong() {
        for (text, expected) in [
            ("2024-03-01T08:00:00", "no time zone"),
            ("2024-03-01", "no time zone"),
            ("01/03/2024 08:00", "RFC 3339"),
            ("2024-02-30T08:00:00Z", "RFC 3339"),
            ("0001-01-01T00:00:00Z", "1970"),
        ] {
            assert!(PreciseTime::parse(text).unwrap_err().contains(expected), "{text}");
        }
    }
}
