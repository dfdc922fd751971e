//! The wire format of a script's arguments.
//!
//! All fields are packed into one element of `ARGV`, because Redis spends less on one
//! `struct.unpack` than on an element for each field. A list packs only its length there, and each
//! of its items is a further element.

use crate::layout::{FieldType, Layout, LayoutDescriptor};

/// How an argument is encoded, and what Lua receives.
#[derive(Clone, Copy)]
pub enum ArgumentType {
    /// A number, boolean or string.
    Scalar(FieldType),
    /// A packed record, which Lua receives as a string.
    Packed(&'static LayoutDescriptor),
    /// A packed record, which Lua receives as a table.
    Record(&'static LayoutDescriptor),
    /// A flag, then the value or zeros. Lua receives `nil` for `None`.
    Optional(&'static ArgumentType),
    List(&'static ArgumentType),
}

impl ArgumentType {
    /// Returns the fields that this argument occupies in the packed element.
    pub fn list_packed_fields(self) -> Vec<FieldType> {
        match self {
            Self::Scalar(field_type) => vec![field_type],
            Self::Packed(_) | Self::Record(_) => vec![STRING],
            Self::Optional(value) => [vec![FieldType::Flag], value.list_packed_fields()].concat(),
            Self::List(_) => vec![FieldType::Unsigned(size_of::<Length>())],
        }
    }

    /// Returns the layout of the records in this argument, if it has any.
    pub fn find_layout(self) -> Option<&'static LayoutDescriptor> {
        match self {
            Self::Scalar(_) => None,
            Self::Packed(layout) | Self::Record(layout) => Some(layout),
            Self::Optional(inner) | Self::List(inner) => inner.find_layout(),
        }
    }
}

/// The length of a string or a list.
type Length = u32;

/// Strings have a length prefix rather than a terminator, so they may contain any byte.
const STRING: FieldType = FieldType::Blob(size_of::<Length>());

/// A script's own elements of `ARGV`.
#[derive(Default)]
pub struct EncodedArguments {
    packed_fields: Vec<u8>,
    list_items: Vec<Vec<u8>>,
}

impl EncodedArguments {
    pub(crate) fn with(mut self, argument: &impl Argument) -> Self {
        argument.encode(&mut self);
        self
    }

    /// Yields the elements in order. A script without arguments has none.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let packed_fields = Some(&self.packed_fields).filter(|packed| !packed.is_empty());
        packed_fields.into_iter().chain(&self.list_items).map(Vec::as_slice)
    }

    fn write_length(&mut self, length: usize) {
        Length::try_from(length).expect("an argument is under 4 GiB").encode(self);
    }
}

/// A Rust type that can be a field of a script's argument struct.
pub trait Argument {
    const TYPE: ArgumentType;

    fn encode(&self, output: &mut EncodedArguments);
}

/// An argument that is encoded as one string, and so can also be an item of a list.
pub trait StringArgument {
    const TYPE: ArgumentType = ArgumentType::Scalar(STRING);

    fn to_bytes(&self) -> Vec<u8>;
}

/// A record that Lua receives packed, to store or compare it as it is.
pub struct Packed<T>(pub T);

macro_rules! impl_integer_arguments {
    ($($type:ty: $field_type:ident),*) => {$(
        impl Argument for $type {
            const TYPE: ArgumentType =
                ArgumentType::Scalar(FieldType::$field_type(size_of::<Self>()));

            fn encode(&self, output: &mut EncodedArguments) {
                output.packed_fields.extend(self.to_be_bytes());
            }
        }
    )*};
}

// Unlike a layout's `u64`, these keep all 8 bytes: Lua rounds a huge value instead of wrapping it.
impl_integer_arguments! {
    u8: Unsigned, u16: Unsigned, u32: Unsigned, u64: Unsigned, usize: Unsigned,
    i32: Signed, i64: Signed
}

impl Argument for bool {
    const TYPE: ArgumentType = ArgumentType::Scalar(FieldType::Flag);

    fn encode(&self, output: &mut EncodedArguments) {
        output.packed_fields.push((*self).into());
    }
}

impl<T: Argument> Argument for Option<T> {
    const TYPE: ArgumentType = ArgumentType::Optional(&T::TYPE);

    fn encode(&self, output: &mut EncodedArguments) {
        self.is_some().encode(output);
        match self {
            Some(value) => value.encode(output),
            None => {
                // The only field of variable size is a string, and an empty one is just its length.
                let get_size = |field: FieldType| field.size().unwrap_or(size_of::<Length>());
                let size = T::TYPE.list_packed_fields().into_iter().map(get_size).sum();
                output.packed_fields.extend(std::iter::repeat_n(0, size));
            }
        }
    }
}

impl<T: StringArgument> Argument for T {
    const TYPE: ArgumentType = <T as StringArgument>::TYPE;

    fn encode(&self, output: &mut EncodedArguments) {
        let bytes = self.to_bytes();
        output.write_length(bytes.len());
        output.packed_fields.extend(bytes);
    }
}

impl<T: StringArgument> Argument for Vec<T> {
    const TYPE: ArgumentType = ArgumentType::List(&<T as StringArgument>::TYPE);

    fn encode(&self, output: &mut EncodedArguments) {
        output.write_length(self.len());
        output.list_items.extend(self.iter().map(T::to_bytes));
    }
}

impl StringArgument for String {
    fn to_bytes(&self) -> Vec<u8> {
        self.as_bytes().into()
    }
}

impl StringArgument for Vec<u8> {
    fn to_bytes(&self) -> Vec<u8> {
        self.clone()
    }
}

impl<const SIZE: usize> StringArgument for [u8; SIZE] {
    fn to_bytes(&self) -> Vec<u8> {
        self.into()
    }
}

impl<T: Layout> StringArgument for T {
    const TYPE: ArgumentType = ArgumentType::Record(T::DESCRIPTOR);

    fn to_bytes(&self) -> Vec<u8> {
        self.pack()
    }
}

impl<T: Layout> StringArgument for Packed<T> {
    const TYPE: ArgumentType = ArgumentType::Packed(T::DESCRIPTOR);

    fn to_bytes(&self) -> Vec<u8> {
        self.0.pack()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_share_one_element_and_list_items_follow() {
        let encoded = EncodedArguments::default()
            .with(&258_u16)
            .with(&vec!["x".to_owned(), "yz".to_owned()])
            .with(&"a\0".to_owned())
            .with(&None::<String>)
            .with(&Some(true));
        let packed_fields = [1, 2, 0, 0, 0, 2, 0, 0, 0, 2, b'a', 0, 0, 0, 0, 0, 0, 1, 1];
        assert_eq!(encoded.iter().collect::<Vec<_>>(), [&packed_fields[..], b"x", b"yz"]);
    }

    #[test]
    fn script_without_arguments_sends_no_element() {
        assert_eq!(EncodedArguments::default().iter().count(), 0);
    }
}
