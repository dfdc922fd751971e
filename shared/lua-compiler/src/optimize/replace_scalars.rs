//! Scalar replacement: turns a record that does not escape into one variable for each field.
//!
//! A record qualifies if the variables that may hold it, its aliases, hold no other table, and if it
//! is only copied between them, tested for presence, and accessed by field name. The aliases then
//! hold `true` in place of the table. `nil_checks` keeps the error for an alias that is nil.

use std::collections::{BTreeMap, BTreeSet};

use crate::syntax::{
    Block, Expression, Kind, Op, Statement, VariableId, Variables, list_statements,
    rewrite_expressions,
};

/// How an expression's value is used.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Tested,
    CopiedToAlias,
    Other,
}

struct Record {
    /// The variable that the constructor initializes.
    variable: VariableId,
    aliases: BTreeSet<VariableId>,
}

pub fn replace_scalars(chunk: &mut Block, variables: &mut Variables) {
    // A record in a field of another can be replaced only after that one, hence the repetition.
    loop {
        let statements = list_statements(chunk);
        let constructed = statements.iter().copied().filter_map(find_constructed_variable);
        let records = constructed.map(|variable| Record::find_aliases(variable, &statements));
        let records: Vec<_> = records.filter(|record| !record.escapes(&statements)).collect();
        let mut has_changed = false;
        for record in records {
            has_changed |= record.replace_in_scope(chunk, variables);
        }
        if !has_changed {
            return;
        }
    }
}

/// Returns `x` if `statement` is `local x = { ... }` with a record constructor.
fn find_constructed_variable(statement: &Statement) -> Option<VariableId> {
    match statement.values[..] {
        [Expression { op: Op::Record(_), .. }] => statement.list_declared_variables().next(),
        _ => None,
    }
}

impl Record {
    fn find_aliases(variable: VariableId, statements: &[&Statement]) -> Self {
        let mut record = Self { variable, aliases: BTreeSet::from([variable]) };
        let mut alias_count = 0;
        while alias_count < record.aliases.len() {
            alias_count = record.aliases.len();
            for statement in statements {
                for (target, value) in statement.targets.iter().zip(&statement.values) {
                    if record.is_value_of(value) {
                        record.aliases.extend(target.as_variable());
                    }
                }
            }
        }
        record
    }

    fn is_alias(&self, expression: &Expression) -> bool {
        expression.as_variable().is_some_and(|id| self.aliases.contains(&id))
    }

    /// Whether `expression` evaluates to this record, or else to nil or false.
    fn is_value_of(&self, expression: &Expression) -> bool {
        self.is_alias(expression)
            || (expression.is_operator("and") && self.is_value_of(&expression.operands[1]))
    }

    fn escapes(&self, statements: &[&Statement]) -> bool {
        statements.iter().any(|statement| {
            let Statement { kind, targets, values, .. } = statement;
            let escapes_in_target = |(index, target)| match self.is_alias(target) {
                true => self.may_assign_other_value(statement, index),
                false => self.escapes_in(target, Use::Other),
            };
            let escapes_in_value = |(index, value)| match targets.get(index) {
                Some(target) if self.is_alias(target) => self.escapes_in(value, Use::CopiedToAlias),
                _ if *kind == Kind::If => self.escapes_in(value, Use::Tested),
                _ => self.escapes_in(value, Use::Other),
            };
            targets.iter().enumerate().any(escapes_in_target)
                || values.iter().enumerate().any(escapes_in_value)
        })
    }

    /// Whether the target at `index` may get anything but this record, nil or false.
    fn may_assign_other_value(&self, statement: &Statement, index: usize) -> bool {
        match statement.values.get(index) {
            _ if statement.kind.is_loop() => true,
            Some(value) => {
                find_constructed_variable(statement) != Some(self.variable)
                    && !value.is_literal("nil")
                    && !value.is_literal("false")
                    && !self.is_value_of(value)
            }
            None => statement.values.last().is_some_and(Expression::is_call),
        }
    }

    fn escapes_in(&self, expression: &Expression, usage: Use) -> bool {
        let operands = &expression.operands;
        let operand_usage = match &expression.op {
            Op::Variable(_) | Op::FieldVariable(_) => {
                return usage == Use::Other && self.is_alias(expression);
            }
            Op::Field(_) if self.is_alias(&operands[0]) => return false,
            Op::Parentheses if usage == Use::Tested => Use::Tested,
            Op::Unary(operator) | Op::Binary(operator) => match operator.as_str() {
                "and" => {
                    return self.escapes_in(&operands[0], Use::Tested)
                        || self.escapes_in(&operands[1], usage);
                }
                "or" if usage == Use::Tested => Use::Tested,
                "==" | "~=" if operands[1].is_literal("nil") => Use::Tested,
                "not" => Use::Tested,
                _ => Use::Other,
            },
            _ => Use::Other,
        };
        operands.iter().any(|operand| self.escapes_in(operand, operand_usage))
    }

    /// Declares the fields just before the first alias, whose scope contains all the others.
    /// Returns false if a loop in that scope creates the record: two might then exist at once.
    fn replace_in_scope(&self, block: &mut Block, variables: &mut Variables) -> bool {
        let Some(first) = block.iter().position(|statement| self.has_alias_declaration(statement))
        else {
            return false;
        };
        if block[first].kind != Kind::Local {
            let mut blocks = block[first].blocks.iter_mut();
            return blocks.any(|inner| self.replace_in_scope(inner, variables));
        }

        let mut scope = block.split_off(first);
        let mut fields = BTreeMap::new();
        let mut get_field_variable =
            |name: &str| *fields.entry(name.to_owned()).or_insert_with(|| variables.create(name));
        let is_replaced = self.replace_constructor(&mut scope, &mut get_field_variable);
        if is_replaced {
            rewrite_expressions(&mut scope, &mut |expression| {
                if let Op::Field(name) = &expression.op
                    && self.is_alias(&expression.operands[0])
                {
                    expression.op = Op::FieldVariable(get_field_variable(name));
                }
            });
            let fields = fields.into_values().map(Expression::variable).collect();
            block.push(Statement::new(Kind::Local, fields, Vec::new()));
        }
        block.append(&mut scope);
        is_replaced
    }

    fn has_alias_declaration(&self, statement: &Statement) -> bool {
        statement.list_declared_variables().any(|id| self.aliases.contains(&id))
            || statement.blocks.iter().flatten().any(|inner| self.has_alias_declaration(inner))
    }

    /// Replaces the constructor with assignments to the fields. Returns false if it is in a loop.
    fn replace_constructor(
        &self,
        block: &mut Block,
        get_field_variable: &mut impl FnMut(&str) -> VariableId,
    ) -> bool {
        let is_constructor =
            |statement: &Statement| find_constructed_variable(statement) == Some(self.variable);
        let Some(index) = block.iter().position(is_constructor) else {
            let statements = block.iter_mut().filter(|statement| !statement.kind.is_loop());
            let mut blocks = statements.flat_map(|statement| &mut statement.blocks);
            return blocks.any(|inner| self.replace_constructor(inner, get_field_variable));
        };
        let constructor =
            std::mem::replace(&mut block[index].values[0], Expression::literal("true"));
        let Op::Record(names) = constructor.op else { unreachable!("`is_constructor` matched it") };
        let assignments = names.iter().zip(constructor.operands).map(|(name, value)| {
            let field = Expression::variable(get_field_variable(name));
            Statement::new(Kind::Assign, vec![field], vec![value])
        });
        block.splice(index..index, assignments);
        true
    }
}
