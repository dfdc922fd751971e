//! The names that no file declares: Lua's and Redis's built-ins, and the generated code.

use std::collections::BTreeSet;

use chat_rounds_schema::{
    layout::{FieldType, LayoutDescriptor},
    script::{ArgumentType, ReplyDescriptor, ReplyType, ScriptDescriptor},
};

use super::{
    evaluate::Evaluator,
    tables::{Origin, Record, Slot, TableSet},
};
use crate::{
    source_file::is_library,
    syntax::{Expression, Op},
};

/// `KEYS` and `ARGV` are absent, because only generated code may read them.
const BUILT_IN_NAMES: &[&str] = &[
    "assert", "bit", "error", "ipairs", "math", "next", "pairs", "redis", "select", "string",
    "struct", "table", "tonumber", "tostring", "type", "unpack",
];

pub fn find_leading_record(
    script: &ScriptDescriptor,
    name: &str,
) -> Option<&'static LayoutDescriptor> {
    script.leading_records.iter().copied().find(|layout| layout.name == name)
}

/// Whether Lua receives records of `layout` in `argument` as tables.
pub fn is_unpacked(argument: ArgumentType, layout: &LayoutDescriptor) -> bool {
    match argument {
        ArgumentType::Scalar(_) | ArgumentType::Packed(_) => false,
        ArgumentType::Record(record) => record.name == layout.name,
        ArgumentType::Optional(inner) | ArgumentType::List(inner) => is_unpacked(*inner, layout),
    }
}

impl Evaluator<'_> {
    /// Evaluates a name that is used as a value.
    pub fn evaluate_global(&mut self, name: &str) -> TableSet {
        self.names.insert(name.into());
        if let Some(layout) = find_leading_record(self.script, name) {
            return self.create_layout_record(layout);
        }
        match name {
            "keys" => {
                let keys = self.program.modules.iter().flat_map(|module| &module.file.keys);
                self.create_record(Origin::Keys, "`keys`", keys.copied())
            }
            "args" if !is_library(self.module.file.path) => self.create_arguments(),
            "ITEM_COUNT" if !self.program.script.item_keys.is_empty() => TableSet::new(),
            _ if BUILT_IN_NAMES.contains(&name) => TableSet::new(),
            _ => {
                self.report(format!("`{name}` is not defined"));
                TableSet::new()
            }
        }
    }

    /// Evaluates a call of anything but a `local function`.
    pub fn call_global(&mut self, function: &Expression, arguments: &[Expression]) -> TableSet {
        let name = function.get_global_name().unwrap_or_else(|| "function".into());
        let arguments = self.evaluate_list(arguments);
        if let Some(result) = self.call_generated_function(&name, &arguments) {
            self.names.insert(name);
            return result;
        }
        self.evaluate(function);
        match (name.as_str(), &arguments[..]) {
            ("type", _) => {}
            ("table.remove", [list, ..]) => return self.load_items(list),
            ("table.insert", [list, .., item]) => {
                for slot in self.tables.list_indexed_slots(list) {
                    self.tables.store(slot, item);
                }
            }
            _ => self.reject_record_arguments(&name, &arguments),
        }
        TableSet::new()
    }

    /// Returns the values of a generic `for`'s variables.
    pub fn evaluate_iterator(&mut self, expressions: &[Expression]) -> Vec<TableSet> {
        if let [Expression { op: Op::Call, operands }] = expressions
            && let [function, table] = &operands[..]
            && matches!(function.get_global_name().as_deref(), Some("pairs" | "ipairs"))
        {
            let tables = self.evaluate(table);
            return vec![TableSet::new(), self.load_items(&tables)];
        }
        let values = self.evaluate_list(expressions);
        self.reject_record_arguments("for", &values);
        Vec::new()
    }

    /// The analysis cannot follow a record through most built-ins. If one could pass, a field that
    /// is read afterwards would be neither checked nor unpacked.
    pub fn reject_record_arguments(&mut self, function: &str, arguments: &[TableSet]) {
        let record = arguments.iter().find_map(|tables| self.tables.find_nested_record(tables));
        if let Some(Record { description, .. }) = record {
            self.report(format!("{description} cannot be passed to `{function}`"));
        }
    }

    fn load_items(&mut self, tables: &TableSet) -> TableSet {
        let slots = self.tables.list_indexed_slots(tables);
        slots.iter().flat_map(|slot| self.tables.load(slot)).collect()
    }

    /// Returns `None` if no generated function is called `name`.
    fn call_generated_function(&mut self, name: &str, arguments: &[TableSet]) -> Option<TableSet> {
        let item_keys = &self.program.script.item_keys;
        if name == "get_item_keys" && !item_keys.is_empty() {
            let description = "the result of `get_item_keys`";
            return Some(self.create_record(
                Origin::ItemKeys,
                description,
                item_keys.iter().copied(),
            ));
        }
        let (verb, noun) = name.split_once('_')?;
        let (layouts, replies) = (&self.declarations.layouts, &self.declarations.replies);
        let records = arguments.last().into_iter().flatten().copied();
        match verb {
            "unpack" => return Some(self.create_layout_record(layouts.get(noun)?)),
            "pack" => {
                let layout = layouts.get(noun)?;
                records.for_each(|record| self.check_packed_record(layout, record));
            }
            "encode" | "append" => {
                let reply = replies.get(noun)?;
                records.for_each(|record| self.check_reply_record(reply, record));
            }
            _ => return None,
        }
        Some(TableSet::new())
    }

    fn check_packed_record(&mut self, layout: &LayoutDescriptor, record: Origin) {
        let unpacked = Origin::Layout(layout.name);
        if record == unpacked {
            return;
        }
        // An absent flag is packed as false.
        let fields = layout.fields.iter().map(|&(name, field)| (name, field == FieldType::Flag));
        let given_fields = self.check_constructor(record, layout.rust_name, fields.collect());
        // There are no packed bytes to copy for a skipped field, so none may be skipped.
        let fields = layout.fields.iter().rev();
        for (name, _) in fields.skip_while(|(name, _)| !given_fields.contains(*name)) {
            self.tables.mark_used(unpacked, name);
        }
    }

    fn check_reply_record(&mut self, reply: &ReplyDescriptor, record: Origin) {
        let fields = reply.fields.iter();
        let fields = fields.map(|&(name, field)| (name, matches!(field, ReplyType::Optional(_))));
        for name in self.check_constructor(record, reply.rust_name, fields.collect()) {
            let value = self.tables.load(&Slot::Field(record, name));
            self.reject_record_arguments(&format!("encode_{}", reply.name), &[value]);
        }
    }

    /// Checks that `origin` is a constructor with the fields of the struct `rust_name`, and returns
    /// the fields that it gives. `fields` pairs each name with whether the field is optional.
    fn check_constructor(
        &mut self,
        origin: Origin,
        rust_name: &str,
        fields: Vec<(&str, bool)>,
    ) -> BTreeSet<String> {
        let (Origin::Constructor(_), Some(record)) = (origin, self.tables.get_record(origin))
        else {
            self.report(format!("expected a table with the named fields of `{rust_name}`"));
            return BTreeSet::new();
        };
        let given_fields = record.fields.clone();
        for name in &given_fields {
            if !fields.iter().any(|(declared, _)| declared == name) {
                self.report(format!("`{rust_name}` has no field `{name}`"));
            }
        }
        for (name, is_optional) in fields {
            if !is_optional && !given_fields.contains(name) {
                self.report(format!("field `{name}` of `{rust_name}` is missing"));
            }
        }
        given_fields
    }

    fn create_record<'f>(
        &mut self,
        origin: Origin,
        description: &str,
        fields: impl Iterator<Item = &'f str>,
    ) -> TableSet {
        self.tables.declare_record(origin, || Record {
            description: description.into(),
            fields: fields.map(Into::into).collect(),
        });
        TableSet::from([origin])
    }

    fn create_layout_record(&mut self, layout: &LayoutDescriptor) -> TableSet {
        let transient_fields =
            self.program.modules.iter().flat_map(|module| &module.file.transient_fields);
        let transient_fields = transient_fields.filter(|(record, _)| *record == layout.name);
        let fields = layout.fields.iter().map(|&(name, _)| name);
        let fields = fields.chain(layout.is_stored.then_some("rest"));
        let fields = fields.chain(transient_fields.map(|&(_, field)| field));
        self.create_record(Origin::Layout(layout.name), &format!("`{}`", layout.rust_name), fields)
    }

    fn create_arguments(&mut self) -> TableSet {
        let ScriptDescriptor { rust_name, arguments, .. } = self.script;
        for &(name, argument) in *arguments {
            let value = self.create_argument(name, argument);
            self.tables.store(Slot::Field(Origin::Arguments, name.into()), &value);
        }
        let fields = arguments.iter().map(|&(name, _)| name);
        self.create_record(Origin::Arguments, &format!("`{rust_name}`"), fields)
    }

    fn create_argument(&mut self, name: &'static str, argument: ArgumentType) -> TableSet {
        match argument {
            ArgumentType::Scalar(_) | ArgumentType::Packed(_) => TableSet::new(),
            ArgumentType::Record(layout) => self.create_layout_record(layout),
            ArgumentType::Optional(value) => self.create_argument(name, *value),
            ArgumentType::List(item) => {
                let (list, items) = (Origin::ArgumentList(name), self.create_argument(name, *item));
                self.tables.store(Slot::Items(list), &items);
                TableSet::from([list])
            }
        }
    }
}
