//! Rewrites a script so that Redis runs it with fewer instructions, with the same behaviour.
//!
//! Redis runs a script from its first line on every call, so it allocates every function and every
//! record anew, which is about a third of the cost of a send. These passes remove most of those
//! allocations, and let the source keep its functions and named fields. Code that they cannot
//! translate exactly is an error.

mod cache_globals;
mod dead_code;
mod function_body;
mod inline_calls;
mod nil_checks;
mod replace_scalars;
mod result_count;
#[cfg(test)]
mod tests;
mod unroll_loops;

use crate::syntax::{Block, Kind, Resolver, Statement, SyntaxError, parse_chunk, print_block};

/// Lua's limit on the local variables that are in scope at once.
const MAX_LOCAL_VARIABLES: usize = 200;
/// A `for` loop has this many hidden variables.
const LOOP_VARIABLE_COUNT: usize = 3;

/// Optimizes a complete script without its shebang.
pub fn optimize_code(code: &str) -> Result<String, String> {
    let describe = |error: SyntaxError| format!("line {}: {}", error.line, error.message);
    let statements = parse_chunk(code).map_err(describe)?;
    let mut chunk: Block = statements.into_iter().map(|(statement, _)| statement).collect();
    let mut resolver = Resolver::default();
    for statement in &mut chunk {
        resolver.resolve_top_level(statement).map_err(describe)?;
    }
    let variables = &mut resolver.variables;

    unroll_loops::unroll_loops(&mut chunk, variables);
    let mut chunk = inline_calls::inline_calls(chunk, variables)?;
    replace_scalars::replace_scalars(&mut chunk, variables);
    nil_checks::insert_nil_checks(&mut chunk, variables);
    dead_code::remove_dead_code(&mut chunk);
    cache_globals::cache_globals(&mut chunk, variables);

    match count_live_variables(&chunk) {
        ..=MAX_LOCAL_VARIABLES => Ok(print_block(&chunk, variables)),
        count => Err(format!(
            "{count} local variables would be in scope at once; Lua allows {MAX_LOCAL_VARIABLES}"
        )),
    }
}

/// Returns the largest number of `block`'s variables that are in scope at once.
fn count_live_variables(block: &[Statement]) -> usize {
    let (mut declared_count, mut max_count) = (0, 0);
    for statement in block {
        let mut nested_count =
            statement.blocks.iter().map(|inner| count_live_variables(inner)).max().unwrap_or(0);
        match statement.kind {
            Kind::Local => declared_count += statement.targets.len(),
            Kind::NumericFor | Kind::GenericFor => {
                nested_count += LOOP_VARIABLE_COUNT + statement.targets.len();
            }
            _ => {}
        }
        max_count = max_count.max(declared_count + nested_count);
    }
    max_count
}
