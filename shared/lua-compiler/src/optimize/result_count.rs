//! Determines how many values a function returns, where that number is the same for every call.

use std::collections::BTreeMap;

use crate::syntax::{Expression, Kind, Op, Statement, VariableId, list_statements};

/// Each `local function` statement, by the function's id.
pub type Functions = BTreeMap<VariableId, Statement>;

/// Built-ins that return exactly one value. Any other may return none or several.
const SINGLE_RESULT_FUNCTIONS: &[&str] = &[
    "math.abs",
    "math.ceil",
    "math.floor",
    "math.max",
    "math.min",
    "redis.call",
    "string.char",
    "struct.pack",
    "table.concat",
    "tonumber",
    "tostring",
    "type",
];
const SINGLE_RESULT_METHODS: &[&str] = &["format", "len", "lower", "rep", "sub", "upper"];

/// Returns `None` if the number of results may vary.
pub fn count_results(function: VariableId, functions: &Functions) -> Option<usize> {
    let body = &functions[&function].blocks[0];
    let returns = list_statements(body).into_iter().filter(|inner| inner.kind == Kind::Return);
    let mut counts: Vec<_> = returns.map(|inner| count_values(&inner.values, functions)).collect();
    counts.extend((!always_returns(body)).then_some(Some(0)));
    counts.dedup();
    if let [count] = counts[..] { count } else { None }
}

fn count_values(values: &[Expression], functions: &Functions) -> Option<usize> {
    let Some((last, others)) = values.split_last() else { return Some(0) };
    let last_count = match &last.op {
        Op::LocalCall(function) => count_results(*function, functions)?,
        Op::MethodCall(name) => SINGLE_RESULT_METHODS.contains(&name.as_str()).then_some(1)?,
        Op::Call => {
            let name = last.operands[0].get_global_name()?;
            SINGLE_RESULT_FUNCTIONS.contains(&name.as_str()).then_some(1)?
        }
        _ => 1,
    };
    Some(others.len() + last_count)
}

fn always_returns(block: &[Statement]) -> bool {
    block.last().is_some_and(|last| match last.kind {
        Kind::Return => true,
        Kind::If | Kind::Do => last.blocks.iter().all(|inner| always_returns(inner)),
        _ => false,
    })
}
