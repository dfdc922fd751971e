//! The syntax tree. All expressions share one node type, and so do all statements, which lets a
//! pass traverse the tree without a case for each construct.

use std::collections::{BTreeMap, BTreeSet};

/// Identifies one declaration of a local variable or function, so scopes need no tracking.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct VariableId(pub(super) usize);

#[derive(Clone, PartialEq)]
pub enum Op {
    /// A number, a string, `nil`, `true` or `false`, as source text.
    Literal(String),
    /// Any name before resolution, and a global or generated name after it.
    Name(String),
    Variable(VariableId),
    Field(String),
    /// A field access that the optimizer has replaced with a variable. The operand is the indexed
    /// expression, which remains until its nil check has been generated.
    FieldVariable(VariableId),
    Index,
    /// A call of its first operand, which is a built-in or generated function.
    Call,
    MethodCall(String),
    /// A call of a `local function`.
    LocalCall(VariableId),
    Unary(String),
    Binary(String),
    Parentheses,
    List,
    /// A table constructor with these field names.
    Record(Vec<String>),
}

#[derive(Clone)]
pub struct Expression {
    pub op: Op,
    /// In evaluation order.
    pub operands: Vec<Expression>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The first target is the function's name, and the others are its parameters.
    Function,
    Local,
    Assign,
    Call,
    /// Has two blocks, of which the second may be empty.
    If,
    NumericFor,
    GenericFor,
    While,
    Do,
    /// `repeat ... until true`: a block that runs once, and that `break` exits.
    Breakable,
    Return,
    Break,
}

#[derive(Clone)]
pub struct Statement {
    pub kind: Kind,
    /// The names that it declares, or the left side of an assignment.
    pub targets: Vec<Expression>,
    pub values: Vec<Expression>,
    pub blocks: Vec<Block>,
    /// 0 for a statement that the optimizer created.
    pub line: usize,
}

pub type Block = Vec<Statement>;

pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

impl Expression {
    pub fn new(op: Op, operands: Vec<Self>) -> Self {
        Self { op, operands }
    }

    pub fn literal(text: &str) -> Self {
        Self::new(Op::Literal(text.into()), Vec::new())
    }

    pub fn variable(id: VariableId) -> Self {
        Self::new(Op::Variable(id), Vec::new())
    }

    pub fn binary(left: Self, operator: &str, right: Self) -> Self {
        Self::new(Op::Binary(operator.into()), vec![left, right])
    }

    pub fn negated(self) -> Self {
        Self::new(Op::Unary("not".into()), vec![self])
    }

    pub fn as_variable(&self) -> Option<VariableId> {
        match self.op {
            Op::Variable(id) | Op::FieldVariable(id) => Some(id),
            _ => None,
        }
    }

    /// Returns the name of a global such as `tonumber`, or of its field such as `redis.call`.
    pub fn get_global_name(&self) -> Option<String> {
        match (&self.op, &self.operands[..]) {
            (Op::Name(name), _) => Some(name.clone()),
            (Op::Field(field), [Self { op: Op::Name(name), .. }]) => {
                Some(format!("{name}.{field}"))
            }
            _ => None,
        }
    }

    pub fn is_operator(&self, operator: &str) -> bool {
        matches!(&self.op, Op::Unary(text) | Op::Binary(text) if text == operator)
    }

    pub fn is_literal(&self, literal: &str) -> bool {
        matches!(&self.op, Op::Literal(text) if text == literal)
    }

    /// Whether evaluating it has no effect and cannot fail.
    pub fn is_atom(&self) -> bool {
        matches!(self.op, Op::Literal(_) | Op::Variable(_))
    }

    /// Whether it may return any number of values.
    pub fn is_call(&self) -> bool {
        matches!(self.op, Op::Call | Op::MethodCall(_) | Op::LocalCall(_))
    }

    /// Visits the operands, and then the expression itself.
    pub fn visit(&self, visitor: &mut impl FnMut(&Self)) {
        for operand in &self.operands {
            operand.visit(visitor);
        }
        visitor(self);
    }

    fn rewrite(&mut self, rewriter: &mut impl FnMut(&mut Self)) {
        for operand in &mut self.operands {
            operand.rewrite(rewriter);
        }
        rewriter(self);
    }
}

impl Kind {
    pub fn is_loop(self) -> bool {
        matches!(self, Self::NumericFor | Self::GenericFor | Self::While)
    }
}

impl Statement {
    pub fn new(kind: Kind, targets: Vec<Expression>, values: Vec<Expression>) -> Self {
        Self { kind, targets, values, blocks: Vec::new(), line: 0 }
    }

    pub fn with_block(kind: Kind, block: Block) -> Self {
        Self { blocks: vec![block], ..Self::new(kind, Vec::new(), Vec::new()) }
    }

    /// `if condition then block end`.
    pub fn conditional(condition: Expression, block: Block) -> Self {
        let statement = Self::new(Kind::If, Vec::new(), vec![condition]);
        Self { blocks: vec![block, Block::new()], ..statement }
    }

    /// Yields the variables that this statement itself declares.
    pub fn list_declared_variables(&self) -> impl Iterator<Item = VariableId> {
        let declared = if self.kind == Kind::Assign { &[] } else { &self.targets[..] };
        declared.iter().filter_map(Expression::as_variable)
    }
}

/// Returns every statement in source order, including the nested ones.
pub fn list_statements(block: &[Statement]) -> Vec<&Statement> {
    fn collect<'a>(block: &'a [Statement], output: &mut Vec<&'a Statement>) {
        for statement in block {
            output.push(statement);
            for inner in &statement.blocks {
                collect(inner, output);
            }
        }
    }
    let mut statements = Vec::new();
    collect(block, &mut statements);
    statements
}

/// Returns the variables that `block` assigns after their declaration.
pub fn list_assigned_variables(block: &[Statement]) -> BTreeSet<VariableId> {
    let statements = list_statements(block).into_iter();
    let assignments = statements.filter(|statement| statement.kind == Kind::Assign);
    assignments
        .flat_map(|statement| &statement.targets)
        .filter_map(Expression::as_variable)
        .collect()
}

pub fn visit_expressions(block: &[Statement], visitor: &mut impl FnMut(&Expression)) {
    for statement in list_statements(block) {
        for expression in statement.targets.iter().chain(&statement.values) {
            expression.visit(visitor);
        }
    }
}

/// Calls `rewriter` on every expression in `block`, operands first.
pub fn rewrite_expressions(block: &mut [Statement], rewriter: &mut impl FnMut(&mut Expression)) {
    for Statement { targets, values, blocks, .. } in block {
        for expression in targets.iter_mut().chain(values) {
            expression.rewrite(rewriter);
        }
        for inner in blocks {
            rewrite_expressions(inner, rewriter);
        }
    }
}

pub fn substitute_variables(
    block: &mut [Statement],
    replacements: &BTreeMap<VariableId, VariableId>,
) {
    rewrite_expressions(block, &mut |expression| {
        if let Op::Variable(id) = &mut expression.op {
            *id = *replacements.get(id).unwrap_or(id);
        }
    });
}

/// Allocates variable ids, and holds each variable's name in the source.
#[derive(Default)]
pub struct Variables(Vec<String>);

impl Variables {
    pub fn create(&mut self, name: &str) -> VariableId {
        self.0.push(name.into());
        VariableId(self.0.len() - 1)
    }

    pub fn get_name(&self, id: VariableId) -> &str {
        &self.0[id.0]
    }

    /// Gives new ids to the variables that `block` declares. Call this on a copy of a block.
    pub fn refresh_declarations(&mut self, block: &mut [Statement]) {
        let mut replacements = BTreeMap::new();
        for id in list_statements(block).into_iter().flat_map(Statement::list_declared_variables) {
            replacements.insert(id, self.create(&self.0[id.0].clone()));
        }
        substitute_variables(block, &replacements);
    }
}
