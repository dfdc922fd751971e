//! Range-checked integers, and timestamps.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, Visitor},
};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, Type},
};

/// Defines a `u64` newtype that has this range and this name in the OpenAPI document.
macro_rules! define_integer {
    ($name:ident, $min:expr, $max:expr, $schema_name:literal) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
        pub struct $name(pub u64);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_f64(IntegerRange { min: $min, max: $max }).map(Self)
            }
        }

        impl From<$name> for u64 {
            fn from(number: $name) -> u64 {
                number.0
            }
        }

        impl ToSchema for $name {
            fn name() -> Cow<'static, str> {
                $schema_name.into()
            }
        }

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                IntegerRange { min: $min, max: $max }.to_schema()
            }
        }
    };
}

const LEAP_YEAR_SECONDS: u64 = 366 * 86_400;

define_integer!(Count, 0, Some(10_000), "Count");
define_integer!(Seconds, 1, Some(LEAP_YEAR_SECONDS), "Seconds");
define_integer!(SecondsOrZero, 0, Some(LEAP_YEAR_SECONDS), "SecondsOrZero");
define_integer!(Quota, 1, Some(1_000_000_000_000), "Quota");
define_integer!(Seq, 1, Some(u32::MAX as u64), "Seq");
define_integer!(WholeNumber, 0, None, "Whole");
define_integer!(Limit, 1, None, "Limit");

impl Limit {
    const DEFAULT_PAGE_SIZE: usize = 100;
    pub(crate) const MAX_PAGE_SIZE: usize = 500;

    /// Applies the default and the cap to a request's `limit`.
    pub(crate) fn resolve_page_size(limit: Option<Self>) -> usize {
        limit.map_or(Self::DEFAULT_PAGE_SIZE, |Self(requested)| {
            requested.min(Self::MAX_PAGE_SIZE as u64) as usize
        })
    }
}

/// Both bounds are inclusive.
struct IntegerRange {
    min: u64,
    max: Option<u64>,
}

impl IntegerRange {
    fn to_schema(&self) -> RefOr<Schema> {
        let schema = ObjectBuilder::new().schema_type(Type::Integer);
        schema.minimum(Some(self.min)).maximum(self.max).into()
    }
}

impl Visitor<'_> for IntegerRange {
    type Value = u64;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.max {
            Some(max) => write!(formatter, "a whole number from {} to {max}", self.min),
            None => write!(formatter, "a whole number, {} or more", self.min),
        }
    }

    /// Accepts a float with no fraction, because some languages serialize 6 as `6.0`.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<u64, E> {
        let range = self.min as f64..=self.max.map_or(f64::MAX, |max| max as f64);
        if number.fract() == 0.0 && range.contains(&number) {
            Ok(number as u64)
        } else {
            Err(E::invalid_value(de::Unexpected::Float(number), &self))
        }
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<u64, E> {
        self.visit_f64(number as f64)
    }
}

/// An RFC 3339 timestamp in UTC, with milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub u64);

impl Time {
    /// Converts a stored timestamp, in which zero means unset.
    pub(crate) fn from_nonzero(epoch_ms: u64) -> Option<Self> {
        (epoch_ms > 0).then_some(Self(epoch_ms))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = jiff::Timestamp::from_millisecond(self.0 as i64).unwrap_or(jiff::Timestamp::MAX);
        serializer.collect_str(&format_args!("{time:.3}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_must_be_whole_and_in_range() {
        for (json, expected) in [("0", 0), ("6.0", 6), ("1e4", 10_000)] {
            assert_eq!(serde_json::from_str::<Count>(json).unwrap(), Count(expected));
        }
        for json in ["-1", "0.5", "10001", "\"6\"", "true"] {
            assert!(serde_json::from_str::<Count>(json).is_err(), "{json}");
        }
    }

    #[test]
    fn page_size_has_a_default_and_a_cap() {
        let limits = [None, Some(Limit(1)), Some(Limit(u64::MAX))];
        assert_eq!(limits.map(Limit::resolve_page_size), [100, 1, 500]);
    }

    #[test]
    fn time_always_has_three_fraction_digits() {
        assert_eq!(serde_json::to_value(Time(1000)).unwrap(), "1970-01-01T00:00:01.000Z");
    }
}
