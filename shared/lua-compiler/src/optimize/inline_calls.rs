//! Inlines every call of a `local function`. The body is hoisted ahead of the calling statement.
//! Whatever Lua would evaluate before the call is first stored in a temporary, so the order of
//! evaluation does not change.

use super::{
    function_body::{bind_parameters, is_loop_with_return, replace_returns},
    result_count::{Functions, count_results},
};
use crate::syntax::{
    Block, Expression, Kind, Op, Statement, VariableId, Variables, list_assigned_variables,
    list_statements,
};

type Result<T> = std::result::Result<T, String>;

/// How many values the surrounding code takes from a list of expressions.
#[derive(Clone, Copy)]
enum Demand {
    /// Lua drops further values, and fills missing ones with nil.
    Exactly(usize),
    /// A list constructor or a built-in function takes all that there are.
    All,
}

pub fn inline_calls(chunk: Block, variables: &mut Variables) -> Result<Block> {
    let (declarations, main): (Block, Block) =
        chunk.into_iter().partition(|statement| statement.kind == Kind::Function);
    let mut functions = Functions::new();
    for function in declarations {
        let Some(id) = function.list_declared_variables().next() else { continue };
        // A caller's variables are read after the hoisted body, which is exact only if it cannot
        // have changed them.
        let mut assigned = list_assigned_variables(&function.blocks[0]);
        for statement in list_statements(std::slice::from_ref(&function)) {
            statement.list_declared_variables().for_each(|id| _ = assigned.remove(&id));
        }
        if let Some(&outer) = assigned.first() {
            let [function, variable] = [id, outer].map(|id| variables.get_name(id));
            return Err(format!("`{function}` assigns `{variable}`, which is declared outside it"));
        }
        functions.insert(id, function);
    }
    Inliner { functions: &functions, variables }.inline_block(main)
}

/// Record constructors are hoisted too, since `replace_scalars` expects each in its own statement.
fn needs_hoisting(expression: &Expression) -> bool {
    matches!(expression.op, Op::LocalCall(_) | Op::Record(_))
        || expression.operands.iter().any(needs_hoisting)
}

struct Inliner<'a> {
    functions: &'a Functions,
    variables: &'a mut Variables,
}

impl Inliner<'_> {
    fn inline_block(&mut self, block: Block) -> Result<Block> {
        block.into_iter().try_fold(Block::new(), |mut output, statement| {
            self.inline_statement(statement, &mut output)?;
            Ok(output)
        })
    }

    fn inline_statement(&mut self, mut statement: Statement, output: &mut Block) -> Result<()> {
        let blocks = statement.blocks.into_iter().map(|inner| self.inline_block(inner));
        statement.blocks = blocks.collect::<Result<_>>()?;
        if !statement.targets.iter().chain(&statement.values).any(needs_hoisting) {
            output.push(statement);
            return Ok(());
        }

        let value_count = match statement.kind {
            Kind::While => {
                return Err("a `while` condition calls a local function or creates a record".into());
            }
            Kind::Local | Kind::Assign => statement.targets.len(),
            // The iterator function, its state and its initial value.
            Kind::GenericFor => 3,
            // That includes the script's own `return`, of which Redis reads only the first value.
            _ => statement.values.len(),
        };
        let mut hoisted = Block::new();
        // Lua evaluates a target's table and key before the values.
        for operand in statement.targets.iter_mut().flat_map(|target| &mut target.operands) {
            let value = self.inline_single(operand.clone(), &mut hoisted)?;
            *operand = self.store_temporary(value, &mut hoisted);
        }
        statement.values =
            self.inline_list(statement.values, Demand::Exactly(value_count), &mut hoisted)?;

        // The temporaries go out of scope with the statement, because Lua allows only 200 at once.
        if statement.kind == Kind::Local {
            output.push(Statement::new(Kind::Local, statement.targets.clone(), Vec::new()));
            statement.kind = Kind::Assign;
        }
        if statement.kind != Kind::Call || statement.values[0].is_call() {
            hoisted.push(statement);
        }
        output.push(Statement::with_block(Kind::Do, hoisted));
        Ok(())
    }

    /// Evaluates `value` now, and returns an expression for the result.
    fn store_temporary(&mut self, value: Expression, hoisted: &mut Block) -> Expression {
        // No hoisted code can change a variable of the caller or a built-in.
        if value.is_atom() || value.get_global_name().is_some() {
            return value;
        }
        let temporary = Expression::variable(self.variables.create("temp"));
        hoisted.push(Statement::new(Kind::Local, vec![temporary.clone()], vec![value]));
        temporary
    }

    /// As in Lua, only the last expression can give several values.
    fn inline_list(
        &mut self,
        expressions: Vec<Expression>,
        demand: Demand,
        hoisted: &mut Block,
    ) -> Result<Vec<Expression>> {
        let (last_hoisted, count) =
            (expressions.iter().rposition(needs_hoisting), expressions.len());
        let mut values = Vec::new();
        for (index, expression) in expressions.into_iter().enumerate() {
            if let Op::LocalCall(function) = expression.op
                && index + 1 == count
            {
                let result_count = match demand {
                    Demand::Exactly(total) => total.saturating_sub(index).max(1),
                    Demand::All => self.require_result_count(function)?,
                };
                values.extend(self.inline_call(
                    function,
                    expression.operands,
                    result_count,
                    hoisted,
                )?);
            } else {
                let value = self.inline_single(expression, hoisted)?;
                let precedes_hoisted_code = Some(index) < last_hoisted;
                values.push(match precedes_hoisted_code {
                    true => self.store_temporary(value, hoisted),
                    false => value,
                });
            }
        }
        Ok(values)
    }

    fn require_result_count(&self, function: VariableId) -> Result<usize> {
        count_results(function, self.functions).ok_or_else(|| {
            format!(
                "`{}` returns a varying number of values, and is called in the last position of a \
                 list or of a built-in's arguments; put the call in parentheses",
                self.variables.get_name(function)
            )
        })
    }

    /// Returns one expression. If it is a call of a built-in, it still gives all of its values.
    fn inline_single(&mut self, expression: Expression, hoisted: &mut Block) -> Result<Expression> {
        if !needs_hoisting(&expression) {
            return Ok(expression);
        }
        let is_short_circuit = expression.is_operator("and") || expression.is_operator("or");
        if is_short_circuit && needs_hoisting(&expression.operands[1]) {
            return self.inline_short_circuit(expression, hoisted);
        }
        let Expression { op, operands } = expression;
        let demand = match op {
            Op::LocalCall(function) => {
                return Ok(self.inline_call(function, operands, 1, hoisted)?.remove(0));
            }
            Op::Call | Op::MethodCall(_) | Op::List => Demand::All,
            _ => Demand::Exactly(operands.len()),
        };
        let expression = Expression::new(op, self.inline_list(operands, demand, hoisted)?);
        Ok(match expression.op {
            Op::Record(_) => self.store_temporary(expression, hoisted),
            _ => expression,
        })
    }

    /// Hoists the right operand of `and` or `or` into an `if` on the left operand.
    fn inline_short_circuit(
        &mut self,
        mut expression: Expression,
        hoisted: &mut Block,
    ) -> Result<Expression> {
        let (right, left) = (expression.operands.remove(1), expression.operands.remove(0));
        let left = self.inline_single(left, hoisted)?;
        let left = self.store_temporary(left, hoisted);
        let result = Expression::variable(self.variables.create("right"));
        let mut branch = Block::new();
        let right = self.inline_single(right, &mut branch)?;
        branch.push(Statement::new(Kind::Assign, vec![result.clone()], vec![right]));
        let condition =
            if expression.is_operator("and") { left.clone() } else { left.clone().negated() };
        hoisted.push(Statement::new(Kind::Local, vec![result.clone()], Vec::new()));
        hoisted.push(Statement::conditional(condition, branch));
        Ok(Expression::new(expression.op, vec![left, result]))
    }

    /// Returns the variables that hold the call's first `result_count` results.
    fn inline_call(
        &mut self,
        function: VariableId,
        arguments: Vec<Expression>,
        result_count: usize,
        hoisted: &mut Block,
    ) -> Result<Vec<Expression>> {
        let mut copy = [self.functions[&function].clone()];
        self.variables.refresh_declarations(&mut copy);
        let [Statement { targets: mut parameters, mut blocks, .. }] = copy;
        parameters.remove(0);
        let arguments = self.inline_list(arguments, Demand::Exactly(parameters.len()), hoisted)?;
        let body = bind_parameters(parameters, arguments, blocks.remove(0));

        let mut create_variable = |name| Expression::variable(self.variables.create(name));
        let results: Vec<_> = (0..result_count).map(|_| create_variable("result")).collect();
        let returns_from_loop = list_statements(&body).into_iter().any(is_loop_with_return);
        let has_returned = returns_from_loop.then(|| create_variable("has_returned"));
        let declared: Vec<_> = results.iter().chain(&has_returned).cloned().collect();
        if !declared.is_empty() {
            hoisted.push(Statement::new(Kind::Local, declared, Vec::new()));
        }
        let body = replace_returns(body, &results, has_returned.as_ref());
        hoisted.push(Statement::with_block(Kind::Breakable, self.inline_block(body)?));
        Ok(results)
    }
}
