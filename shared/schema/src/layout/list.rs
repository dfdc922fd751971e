//! A list of records in one field.

use super::{Field, FieldType, Layout};
use crate::layout;

/// In Lua, the field is a string of concatenated [`ListItem`]s.
#[derive(Clone, Default, PartialEq)]
pub struct List<T>(pub Vec<T>);

layout! {
    /// One record of a [`List`]. Its length prefix lets the record's layout gain fields.
    passed "list_item": pub struct ListItem {
        packed: Vec<u8>,
    }
}

impl<T: Layout> Field for List<T> {
    const TYPE: FieldType = <Vec<u8>>::TYPE;

    fn read(input: &mut &[u8]) -> Option<Self> {
        let blob = <Vec<u8>>::read(input)?;
        let (mut items, mut records) = (&blob[..], Vec::new());
        while !items.is_empty() {
            records.push(T::unpack(&ListItem::read(&mut items)?.packed)?);
        }
        Some(Self(records))
    }

    fn write(&self, output: &mut Vec<u8>) {
        let items = self.0.iter().flat_map(|record| ListItem { packed: record.pack() }.pack());
        items.collect::<Vec<u8>>().write(output);
    }
}
