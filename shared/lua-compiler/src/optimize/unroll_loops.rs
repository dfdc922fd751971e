//! Unrolls loops of the form `for _, x in pairs { a.b, a.c } do`, so that the list is not allocated.

use crate::syntax::{
    Block, Expression, Kind, Op, Statement, Variables, list_statements, visit_expressions,
};

pub fn unroll_loops(block: &mut Block, variables: &mut Variables) {
    for statement in block {
        statement.blocks.iter_mut().for_each(|inner| unroll_loops(inner, variables));
        if let Some(items) = find_loop_items(statement) {
            *statement = unroll_loop(statement, items, variables);
        }
    }
}

/// Returns the list's items if `statement` is a loop that can be unrolled.
fn find_loop_items(statement: &Statement) -> Option<&[Expression]> {
    let (Kind::GenericFor, [key, _], [Expression { op: Op::Call, operands }]) =
        (statement.kind, &statement.targets[..], &statement.values[..])
    else {
        return None;
    };
    let [function, Expression { op: Op::List, operands: items }] = &operands[..] else {
        return None;
    };
    let body = &statement.blocks[0];
    let mut is_key_used = false;
    visit_expressions(body, &mut |expression| is_key_used |= expression.op == key.op);
    let can_unroll = function.get_global_name()? == "pairs"
        && items.iter().all(|item| matches!(item.op, Op::Field(_)))
        && !is_key_used
        && list_statements(body).iter().all(|inner| inner.kind != Kind::Break);
    can_unroll.then_some(items)
}

/// Evaluates all items before the first iteration, and skips the nil ones, as `pairs` does.
fn unroll_loop(
    statement: &Statement,
    items: &[Expression],
    variables: &mut Variables,
) -> Statement {
    let (mut declarations, mut iterations) = (Block::new(), Block::new());
    let value = &statement.targets[1];
    for item in items {
        let is_present = Expression::binary(value.clone(), "~=", Expression::literal("nil"));
        let mut copy = [
            Statement::new(Kind::Local, vec![value.clone()], vec![item.clone()]),
            Statement::conditional(is_present, statement.blocks[0].clone()),
        ];
        variables.refresh_declarations(&mut copy);
        let [declaration, iteration] = copy;
        declarations.push(declaration);
        iterations.push(iteration);
    }
    declarations.append(&mut iterations);
    Statement::with_block(Kind::Do, declarations)
}
