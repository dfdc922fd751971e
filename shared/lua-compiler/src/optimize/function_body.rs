//! Turns a copy of a function's body into a block that can run in the caller.

use std::collections::BTreeMap;

use crate::syntax::{
    Block, Expression, Kind, Statement, list_assigned_variables, list_statements,
    substitute_variables,
};

/// Returns `body` after a declaration of its parameters. A parameter that is never assigned, and
/// whose argument is a variable, is replaced with that variable.
pub fn bind_parameters(
    parameters: Vec<Expression>,
    mut arguments: Vec<Expression>,
    mut body: Block,
) -> Block {
    // Without the padding, dropping a later argument could let an earlier call fill these.
    if !arguments.last().is_some_and(Expression::is_call) {
        arguments.resize(parameters.len(), Expression::literal("nil"));
    }
    let assigned = list_assigned_variables(&body);
    let mut aliases = BTreeMap::new();
    let mut declaration = Statement::new(Kind::Local, Vec::new(), Vec::new());
    let mut arguments = arguments.into_iter();
    for parameter in parameters {
        let argument = arguments.next();
        if let Some(id) = parameter.as_variable().filter(|id| !assigned.contains(id))
            && let Some(variable) = argument.as_ref().and_then(Expression::as_variable)
        {
            aliases.insert(id, variable);
        } else {
            declaration.targets.push(parameter);
            declaration.values.extend(argument);
        }
    }
    substitute_variables(&mut body, &aliases);
    if !declaration.targets.is_empty() {
        body.insert(0, declaration);
    }
    body
}

pub fn is_loop_with_return(statement: &Statement) -> bool {
    statement.kind.is_loop()
        && list_statements(&statement.blocks[0]).iter().any(|inner| inner.kind == Kind::Return)
}

/// Replaces each `return` with an assignment to `results` and a `break`. After a loop, a test of
/// `has_returned` repeats the `break`.
pub fn replace_returns(
    block: Block,
    results: &[Expression],
    has_returned: Option<&Expression>,
) -> Block {
    let create_break = || Statement::new(Kind::Break, Vec::new(), Vec::new());
    let mut output = Block::new();
    for mut statement in block {
        if statement.kind == Kind::Return {
            output.extend(assign_results(results, statement.values));
            output.extend(has_returned.map(|flag| {
                Statement::new(Kind::Assign, vec![flag.clone()], vec![Expression::literal("true")])
            }));
            output.push(create_break());
            continue;
        }
        let flag = has_returned.filter(|_| is_loop_with_return(&statement));
        let blocks = statement.blocks.into_iter();
        statement.blocks =
            blocks.map(|inner| replace_returns(inner, results, has_returned)).collect();
        output.push(statement);
        output.extend(flag.map(|flag| Statement::conditional(flag.clone(), vec![create_break()])));
    }
    output
}

/// Surplus values are still evaluated, unless that has no effect.
fn assign_results(results: &[Expression], mut values: Vec<Expression>) -> Option<Statement> {
    while values.len() > results.len() && values.pop_if(|value| value.is_atom()).is_some() {}
    // With no results, what remains is one call of a function that returns nothing.
    let kind = if results.is_empty() { Kind::Call } else { Kind::Assign };
    (!values.is_empty()).then(|| Statement::new(kind, results.into(), values))
}
