//! Removes what the other passes leave behind: copies to variables that are never read, variables
//! that are never mentioned, and a `break` at the end of the block that it exits.

use std::collections::BTreeSet;

use crate::syntax::{
    Block, Expression, Kind, Statement, VariableId, list_assigned_variables, list_statements,
};

pub fn remove_dead_code(chunk: &mut Block) {
    // Removing a copy can leave its source unread too, hence the repetition.
    loop {
        let mut read = BTreeSet::new();
        for Statement { targets, values, .. } in list_statements(chunk) {
            for expression in targets.iter().flat_map(|target| &target.operands).chain(values) {
                expression.visit(&mut |expression| read.extend(expression.as_variable()));
            }
        }
        let assigned = list_assigned_variables(chunk);
        if !remove_unused_statements(chunk, &read, &assigned) {
            return;
        }
    }
}

/// Returns whether it removed a statement.
fn remove_unused_statements(
    block: &mut Block,
    read: &BTreeSet<VariableId>,
    assigned: &BTreeSet<VariableId>,
) -> bool {
    let is_absent_from = |set: &BTreeSet<_>, target: &Expression| {
        target.as_variable().is_some_and(|id| !set.contains(&id))
    };
    let mut has_changed = false;
    block.retain_mut(|Statement { kind, targets, values, blocks, .. }| {
        for inner in blocks.iter_mut() {
            has_changed |= remove_unused_statements(inner, read, assigned);
        }
        let is_unused = match kind {
            Kind::Breakable => {
                blocks[0].pop_if(|last| last.kind == Kind::Break);
                false
            }
            Kind::Assign => {
                targets.iter().all(|target| is_absent_from(read, target))
                    && values.iter().all(Expression::is_atom)
            }
            Kind::Local => {
                let is_unused = |target: &Expression| {
                    is_absent_from(read, target) && is_absent_from(assigned, target)
                };
                if values.is_empty() {
                    targets.retain(|target| !is_unused(target));
                }
                targets.iter().all(is_unused) && values.iter().all(Expression::is_atom)
            }
            _ => false,
        };
        has_changed |= is_unused;
        !is_unused
    });
    has_changed
}
