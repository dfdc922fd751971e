//! The points-to analysis's state. All tables that one constructor or one generated function
//! creates are a single abstract table.

use std::collections::{BTreeMap, BTreeSet};

use crate::syntax::{Expression, VariableId};

/// What creates a table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A constructor in the source, identified by the address of its node.
    Constructor(*const Expression),
    /// `unpack_NAME`.
    Layout(&'static str),
    Keys,
    ItemKeys,
    Arguments,
    /// The list in this field of `args`.
    ArgumentList(&'static str),
}

/// The tables that a value may be. It is empty for numbers, strings and Redis's replies.
pub type TableSet = BTreeSet<Origin>;

/// A location that can hold a table.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Variable(VariableId),
    /// A function's parameter, by position.
    Parameter(VariableId, usize),
    /// A function's result, by position.
    Result(VariableId, usize),
    Field(Origin, String),
    /// Every item of a list.
    Items(Origin),
}

/// A table with a fixed set of named fields. Any other table is a list.
pub struct Record {
    /// Names the record in error messages.
    pub description: String,
    pub fields: BTreeSet<String>,
}

#[derive(Default)]
pub struct Tables {
    records: BTreeMap<Origin, Record>,
    used_fields: BTreeMap<Origin, BTreeSet<String>>,
    contents: BTreeMap<Slot, TableSet>,
    /// Set when a slot gains a table.
    pub has_changed: bool,
}

impl Tables {
    pub fn declare_record(&mut self, origin: Origin, create_record: impl FnOnce() -> Record) {
        self.records.entry(origin).or_insert_with(create_record);
    }

    pub fn get_record(&self, origin: Origin) -> Option<&Record> {
        self.records.get(&origin)
    }

    pub fn load(&self, slot: &Slot) -> TableSet {
        self.contents.get(slot).cloned().unwrap_or_default()
    }

    pub fn store(&mut self, slot: Slot, tables: &TableSet) {
        if !tables.is_empty() {
            let contents = self.contents.entry(slot).or_default();
            self.has_changed |= !contents.is_superset(tables);
            contents.extend(tables);
        }
    }

    /// Returns the results of `function`, up to the last that may be a table.
    pub fn load_results(&self, function: VariableId) -> Vec<TableSet> {
        let slots = Slot::Result(function, 0)..=Slot::Result(function, usize::MAX);
        match self.contents.range(slots).next_back() {
            Some((&Slot::Result(_, last), _)) => {
                (0..=last).map(|index| self.load(&Slot::Result(function, index))).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn mark_used(&mut self, origin: Origin, field: &str) {
        self.used_fields.entry(origin).or_default().insert(field.into());
    }

    pub fn get_used_fields(&self, origin: Origin) -> BTreeSet<String> {
        self.used_fields.get(&origin).cloned().unwrap_or_default()
    }

    /// Returns the slots that a computed index into `tables` may reach. That uses all of a
    /// record's fields.
    pub fn list_indexed_slots(&mut self, tables: &TableSet) -> Vec<Slot> {
        let mut slots = Vec::new();
        for &origin in tables {
            let Some(Record { fields, .. }) = self.records.get(&origin) else {
                slots.push(Slot::Items(origin));
                continue;
            };
            self.used_fields.entry(origin).or_default().extend(fields.iter().cloned());
            slots.extend(fields.iter().map(|field| Slot::Field(origin, field.clone())));
        }
        slots
    }

    /// Returns a record that is one of `tables`, or nested in one of them.
    pub fn find_nested_record(&self, tables: &TableSet) -> Option<&Record> {
        let (mut pending, mut visited) = (tables.clone(), TableSet::new());
        while let Some(origin) = pending.pop_first() {
            if let Some(record) = self.get_record(origin) {
                return Some(record);
            }
            if visited.insert(origin) {
                pending.extend(self.load(&Slot::Items(origin)));
            }
        }
        None
    }
}
