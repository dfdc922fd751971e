//! Validated identifiers. A JSON integer is accepted as the string of its decimal digits.

use std::{borrow::Cow, fmt, ops::Deref};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, Visitor},
};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, Type},
};

/// Defines a string newtype that has this [`IdFormat`] and this name in the OpenAPI document.
macro_rules! define_id {
    ($(#[$attribute:meta])* $name:ident, $format:ident, $schema_name:literal) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
        pub struct $name(pub(crate) String);

        impl $name {
            /// Describes the valid values, for error messages.
            pub const EXPECTED_FORMAT: &str = $format.description;
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any($format).map(Self)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl ToSchema for $name {
            fn name() -> Cow<'static, str> {
                $schema_name.into()
            }
        }

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                $format.to_schema()
            }
        }
    };
}

define_id!(UserId, TEXT, "UserId");
define_id!(
    /// The client-chosen `id` of a message, or of another request that must be applied only once.
    IdempotencyKey,
    TEXT,
    "RetryId"
);
define_id!(Tenant, SLUG, "Tenant");
define_id!(QueueName, SLUG, "Queue");
define_id!(Author, TEXT, "Author");
define_id!(FileId, SLUG, "FileId");
define_id!(MessageType, SLUG, "MessageType");
define_id!(ConversationId, PATH_SEGMENT, "ConversationId");
define_id!(ErasureId, PATH_SEGMENT, "ErasureId");

impl Default for Tenant {
    fn default() -> Self {
        Self("default".into())
    }
}

impl ConversationId {
    pub(crate) const DIRECT_PREFIX: &str = "direct:";

    pub(crate) fn is_direct(&self) -> bool {
        self.starts_with(Self::DIRECT_PREFIX)
    }
}

struct IdFormat {
    max_bytes: usize,
    has_valid_characters: fn(&str) -> bool,
    /// The equivalent of `has_valid_characters` for the OpenAPI document.
    pattern: &'static str,
    description: &'static str,
}

const TEXT: IdFormat = IdFormat {
    max_bytes: 256,
    has_valid_characters: |id| !id.contains(char::is_control),
    pattern: r"^[^\x00-\x1f\x7f-\x9f]+$",
    description: "1 to 256 bytes of text without control characters",
};

const SLUG: IdFormat = IdFormat {
    max_bytes: 64,
    has_valid_characters: |id| is_alphanumeric_or(id, b"-_."),
    pattern: "^[A-Za-z0-9._-]+$",
    description: "1 to 64 of A-Z a-z 0-9 - _ .",
};

const PATH_SEGMENT: IdFormat = IdFormat {
    max_bytes: 128,
    has_valid_characters: |id| {
        id.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_alphanumeric_or(id, b"-_.:@~")
    },
    pattern: "^[A-Za-z0-9][A-Za-z0-9._:@~-]*$",
    description: "1 to 128 of A-Z a-z 0-9 - _ . : @ ~ that start with a letter or digit",
};

/// Whether `text` has only ASCII letters, digits and bytes of `punctuation`.
pub(super) fn is_alphanumeric_or(text: &str, punctuation: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

impl IdFormat {
    /// The schema allows only strings. With a union of string and integer, generated clients would
    /// wrap every id in an object.
    fn to_schema(&self) -> RefOr<Schema> {
        let description = format!("{} (an integer is read as its digits)", self.description);
        ObjectBuilder::new()
            .schema_type(Type::String)
            .min_length(Some(1))
            .max_length(Some(self.max_bytes))
            .pattern(Some(self.pattern))
            .description(Some(description))
            .into()
    }
}

impl Visitor<'_> for IdFormat {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.description)
    }

    fn visit_str<E: de::Error>(self, id: &str) -> Result<String, E> {
        if (1..=self.max_bytes).contains(&id.len()) && (self.has_valid_characters)(id) {
            Ok(id.into())
        } else {
            Err(E::custom(format_args!("expected {}", self.description)))
        }
    }

    fn visit_u64<E: de::Error>(self, id: u64) -> Result<String, E> {
        self.visit_str(&id.to_string())
    }

    fn visit_i64<E: de::Error>(self, id: i64) -> Result<String, E> {
        self.visit_str(&id.to_string())
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<String, E> {
        Err(E::custom("expected text, or an integer of at most 64 bits; put this number in quotes"))
    }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;

    use super::*;

    fn is_valid<Id: DeserializeOwned>(text: &str) -> bool {
        serde_json::from_value::<Id>(text.into()).is_ok()
    }

    #[test]
    fn integer_is_read_as_its_digits() {
        for json in ["42", "-7", "18446744073709551615"] {
            assert_eq!(&*serde_json::from_str::<UserId>(json).unwrap(), json);
        }
    }

    #[test]
    fn number_that_would_lose_digits_is_rejected() {
        for json in ["1.5", "1e3", "18446744073709551616"] {
            assert!(serde_json::from_str::<UserId>(json).is_err(), "{json}");
        }
    }

    #[test]
    fn user_id_is_limited_in_bytes_and_has_no_control_characters() {
        assert!(is_valid::<UserId>(&"é".repeat(128)));
        assert!(is_valid::<UserId>("auth0|李 {a}"));
        for id in ["", "a\0", "a\n", "a\u{85}", &"é".repeat(129)] {
            assert!(!is_valid::<UserId>(id), "{id:?}");
        }
    }

    #[test]
    fn tenant_cannot_contain_key_delimiters() {
        assert!(is_valid::<Tenant>("clinic-1_a.b"));
        for id in ["a}", "{a", "a:b", "a/b", "é", &"a".repeat(65)] {
            assert!(!is_valid::<Tenant>(id), "{id:?}");
        }
    }

    #[test]
    fn conversation_id_is_one_path_segment() {
        assert!(is_valid::<ConversationId>("order:1@a.b~_-"));
        for id in ["..", "-a", "a/b", "a?b", "a%2F", "a b", &"a".repeat(129)] {
            assert!(!is_valid::<ConversationId>(id), "{id:?}");
        }
    }
}
