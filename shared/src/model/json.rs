//! Application-defined JSON, and deserialization of structs from JSON objects only.

use std::{fmt, marker::PhantomData};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{
        self, IgnoredAny, MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, MapDeserializer},
    },
};
use serde_json::value::RawValue;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, schema::AdditionalProperties},
};

use super::validation::check_limit;

const MAX_BYTES: usize = 8 * 1024;
const MAX_DEPTH: usize = 32;

/// A JSON object that the application defines: a message's `data` or a conversation's `metadata`.
#[derive(Debug)]
pub struct AppData {
    json: String,
    /// Found while deserializing, and reported by [`Self::check_size_limits`].
    exceeded_limit: Option<&'static str>,
}

impl ToSchema for AppData {}

impl PartialSchema for AppData {
    fn schema() -> RefOr<Schema> {
        let description =
            "Any JSON object of at most 8 KiB and 32 levels. It is returned unchanged.";
        ObjectBuilder::new()
            .description(Some(description))
            .additional_properties(Some(AdditionalProperties::FreeForm(true)))
            .into()
    }
}

impl AppData {
    /// The JSON without whitespace or unnecessary escapes. The order of keys and the digits of
    /// numbers are preserved.
    pub fn as_str(&self) -> &str {
        &self.json
    }

    pub fn as_raw_value(&self) -> &RawValue {
        serde_json::from_str(&self.json).expect("`json` is valid JSON")
    }

    pub fn is_within_limits(&self) -> bool {
        self.exceeded_limit.is_none()
    }

    /// The JSON with its keys sorted, for digests: a retry may send the keys in another order.
    pub(crate) fn to_canonical_json(&self) -> String {
        canonicalize_json(&self.json)
    }

    /// Fails with 413, naming `field`, if `data` is too long or too deeply nested.
    pub(super) fn check_size_limits(
        data: Option<&Self>,
        field: impl fmt::Display,
    ) -> crate::Result<()> {
        let exceeded_limit = data.and_then(|data| data.exceeded_limit);
        check_limit(exceeded_limit.is_some(), field, exceeded_limit.unwrap_or_default())
    }
}

impl Serialize for AppData {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_raw_value().serialize(serializer)
    }
}

/// As [`AppData::to_canonical_json`], for stored JSON.
pub(crate) fn canonicalize_json(json: &str) -> String {
    minify_json(json, KeyOrder::Sorted).unwrap_or_default()
}

impl<'de> Deserialize<'de> for AppData {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?.get();
        // PHP does not distinguish an empty map from an empty list, and serializes both as `[]`.
        let is_empty_array = raw.starts_with('[') && serde_json::from_str::<[(); 0]>(raw).is_ok();
        let raw = if is_empty_array { "{}" } else { raw };
        if !raw.starts_with('{') {
            return Err(de::Error::custom("expected a JSON object"));
        }
        match minify_json(raw, KeyOrder::Original) {
            Ok(json) => Ok(Self { json, exceeded_limit: None }),
            Err(MinifyError::LimitExceeded(limit)) => {
                Ok(Self { json: raw.into(), exceeded_limit: Some(limit) })
            }
            Err(MinifyError::UnpairedSurrogate) => {
                Err(de::Error::custom("a \\u escape is half of a surrogate pair"))
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum KeyOrder {
    Original,
    Sorted,
}

enum MinifyError {
    LimitExceeded(&'static str),
    UnpairedSurrogate,
}

impl From<serde_json::Error> for MinifyError {
    /// `RawValue` has validated everything except the code points of `\u` escapes.
    fn from(_: serde_json::Error) -> Self {
        Self::UnpairedSurrogate
    }
}

fn minify_json(raw: &str, key_order: KeyOrder) -> Result<String, MinifyError> {
    let mut output = String::new();
    write_value(raw, 0, key_order, &mut output)?;
    Ok(output)
}

/// `depth` is the number of objects and arrays that enclose `raw`.
fn write_value(
    raw: &str,
    depth: usize,
    key_order: KeyOrder,
    output: &mut String,
) -> Result<(), MinifyError> {
    match raw.as_bytes().first() {
        Some(b'{' | b'[') if depth == MAX_DEPTH => {
            return Err(MinifyError::LimitExceeded("32 levels"));
        }
        Some(b'{') => {
            let mut fields: IndexMap<String, &RawValue> = serde_json::from_str(raw)?;
            if key_order == KeyOrder::Sorted {
                fields.sort_unstable_keys();
            }
            output.push('{');
            for (index, (name, value)) in fields.iter().enumerate() {
                let separator = if index > 0 { "," } else { "" };
                output.extend([separator, &serde_json::to_string(name)?, ":"]);
                write_value(value.get(), depth + 1, key_order, output)?;
            }
            output.push('}');
        }
        Some(b'[') => {
            output.push('[');
            for (index, item) in serde_json::from_str::<Vec<&RawValue>>(raw)?.iter().enumerate() {
                output.push_str(if index > 0 { "," } else { "" });
                write_value(item.get(), depth + 1, key_order, output)?;
            }
            output.push(']');
        }
        Some(b'"') if raw.contains('\\') => {
            output.push_str(&serde_json::to_string(&serde_json::from_str::<String>(raw)?)?)
        }
        _ => output.push_str(raw),
    }
    if output.len() > MAX_BYTES {
        return Err(MinifyError::LimitExceeded("8 KiB (8192 bytes)"));
    }
    Ok(())
}

/// Deserializes a struct from a JSON object, or from `[]`, which is PHP's empty object. A derived
/// `Deserialize` alone would also fill the fields by position from a longer array.
pub struct JsonObject<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for JsonObject<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ObjectVisitor(PhantomData)).map(Self)
    }
}

/// Deserializes an array in which each item is a [`JsonObject`].
pub(super) fn deserialize_objects<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let objects = Vec::<JsonObject<T>>::deserialize(deserializer)?;
    Ok(objects.into_iter().map(|JsonObject(value)| value).collect())
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ObjectVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(fields))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<T, A::Error> {
        match items.next_element::<IgnoredAny>()? {
            None => T::deserialize(MapDeserializer::new(std::iter::empty::<((), ())>())),
            Some(_) => Err(de::Error::invalid_type(de::Unexpected::Seq, &self)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_data(json: &str) -> AppData {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn minifying_preserves_key_order_and_digits() {
        let data = parse_data(r#"{ "b": [1.10, 12345678901234567890123], "a": "\u00e9\/" }"#);
        assert_eq!(data.as_str(), r#"{"b":[1.10,12345678901234567890123],"a":"é/"}"#);
    }

    #[test]
    fn canonical_json_sorts_keys_at_every_depth() {
        let data = parse_data(r#"{"b": [{"d": 1, "c": 2}], "a": 3}"#);
        assert_eq!(data.to_canonical_json(), r#"{"a":3,"b":[{"c":2,"d":1}]}"#);
    }

    #[test]
    fn limits_are_inclusive() {
        let build_long = |length: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(length - 8));
        let build_deep = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
        for (json, expected_limit) in [
            (build_long(MAX_BYTES), None),
            (build_long(MAX_BYTES + 1), Some("8 KiB (8192 bytes)")),
            (build_deep(MAX_DEPTH), None),
            (build_deep(MAX_DEPTH + 1), Some("32 levels")),
        ] {
            assert_eq!(parse_data(&json).exceeded_limit, expected_limit);
        }
    }
}
