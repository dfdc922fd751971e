//! The types of scripts' replies. A struct declared with `reply!` is a list on the wire, with one
//! element for each field. Lua builds that list from named fields with `encode_NAME`.

use std::{collections::HashMap, hash::Hash};

#[cfg(feature = "redis")]
use redis::FromRedisValue as Decode;

use crate::layout::{Layout, LayoutDescriptor};

/// Without the `redis` feature, replies are described but never decoded.
#[cfg(not(feature = "redis"))]
pub trait Decode {}
#[cfg(not(feature = "redis"))]
impl<T> Decode for T {}

/// What Lua must return for a reply, or for one field of a reply.
#[derive(Clone, Copy)]
pub enum ReplyType {
    /// A value that Lua returns without conversion.
    Plain,
    /// 1 or 0.
    Flag,
    /// A packed record.
    Layout(&'static LayoutDescriptor),
    Struct(&'static ReplyDescriptor),
    /// The value, or `false`, which Redis sends as nil. A Lua `nil` would end the enclosing list.
    Optional(&'static ReplyType),
    List(&'static ReplyType),
}

impl ReplyType {
    /// Returns this type and every type nested in it.
    pub fn flatten(self) -> Vec<Self> {
        let mut types = vec![self];
        match self {
            Self::Plain | Self::Flag | Self::Layout(_) => {}
            Self::Struct(reply) => {
                types.extend(reply.fields.iter().flat_map(|(_, field_type)| field_type.flatten()));
            }
            Self::Optional(inner) | Self::List(inner) => types.extend(inner.flatten()),
        }
        types
    }
}

/// A reply struct as data, from which the Lua compiler generates code.
pub struct ReplyDescriptor {
    /// The `NAME` in `encode_NAME` and `append_NAME`.
    pub name: &'static str,
    pub rust_name: &'static str,
    pub fields: &'static [(&'static str, ReplyType)],
}

/// A Rust type that a script can return.
pub trait Reply: Decode {
    const TYPE: ReplyType = ReplyType::Plain;
}

/// Reply structs whose fields follow each other in one list, because each nested table in a reply
/// costs Redis more than its elements do. Lua adds an item with `append_NAME(list, item)`.
pub struct FlatList<T>(pub Vec<T>);

/// Reads a flat list whose structure depends on its values.
pub struct ReplyReader {
    #[cfg(feature = "redis")]
    pub(super) values: std::vec::IntoIter<redis::Value>,
}

macro_rules! impl_plain_replies {
    ($($type:ty),*) => { $(impl Reply for $type {})* };
}

impl_plain_replies!((), u8, u16, u32, u64, usize, i32, i64, f64, String, ReplyReader);

impl<A: Reply, B: Reply> Reply for (A, B) {}

impl<K: Reply + Eq + Hash, V: Reply> Reply for HashMap<K, V> {}

impl Reply for bool {
    const TYPE: ReplyType = ReplyType::Flag;
}

impl<T: Layout + Decode> Reply for T {
    const TYPE: ReplyType = ReplyType::Layout(T::DESCRIPTOR);
}

impl<T: Reply> Reply for Option<T> {
    const TYPE: ReplyType = ReplyType::Optional(&T::TYPE);
}

impl<T: Reply> Reply for Vec<T> {
    const TYPE: ReplyType = ReplyType::List(&T::TYPE);
}

impl<T: Reply> Reply for FlatList<T>
where
    Self: Decode,
{
    const TYPE: ReplyType = ReplyType::List(&T::TYPE);
}

/// Declares a reply struct: its name in Lua, and its fields.
macro_rules! declare_reply {
    (
        $(#[$meta:meta])*
        $lua_name:literal: $visibility:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$meta])*
        $visibility struct $name {
            $($(#[$field_meta])* $field_visibility $field: $type,)*
        }

        const _: () = {
            use $crate::script;

            impl script::Reply for $name {
                const TYPE: script::ReplyType = script::ReplyType::Struct(&script::ReplyDescriptor {
                    name: $lua_name,
                    rust_name: stringify!($name),
                    fields: &[$((stringify!($field), <$type as script::Reply>::TYPE)),*],
                });
            }

            #[cfg(feature = "redis")]
            impl script::ReadFields for $name {
                fn read_fields(reader: &mut script::ReplyReader) -> Result<Self, redis::ParsingError> {
                    Ok(Self { $($field: reader.read()?,)* })
                }
            }

            #[cfg(feature = "redis")]
            impl redis::FromRedisValue for $name {
                fn from_redis_value(value: redis::Value) -> Result<Self, redis::ParsingError> {
                    script::ReadFields::read_fields(&mut redis::from_redis_value(value)?)
                }
            }
        };
    };
}
pub(crate) use declare_reply;
