//! The field types of a packed record, and their binary encodings.

use std::fmt;

/// How a field is packed. Sizes are in bytes, and integers are big-endian.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FieldType {
    Unsigned(usize),
    Signed(usize),
    /// One byte: 1 for true, 0 for false.
    Flag,
    Bytes(usize),
    /// UTF-8 with a NUL terminator.
    Text,
    /// Arbitrary bytes after a length prefix of this size.
    Blob(usize),
}

impl FieldType {
    /// The packed size, or `None` if it depends on the value.
    pub const fn size(self) -> Option<usize> {
        match self {
            Self::Unsigned(size) | Self::Signed(size) | Self::Bytes(size) => Some(size),
            Self::Flag => Some(1),
            Self::Text | Self::Blob(_) => None,
        }
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(size) => write!(formatter, "u{}", 8 * size),
            Self::Signed(size) => write!(formatter, "i{}", 8 * size),
            Self::Flag => formatter.write_str("flag"),
            Self::Bytes(size) => write!(formatter, "bytes{size}"),
            Self::Text => formatter.write_str("text"),
            Self::Blob(_) => formatter.write_str("blob"),
        }
    }
}

/// A Rust type that can be a field of a layout.
pub trait Field: Sized {
    const TYPE: FieldType;

    /// Reads a value from the front of `input` and advances past it.
    fn read(input: &mut &[u8]) -> Option<Self>;

    fn write(&self, output: &mut Vec<u8>);
}

macro_rules! impl_unsigned_fields {
    ($($type:ty: $size:literal),*) => {$(
        impl Field for $type {
            const TYPE: FieldType = FieldType::Unsigned($size);

            fn read(input: &mut &[u8]) -> Option<Self> {
                let mut bytes = [0; size_of::<Self>()];
                bytes[size_of::<Self>() - $size..].copy_from_slice(input.split_off(..$size)?);
                Some(Self::from_be_bytes(bytes))
            }

            fn write(&self, output: &mut Vec<u8>) {
                output.extend_from_slice(&self.to_be_bytes()[size_of::<Self>() - $size..]);
            }
        }
    )*};
}

// Lua's numbers are doubles, which represent every 6-byte integer but not every 8-byte integer.
impl_unsigned_fields!(u8: 1, u16: 2, u32: 4, u64: 6);

impl Field for i32 {
    const TYPE: FieldType = FieldType::Signed(size_of::<Self>());

    fn read(input: &mut &[u8]) -> Option<Self> {
        Field::read(input).map(Self::from_be_bytes)
    }

    fn write(&self, output: &mut Vec<u8>) {
        output.extend(self.to_be_bytes());
    }
}

impl Field for bool {
    const TYPE: FieldType = FieldType::Flag;

    fn read(input: &mut &[u8]) -> Option<Self> {
        u8::read(input).map(|byte| byte == 1)
    }

    fn write(&self, output: &mut Vec<u8>) {
        output.push((*self).into());
    }
}

impl<const SIZE: usize> Field for [u8; SIZE] {
    const TYPE: FieldType = FieldType::Bytes(SIZE);

    fn read(input: &mut &[u8]) -> Option<Self> {
        input.split_off(..SIZE)?.try_into().ok()
    }

    fn write(&self, output: &mut Vec<u8>) {
        output.extend(self);
    }
}

impl Field for String {
    const TYPE: FieldType = FieldType::Text;

    /// Reads up to a NUL, or to the end of `input`.
    fn read(input: &mut &[u8]) -> Option<Self> {
        let mut parts = input.splitn(2, |&byte| byte == 0);
        let text = parts.next()?;
        *input = parts.next().unwrap_or_default();
        str::from_utf8(text).ok().map(Into::into)
    }

    fn write(&self, output: &mut Vec<u8>) {
        output.extend(self.as_bytes());
        output.push(0);
    }
}

impl Field for Vec<u8> {
    const TYPE: FieldType = FieldType::Blob(size_of::<u16>());

    fn read(input: &mut &[u8]) -> Option<Self> {
        let length = u16::read(input)?;
        input.split_off(..length.into()).map(Into::into)
    }

    fn write(&self, output: &mut Vec<u8>) {
        u16::try_from(self.len()).expect("the API's limits keep a blob under 64 KiB").write(output);
        output.extend(self);
    }
}
