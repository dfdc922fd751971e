//! The subset of Lua 5.1 that scripts are written in: its syntax tree, parser, name resolution
//! and printer.
//!
//! Functions are declared only at the top level with `local function`, are called only by name,
//! and are not recursive. There is no `...` and no `repeat`, and a table constructor is either a
//! list or a record. With these limits every call's target is known at compile time.

mod ast;
mod parse;
mod print;
mod resolve;

pub use self::{
    ast::{
        Block, Expression, Kind, Op, Statement, SyntaxError, VariableId, Variables,
        list_assigned_variables, list_statements, rewrite_expressions, substitute_variables,
        visit_expressions,
    },
    parse::parse_chunk,
    print::print_block,
    resolve::Resolver,
};
