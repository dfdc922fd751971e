//! Abstract evaluation of statements and expressions.

use std::{collections::BTreeSet, mem};

use chat_rounds_schema::{
    ScriptError,
    script::{PUSH_TAG, SUCCESS_TAG, ScriptDescriptor},
};

use super::tables::{Origin, Record, Slot, TableSet, Tables};
use crate::{
    CompileError, Declarations,
    link::{Module, Program},
    syntax::{Expression, Kind, Op, Statement, VariableId},
};

pub struct Evaluator<'a> {
    pub program: &'a Program<'a>,
    pub script: &'a ScriptDescriptor,
    pub declarations: &'a Declarations,
    pub tables: Tables,
    /// Every global or generated name that the program mentions.
    pub names: BTreeSet<String>,
    pub errors: Vec<CompileError>,
    /// The module, function and line that are being evaluated.
    pub module: &'a Module<'a>,
    function: Option<VariableId>,
    line: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        program: &'a Program<'a>,
        script: &'a ScriptDescriptor,
        declarations: &'a Declarations,
    ) -> Self {
        Self {
            program,
            script,
            declarations,
            tables: Tables::default(),
            names: BTreeSet::new(),
            errors: Vec::new(),
            module: &program.modules[0],
            function: None,
            line: 0,
        }
    }

    /// Leaves the errors of the last round, in which every slot had its final contents.
    pub fn evaluate_to_fixpoint(&mut self) {
        loop {
            self.errors.clear();
            // Tables mostly flow from callers to callees, which are declared earlier.
            for module in self.program.modules.iter().rev() {
                self.module = module;
                let statements = module.statements.iter().map(|(statement, _)| statement);
                let (functions, others): (Vec<_>, Vec<_>) =
                    statements.partition(|statement| statement.kind == Kind::Function);
                for statement in others.into_iter().chain(functions.into_iter().rev()) {
                    self.evaluate_statement(statement);
                }
            }
            if !mem::take(&mut self.tables.has_changed) {
                return;
            }
        }
    }

    pub fn report(&mut self, message: String) {
        self.errors.push(CompileError::new(self.module.file.path, self.line, message));
    }

    fn evaluate_statement(&mut self, statement: &Statement) {
        let Statement { kind, targets, values, blocks, line } = statement;
        self.line = *line;
        let values = match (kind, targets.first().and_then(Expression::as_variable)) {
            (Kind::Function, Some(function)) => {
                self.function = Some(function);
                let parameters =
                    (0..targets.len() - 1).map(|index| Slot::Parameter(function, index));
                let arguments = parameters.map(|slot| self.tables.load(&slot));
                [TableSet::new()].into_iter().chain(arguments).collect()
            }
            (Kind::GenericFor, _) => self.evaluate_iterator(values),
            _ => self.evaluate_list(values),
        };
        for (index, target) in targets.iter().enumerate() {
            for slot in self.list_slots(target) {
                self.tables.store(slot, values.get(index).unwrap_or(&TableSet::new()));
            }
        }
        if *kind == Kind::Return {
            self.evaluate_return(&values);
        }
        for statement in blocks.iter().flatten() {
            self.evaluate_statement(statement);
        }
        if *kind == Kind::Function {
            self.function = None;
        }
    }

    fn evaluate_return(&mut self, values: &[TableSet]) {
        for (index, value) in values.iter().enumerate() {
            if let Some(function) = self.function {
                self.tables.store(Slot::Result(function, index), value);
            } else if let Some(Record { description, .. }) = self.tables.find_nested_record(value) {
                self.report(format!(
                    "the reply contains {description}, whose fields Redis would drop"
                ));
            }
        }
    }

    /// As in Lua, only the last expression can give several values.
    pub fn evaluate_list(&mut self, expressions: &[Expression]) -> Vec<TableSet> {
        let Some((last, others)) = expressions.split_last() else { return Vec::new() };
        let mut values: Vec<_> =
            others.iter().map(|expression| self.evaluate(expression)).collect();
        match last.op {
            Op::LocalCall(function) => values.extend(self.call_function(function, &last.operands)),
            _ => values.push(self.evaluate(last)),
        }
        values
    }

    fn call_function(&mut self, function: VariableId, arguments: &[Expression]) -> Vec<TableSet> {
        for (index, argument) in self.evaluate_list(arguments).iter().enumerate() {
            self.tables.store(Slot::Parameter(function, index), argument);
        }
        self.tables.load_results(function)
    }

    pub fn evaluate(&mut self, expression: &Expression) -> TableSet {
        let Expression { op, operands } = expression;
        match op {
            Op::Literal(_) => TableSet::new(),
            Op::Name(name) => self.evaluate_global(name),
            Op::Variable(_) | Op::FieldVariable(_) | Op::Field(_) | Op::Index => {
                let slots = self.list_slots(expression);
                slots.iter().flat_map(|slot| self.tables.load(slot)).collect()
            }
            Op::LocalCall(function) => {
                self.call_function(*function, operands).into_iter().next().unwrap_or_default()
            }
            Op::Call => self.call_global(&operands[0], &operands[1..]),
            Op::MethodCall(name) => {
                let arguments = self.evaluate_list(operands);
                self.reject_record_arguments(name, &arguments);
                TableSet::new()
            }
            Op::Parentheses => self.evaluate(&operands[0]),
            Op::Unary(operator) | Op::Binary(operator) => {
                let values: Vec<_> =
                    operands.iter().map(|operand| self.evaluate(operand)).collect();
                match operator.as_str() {
                    // The left operand is the result only if it is false or nil.
                    "and" => values.into_iter().skip(1).flatten().collect(),
                    "or" => values.into_iter().flatten().collect(),
                    _ => TableSet::new(),
                }
            }
            Op::List => {
                let origin = Origin::Constructor(expression);
                self.check_reply_tag(operands);
                for item in self.evaluate_list(operands) {
                    self.tables.store(Slot::Items(origin), &item);
                }
                TableSet::from([origin])
            }
            Op::Record(names) => {
                let origin = Origin::Constructor(expression);
                let (path, line) = (self.module.file.path, self.line);
                self.tables.declare_record(origin, || Record {
                    description: format!("the record created at lua/{path}.lua:{line}"),
                    fields: names.iter().cloned().collect(),
                });
                for (name, operand) in names.iter().zip(operands) {
                    let value = self.evaluate(operand);
                    self.tables.store(Slot::Field(origin, name.clone()), &value);
                }
                TableSet::from([origin])
            }
        }
    }

    /// Returns the slots that a variable, a field access or an index may denote.
    fn list_slots(&mut self, expression: &Expression) -> Vec<Slot> {
        let operands = &expression.operands;
        match &expression.op {
            Op::Field(name) => {
                let tables = self.evaluate(&operands[0]);
                tables.iter().for_each(|&origin| self.check_field(origin, name));
                tables.into_iter().map(|origin| Slot::Field(origin, name.clone())).collect()
            }
            Op::Index => {
                let tables = self.evaluate(&operands[0]);
                let key = self.evaluate(&operands[1]);
                self.reject_record_arguments("[]", &[key]);
                self.tables.list_indexed_slots(&tables)
            }
            _ => expression.as_variable().map(Slot::Variable).into_iter().collect(),
        }
    }

    fn check_field(&mut self, origin: Origin, name: &str) {
        self.tables.mark_used(origin, name);
        let is_visible =
            |module: &&Module<'_>| self.module.visible_paths.contains(module.file.path);
        let mut visible_modules = self.program.modules.iter().filter(is_visible);
        match self.tables.get_record(origin) {
            _ if origin == Origin::Keys => {
                if !visible_modules.any(|module| module.file.keys.contains(&name)) {
                    self.report(format!(
                        "`keys.{name}` needs `@keys {name}` in this file's header"
                    ));
                }
            }
            Some(record) if record.fields.contains(name) => {}
            Some(Record { description, .. }) => {
                self.report(format!("{description} has no field `{name}`"));
            }
            None => self.report(format!("a list has no field `{name}`")),
        }
    }

    /// A list that begins with a string literal is a reply, and the string is its tag.
    fn check_reply_tag(&mut self, items: &[Expression]) {
        let Some((Expression { op: Op::Literal(text), .. }, values)) = items.split_first() else {
            return;
        };
        let tag = text.trim_matches(['\'', '"']);
        if tag == text || [SUCCESS_TAG, PUSH_TAG].contains(&tag) {
            return;
        }
        match ScriptError::SIGNATURES.iter().find(|&&(known_tag, _)| known_tag == tag) {
            Some((_, fields)) if fields.len() == values.len() => {}
            Some((_, fields)) => self.report(format!("error `{tag}` takes the values {fields:?}")),
            None => self.report(format!("`{tag}` is not the tag of a `ScriptError`")),
        }
    }
}
