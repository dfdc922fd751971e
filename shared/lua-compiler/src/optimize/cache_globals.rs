//! Reads the most used globals once into local variables, since each read is a hash table lookup.

use std::collections::BTreeMap;

use crate::syntax::{Block, Expression, Kind, Statement, Variables, rewrite_expressions};

const CACHED_GLOBALS: &[&str] = &["KEYS", "ARGV", "redis.call", "struct.pack", "struct.unpack"];

pub fn cache_globals(chunk: &mut Block, variables: &mut Variables) {
    let mut declarations = BTreeMap::new();
    rewrite_expressions(chunk, &mut |expression| {
        if let Some(name) = expression.get_global_name()
            && CACHED_GLOBALS.contains(&name.as_str())
        {
            let declaration = declarations.entry(name).or_insert_with_key(|name| {
                let variable = Expression::variable(variables.create(&name.replace('.', "_")));
                Statement::new(Kind::Local, vec![variable], vec![expression.clone()])
            });
            *expression = declaration.targets[0].clone();
        }
    });
    chunk.splice(..0, declarations.into_values());
}
