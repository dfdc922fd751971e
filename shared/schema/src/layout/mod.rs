//! Packed binary records. `layout!` declares one once: Rust gets a struct, and Lua gets the
//! functions `pack_NAME` and `unpack_NAME`. Fields are positional, so their names are not stored.

mod field;
mod list;

use std::fmt;

pub use self::{
    field::{Field, FieldType},
    list::{List, ListItem},
};

/// A layout as data, from which the Lua compiler generates code.
pub struct LayoutDescriptor {
    /// The `NAME` in `pack_NAME` and `unpack_NAME`.
    pub name: &'static str,
    pub rust_name: &'static str,
    /// A stored record may be shorter or longer than this version's layout, because another
    /// version may have written it. A passed record always has exactly these fields.
    pub is_stored: bool,
    pub fields: &'static [(&'static str, FieldType)],
    /// Packs a record in which every field has its default.
    pub pack_defaults: fn() -> Vec<u8>,
}

impl LayoutDescriptor {
    /// Returns the byte offset of `field`.
    ///
    /// # Panics
    ///
    /// If there is no such field, or if an earlier field has a variable size.
    pub const fn offset_of(&self, field: &str) -> usize {
        let (mut index, mut offset) = (0, 0);
        // `==` on strings is not available in a `const fn`.
        while !self.fields[index].0.eq_ignore_ascii_case(field) {
            offset += self.fields[index].1.size().expect("earlier fields have a fixed size");
            index += 1;
        }
        offset
    }
}

/// Formats the fields as the table in `docs/architecture.md` lists them.
impl fmt::Display for LayoutDescriptor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.fields.iter().map(|(name, field_type)| format!("{name} {field_type}"));
        formatter.write_str(&fields.collect::<Vec<_>>().join(", "))
    }
}

/// A record declared with `layout!`.
pub trait Layout: Default {
    const DESCRIPTOR: &'static LayoutDescriptor;

    /// Reads a record from the front of `input` and advances past it. If `input` ends between two
    /// fields, the remaining fields keep their defaults.
    fn read(input: &mut &[u8]) -> Option<Self>;

    fn pack(&self) -> Vec<u8>;

    /// As [`read`](Self::read), and ignores any bytes after the last known field.
    fn unpack(mut packed: &[u8]) -> Option<Self> {
        Self::read(&mut packed)
    }
}

/// Declares a record: `stored` or `passed`, its name in Lua, and its fields in order.
///
/// A field defaults to zero or empty. `= value` sets another default, but only in a record whose
/// fields all have a fixed size.
macro_rules! declare_layout {
    (@is_stored stored) => { true };
    (@is_stored passed) => { false };
    (
        $(#[$meta:meta])*
        $kind:ident $lua_name:literal: $visibility:vis struct $name:ident {
            $(
                $(#[$field_meta:meta])*
                $field_visibility:vis $field:ident: $type:ty $(= $default:expr)?,
            )*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, PartialEq)]
        $visibility struct $name {
            $($(#[$field_meta])* $field_visibility $field: $type,)*
        }

        const _: () = {
            use $crate::layout::{Field, Layout, LayoutDescriptor};

            impl Default for $name {
                fn default() -> Self {
                    Self { $($field: None$(.or(Some($default)))?.unwrap_or_default(),)* }
                }
            }

            impl Layout for $name {
                const DESCRIPTOR: &'static LayoutDescriptor = &LayoutDescriptor {
                    name: $lua_name,
                    rust_name: stringify!($name),
                    is_stored: $crate::layout!(@is_stored $kind),
                    fields: &[$((stringify!($field), <$type as Field>::TYPE)),*],
                    pack_defaults: || Self::default().pack(),
                };

                fn read(input: &mut &[u8]) -> Option<Self> {
                    let mut record = Self::default();
                    $(if !input.is_empty() {
                        record.$field = Field::read(input)?;
                    })*
                    Some(record)
                }

                fn pack(&self) -> Vec<u8> {
                    let mut output = Vec::with_capacity(128);
                    $(Field::write(&self.$field, &mut output);)*
                    output
                }
            }

            #[cfg(feature = "redis")]
            impl redis::ToRedisArgs for $name {
                fn write_redis_args<W: redis::RedisWrite + ?Sized>(&self, command: &mut W) {
                    command.write_arg(&self.pack());
                }
            }

            #[cfg(feature = "redis")]
            impl redis::FromRedisValue for $name {
                fn from_redis_value(value: redis::Value) -> Result<Self, redis::ParsingError> {
                    let packed = <Vec<u8>>::from_redis_value(value)?;
                    let error = || concat!("malformed `", $lua_name, "` record").into();
                    <Self as Layout>::unpack(&packed).ok_or_else(error)
                }
            }
        };
    };
}
pub(crate) use declare_layout;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout;

    layout! {
        stored "limits": struct Limits {
            version: u8,
            time: u64,
            quota: u32 = 600,
        }
    }

    layout! {
        passed "mixed": struct Mixed {
            balance: i32,
            is_open: bool,
            digest: [u8; 2],
            name: String,
            content: Vec<u8>,
            history: List<Limits>,
        }
    }

    #[test]
    fn fields_are_packed_big_endian_in_declaration_order() {
        let record = Mixed {
            balance: -1,
            is_open: true,
            digest: [7, 8],
            name: "a".into(),
            content: vec![0, 9],
            history: List(vec![Limits { version: 2, time: 258, quota: 3 }]),
        };
        let expected = [
            &[255, 255, 255, 255, 1, 7, 8, b'a', 0, 0, 2, 0, 9][..],
            &[0, 13, 0, 11, 2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 3],
        ]
        .concat();
        assert_eq!(record.pack(), expected);
        assert!(Mixed::unpack(&expected) == Some(record));
    }

    #[test]
    fn shorter_record_keeps_defaults_and_longer_record_is_accepted() {
        assert!(Limits::unpack(&[1]) == Some(Limits { version: 1, time: 0, quota: 600 }));

        let longer = [Limits::default().pack(), vec![1, 2, 3]].concat();
        assert!(Limits::unpack(&longer) == Some(Limits::default()));
    }

    #[test]
    fn record_that_ends_inside_a_field_is_rejected() {
        assert!(Limits::unpack(&[1, 0, 0]).is_none());
    }

    #[test]
    fn descriptor_reports_offsets_and_field_types() {
        assert_eq!(Limits::DESCRIPTOR.offset_of("quota"), 7);
        assert_eq!(
            Mixed::DESCRIPTOR.to_string(),
            "balance i32, is_open flag, digest bytes2, name text, content blob, history blob"
        );
    }
}
