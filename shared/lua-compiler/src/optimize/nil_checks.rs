//! Completes scalar replacement. `record.field` raises an error if `record` is nil or false, but
//! the variable that replaces it does not. This step adds an explicit check to each access, except
//! where a forward data-flow analysis proves that the record is present.

use std::{collections::BTreeSet, mem};

use crate::syntax::{
    Block, Expression, Kind, Op, Statement, VariableId, Variables, list_assigned_variables,
};

/// The variables that are neither nil nor false at some point in the code.
type Present = BTreeSet<VariableId>;

pub fn insert_nil_checks(chunk: &mut Block, variables: &mut Variables) {
    lower_block(chunk, Present::new(), &mut Vec::new(), variables);
}

/// Replaces every `Op::FieldVariable` in `block`. Adds the state at each `break` to `breaks`, and
/// returns the state at the end of the block, or `None` if that is unreachable.
fn lower_block(
    block: &mut Block,
    mut present: Present,
    breaks: &mut Vec<Present>,
    variables: &mut Variables,
) -> Option<Present> {
    let mut is_reachable = true;
    for statement in block {
        let exits = match statement.kind {
            Kind::Local | Kind::Assign => {
                lower_assignment(statement, &mut present, variables);
                continue;
            }
            Kind::Call => {
                lower_expression(&mut statement.values[0], &mut present);
                continue;
            }
            _ => lower_control_flow(statement, mem::take(&mut present), breaks, variables),
        };
        is_reachable &= !exits.is_empty();
        present = exits.into_iter().reduce(|left, right| &left & &right).unwrap_or_default();
    }
    is_reachable.then_some(present)
}

/// Returns the state on each path that continues with the next statement.
fn lower_control_flow(
    Statement { kind, values, blocks, .. }: &mut Statement,
    mut present: Present,
    breaks: &mut Vec<Present>,
    variables: &mut Variables,
) -> Vec<Present> {
    let mut exits = Vec::new();
    if kind.is_loop() {
        // What the body assigns is unknown from the second iteration on.
        present = &present - &list_assigned_variables(&blocks[0]);
        exits.push(present.clone());
    }
    let implied = [true, false].map(|outcome| match kind {
        Kind::If | Kind::While => list_implied_variables(&values[0], outcome),
        _ => Present::new(),
    });
    values.iter_mut().for_each(|value| lower_expression(value, &mut present));
    for (block, implied) in blocks.iter_mut().zip(implied) {
        let entry = &present | &implied;
        let exit = match kind {
            Kind::If | Kind::Do => lower_block(block, entry, breaks, variables),
            _ => lower_block(block, entry, &mut exits, variables),
        };
        exits.extend(exit);
    }
    if *kind == Kind::Break {
        breaks.push(present);
    }
    exits
}

fn lower_assignment(statement: &mut Statement, present: &mut Present, variables: &mut Variables) {
    // Lua evaluates the targets' tables, then the values, and fails only when it stores a value.
    let (mut before, mut after, mut checked) = (Block::new(), Block::new(), Present::new());
    for target in &mut statement.targets {
        let Op::FieldVariable(field) = target.op else {
            target.operands.iter_mut().for_each(|operand| lower_expression(operand, present));
            continue;
        };
        let mut record = mem::replace(target, Expression::variable(field)).operands.remove(0);
        checked.extend(record.as_variable());
        lower_expression(&mut record, present);
        if !is_present(&record, present) {
            let temporary = Expression::variable(variables.create("record"));
            let failing_store = Statement::new(
                Kind::Assign,
                vec![access_field(temporary.clone())],
                vec![Expression::literal("nil")],
            );
            before.push(Statement::new(Kind::Local, vec![temporary.clone()], vec![record]));
            after.push(Statement::conditional(temporary.negated(), vec![failing_store]));
        }
    }
    let present_values: Vec<_> =
        statement.values.iter().map(|value| is_present(value, present)).collect();
    statement.values.iter_mut().for_each(|value| lower_expression(value, present));

    present.append(&mut checked);
    let (mut assigned_present, mut assigned_unknown) = (Present::new(), Present::new());
    for (position, target) in statement.targets.iter().enumerate() {
        match present_values.get(position) {
            Some(true) => assigned_present.extend(target.as_variable()),
            _ => assigned_unknown.extend(target.as_variable()),
        }
    }
    present.append(&mut assigned_present);
    present.retain(|id| !assigned_unknown.contains(id));

    if !before.is_empty() {
        *statement =
            Statement::with_block(Kind::Do, [before, vec![statement.clone()], after].concat());
    }
}

fn lower_expression(expression: &mut Expression, present: &mut Present) {
    let is_and = expression.is_operator("and");
    if is_and || expression.is_operator("or") {
        let implied = list_implied_variables(&expression.operands[0], is_and);
        lower_expression(&mut expression.operands[0], present);
        // The right operand may not run, so what its checks prove is discarded.
        lower_expression(&mut expression.operands[1], &mut (&*present | &implied));
    } else if let Op::FieldVariable(field) = expression.op {
        let mut record = mem::replace(expression, Expression::variable(field)).operands.remove(0);
        let record_variable = record.as_variable();
        lower_expression(&mut record, present);
        if !is_present(&record, present) {
            // `((record or (nil).field) and variable)`
            let failure = access_field(parenthesize(Expression::literal("nil")));
            let check = parenthesize(Expression::binary(record, "or", failure));
            *expression =
                parenthesize(Expression::binary(check, "and", Expression::variable(field)));
            present.extend(record_variable);
        }
    } else {
        expression.operands.iter_mut().for_each(|operand| lower_expression(operand, present));
    }
}

/// Whether `expression` is known to be neither nil nor false, if its evaluation succeeds.
fn is_present(expression: &Expression, present: &Present) -> bool {
    match expression.as_variable() {
        Some(id) => present.contains(&id),
        None if expression.is_operator("and") => {
            expression.operands.iter().all(|operand| is_present(operand, present))
        }
        None => expression.is_literal("true"),
    }
}

/// Returns the variables that must be present if `condition` has this `outcome`.
fn list_implied_variables(condition: &Expression, outcome: bool) -> Present {
    let operands = &condition.operands;
    if let Some(id) = condition.as_variable() {
        outcome.then_some(id).into_iter().collect()
    } else if condition.is_operator("not") {
        list_implied_variables(&operands[0], !outcome)
    } else if condition.op == Op::Parentheses
        || condition.is_operator(if outcome { "and" } else { "or" })
    {
        operands.iter().flat_map(|operand| list_implied_variables(operand, outcome)).collect()
    } else {
        Present::new()
    }
}

fn access_field(table: Expression) -> Expression {
    Expression::new(Op::Field("field".into()), vec![table])
}

fn parenthesize(expression: Expression) -> Expression {
    Expression::new(Op::Parentheses, vec![expression])
}
