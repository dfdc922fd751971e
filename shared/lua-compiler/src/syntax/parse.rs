//! Parses Lua with `full_moon`, and converts its concrete syntax tree to this crate's tree.

use full_moon::{ast, node::Node, tokenizer::TokenReference};

use super::ast::{Block, Expression, Kind, Op, Statement, SyntaxError};

type Result<T> = std::result::Result<T, SyntaxError>;

/// Returns each top-level statement with its source text. Names are not resolved.
pub fn parse_chunk(code: &str) -> Result<Vec<(Statement, &str)>> {
    let chunk = full_moon::parse(code).map_err(|errors| SyntaxError {
        line: errors[0].range().0.line(),
        message: errors[0].error_message().into(),
    })?;
    let block = chunk.nodes();
    let starts = block.stmts().map(Node::start_position);
    let starts = starts.chain(block.last_stmt().map(Node::start_position));
    let offsets: Vec<_> = starts.flatten().map(|start| start.bytes()).chain([code.len()]).collect();
    let texts =
        offsets.array_windows().map(|&[start, end]| trim_trailing_comments(&code[start..end]));
    Ok(convert_block(block)?.into_iter().zip(texts).collect())
}

/// Removes the comment lines at the end of `text`, which belong to the next statement.
fn trim_trailing_comments(text: &str) -> &str {
    let mut text = text.trim_end();
    while let Some((earlier_lines, last_line)) = text.rsplit_once('\n')
        && last_line.trim_start().starts_with("--")
    {
        text = earlier_lines.trim_end();
    }
    text
}

fn get_line(node: &impl Node) -> usize {
    node.start_position().map_or(0, |position| position.line())
}

fn reject<T>(node: &impl Node, construct: &str) -> Result<T> {
    Err(SyntaxError { line: get_line(node), message: format!("{construct} is not supported") })
}

fn get_text(token: &TokenReference) -> String {
    token.token().to_string()
}

fn convert_name(token: &TokenReference) -> Expression {
    Expression::new(Op::Name(get_text(token)), Vec::new())
}

fn convert_block(block: &ast::Block) -> Result<Block> {
    let statements = block.stmts().map(convert_statement);
    statements.chain(block.last_stmt().map(convert_last_statement)).collect()
}

fn convert_last_statement(statement: &ast::LastStmt) -> Result<Statement> {
    let (kind, values) = match statement {
        ast::LastStmt::Return(node) => (Kind::Return, convert_expressions(node.returns())?),
        ast::LastStmt::Break(_) => (Kind::Break, Vec::new()),
        _ => return reject(statement, "this statement"),
    };
    Ok(Statement { line: get_line(statement), ..Statement::new(kind, Vec::new(), values) })
}

fn convert_statement(statement: &ast::Stmt) -> Result<Statement> {
    let (kind, targets, values, body) = match statement {
        ast::Stmt::If(node) => return convert_if(node),
        ast::Stmt::LocalFunction(node) => {
            let parameters = node.body().parameters().iter().map(|parameter| match parameter {
                ast::Parameter::Name(name) => Ok(convert_name(name)),
                _ => reject(parameter, "`...`"),
            });
            let names = [Ok(convert_name(node.name()))].into_iter().chain(parameters);
            (Kind::Function, names.collect::<Result<_>>()?, Vec::new(), Some(node.body().block()))
        }
        ast::Stmt::LocalAssignment(node) => {
            let names = node.names().iter().map(convert_name).collect();
            (Kind::Local, names, convert_expressions(node.expressions())?, None)
        }
        ast::Stmt::Assignment(node) => {
            let targets = node.variables().iter().map(convert_variable).collect::<Result<_>>()?;
            (Kind::Assign, targets, convert_expressions(node.expressions())?, None)
        }
        ast::Stmt::FunctionCall(node) => {
            (Kind::Call, Vec::new(), vec![convert_suffixed(node.prefix(), node.suffixes())?], None)
        }
        ast::Stmt::NumericFor(node) => {
            let range =
                convert_expressions([node.start(), node.end()].into_iter().chain(node.step()))?;
            (Kind::NumericFor, vec![convert_name(node.index_variable())], range, Some(node.block()))
        }
        ast::Stmt::GenericFor(node) => {
            let names = node.names().iter().map(convert_name).collect();
            (Kind::GenericFor, names, convert_expressions(node.expressions())?, Some(node.block()))
        }
        ast::Stmt::While(node) => {
            (Kind::While, Vec::new(), convert_expressions([node.condition()])?, Some(node.block()))
        }
        ast::Stmt::Do(node) => (Kind::Do, Vec::new(), Vec::new(), Some(node.block())),
        ast::Stmt::Repeat(_) => return reject(statement, "`repeat`"),
        ast::Stmt::FunctionDeclaration(_) => return reject(statement, "a global function"),
        _ => return reject(statement, "this statement"),
    };
    let blocks = body.into_iter().map(convert_block).collect::<Result<_>>()?;
    Ok(Statement { kind, targets, values, blocks, line: get_line(statement) })
}

/// Each `elseif` becomes an `if` in the preceding branch's `else` block.
fn convert_if(node: &ast::If) -> Result<Statement> {
    let convert_branch = |condition, block, else_block| {
        Ok(Statement {
            blocks: vec![convert_block(block)?, else_block],
            line: get_line(condition),
            ..Statement::new(Kind::If, Vec::new(), vec![convert_expression(condition)?])
        })
    };
    let mut else_block = node.else_block().map(convert_block).transpose()?.unwrap_or_default();
    for branch in node.else_if().into_iter().flatten().rev() {
        else_block = vec![convert_branch(branch.condition(), branch.block(), else_block)?];
    }
    convert_branch(node.condition(), node.block(), else_block)
}

fn convert_expressions<'a>(
    expressions: impl IntoIterator<Item = &'a ast::Expression>,
) -> Result<Vec<Expression>> {
    expressions.into_iter().map(convert_expression).collect()
}

fn convert_expression(expression: &ast::Expression) -> Result<Expression> {
    let (op, operands): (_, &[&ast::Expression]) = match expression {
        ast::Expression::BinaryOperator { lhs, binop, rhs } => {
            (Op::Binary(get_text(binop.token())), &[lhs, rhs])
        }
        ast::Expression::UnaryOperator { unop, expression } => {
            (Op::Unary(get_text(unop.token())), &[expression])
        }
        ast::Expression::Parentheses { expression, .. } => (Op::Parentheses, &[expression]),
        ast::Expression::Symbol(token) if get_text(token) == "..." => {
            return reject(token, "`...`");
        }
        ast::Expression::Number(token)
        | ast::Expression::String(token)
        | ast::Expression::Symbol(token) => (Op::Literal(get_text(token)), &[]),
        ast::Expression::FunctionCall(call) => {
            return convert_suffixed(call.prefix(), call.suffixes());
        }
        ast::Expression::TableConstructor(table) => return convert_table(table),
        ast::Expression::Var(variable) => return convert_variable(variable),
        ast::Expression::Function(_) => return reject(expression, "an anonymous function"),
        _ => return reject(expression, "this expression"),
    };
    Ok(Expression::new(op, convert_expressions(operands.iter().copied())?))
}

fn convert_variable(variable: &ast::Var) -> Result<Expression> {
    match variable {
        ast::Var::Name(name) => Ok(convert_name(name)),
        ast::Var::Expression(node) => convert_suffixed(node.prefix(), node.suffixes()),
        _ => reject(variable, "this expression"),
    }
}

/// Converts a chain of indexing and calls, such as `a.b[c]:d()`.
fn convert_suffixed<'a>(
    prefix: &ast::Prefix,
    suffixes: impl Iterator<Item = &'a ast::Suffix>,
) -> Result<Expression> {
    let mut expression = match prefix {
        ast::Prefix::Name(name) => convert_name(name),
        ast::Prefix::Expression(inner) => convert_expression(inner)?,
        _ => return reject(prefix, "this expression"),
    };
    for suffix in suffixes {
        let (op, mut operands) = match suffix {
            ast::Suffix::Index(ast::Index::Dot { name, .. }) => {
                (Op::Field(get_text(name)), Vec::new())
            }
            ast::Suffix::Index(ast::Index::Brackets { expression: key, .. }) => {
                (Op::Index, vec![convert_expression(key)?])
            }
            ast::Suffix::Call(ast::Call::AnonymousCall(arguments)) => {
                (Op::Call, convert_arguments(arguments)?)
            }
            ast::Suffix::Call(ast::Call::MethodCall(call)) => {
                (Op::MethodCall(get_text(call.name())), convert_arguments(call.args())?)
            }
            _ => return reject(suffix, "this expression"),
        };
        operands.insert(0, expression);
        expression = Expression::new(op, operands);
    }
    Ok(expression)
}

fn convert_arguments(arguments: &ast::FunctionArgs) -> Result<Vec<Expression>> {
    match arguments {
        ast::FunctionArgs::Parentheses { arguments, .. } => convert_expressions(arguments),
        ast::FunctionArgs::String(token) => Ok(vec![Expression::literal(&get_text(token))]),
        ast::FunctionArgs::TableConstructor(table) => Ok(vec![convert_table(table)?]),
        _ => reject(arguments, "this form of call"),
    }
}

fn convert_table(table: &ast::TableConstructor) -> Result<Expression> {
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for field in table.fields() {
        values.push(match field {
            ast::Field::NoKey(value) => convert_expression(value)?,
            ast::Field::NameKey { key, value, .. } => {
                names.push(get_text(key));
                convert_expression(value)?
            }
            _ => return reject(field, "a computed key in a table constructor"),
        });
    }
    match names.len() {
        0 => Ok(Expression::new(Op::List, values)),
        count if count == values.len() => Ok(Expression::new(Op::Record(names), values)),
        _ => reject(table, "a table with both named fields and list items"),
    }
}
