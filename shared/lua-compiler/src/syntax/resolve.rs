//! Name resolution: binds each name to its declaration by Lua's scoping rules.

use super::ast::{Expression, Kind, Op, Statement, SyntaxError, VariableId, Variables};

struct Binding {
    id: VariableId,
    /// `Some` for a function.
    parameter_count: Option<usize>,
}

/// Resolves a chunk's top-level statements, one at a time and in order.
#[derive(Default)]
pub struct Resolver {
    pub variables: Variables,
    /// The innermost binding is last.
    scope: Vec<Binding>,
    /// The function whose body is being resolved.
    current_function: Option<VariableId>,
    line: usize,
}

impl Resolver {
    pub fn resolve_top_level(&mut self, statement: &mut Statement) -> Result<(), SyntaxError> {
        let result = match statement.kind {
            Kind::Function => self.resolve_function(statement),
            _ => self.resolve_statement(statement),
        };
        result.map_err(|message| SyntaxError { line: self.line, message })
    }

    fn resolve_function(&mut self, function: &mut Statement) -> Result<(), String> {
        let (name, parameters) = function.targets.split_at_mut(1);
        self.declare(&mut name[0], Some(parameters.len()));
        self.current_function = name[0].as_variable();
        self.resolve_block(parameters, &mut function.blocks[0])?;
        self.current_function = None;
        Ok(())
    }

    /// `parameters` are in scope in `block` only.
    fn resolve_block(
        &mut self,
        parameters: &mut [Expression],
        block: &mut [Statement],
    ) -> Result<(), String> {
        let outer_length = self.scope.len();
        parameters.iter_mut().for_each(|parameter| self.declare(parameter, None));
        block.iter_mut().try_for_each(|statement| self.resolve_statement(statement))?;
        self.scope.truncate(outer_length);
        Ok(())
    }

    fn resolve_statement(&mut self, statement: &mut Statement) -> Result<(), String> {
        let Statement { kind, targets, values, blocks, line } = statement;
        self.line = *line;
        values.iter_mut().try_for_each(|value| self.resolve_expression(value))?;
        match kind {
            Kind::Function => return Err("a function must be declared at the top level".into()),
            Kind::Local => targets.iter_mut().for_each(|target| self.declare(target, None)),
            Kind::Assign => {
                for target in targets {
                    self.resolve_expression(target)?;
                    if let Op::Name(name) = &target.op {
                        return Err(format!(
                            "cannot assign `{name}`, which is not a local variable"
                        ));
                    }
                }
            }
            _ => blocks.iter_mut().try_for_each(|block| self.resolve_block(targets, block))?,
        }
        Ok(())
    }

    fn resolve_expression(&mut self, expression: &mut Expression) -> Result<(), String> {
        if expression.op == Op::Call
            && let Some((name, binding)) = self.find_binding(&expression.operands[0])
            && let Some(parameter_count) = binding.parameter_count
        {
            if self.current_function == Some(binding.id) {
                return Err(format!("`{name}` is recursive, which is not supported"));
            }
            let argument_count = expression.operands.len() - 1;
            if argument_count > parameter_count {
                return Err(format!(
                    "`{name}` takes {parameter_count} arguments, but {argument_count} were given"
                ));
            }
            expression.op = Op::LocalCall(binding.id);
            expression.operands.remove(0);
        } else if let Some((name, binding)) = self.find_binding(expression) {
            if binding.parameter_count.is_some() {
                return Err(format!("function `{name}` may only be called, not used as a value"));
            }
            expression.op = Op::Variable(binding.id);
        }
        expression.operands.iter_mut().try_for_each(|operand| self.resolve_expression(operand))
    }

    /// Returns `None` unless `expression` is the name of a local variable or function.
    fn find_binding(&self, expression: &Expression) -> Option<(&str, &Binding)> {
        let Op::Name(name) = &expression.op else { return None };
        let binding =
            self.scope.iter().rfind(|binding| self.variables.get_name(binding.id) == name)?;
        Some((self.variables.get_name(binding.id), binding))
    }

    fn declare(&mut self, target: &mut Expression, parameter_count: Option<usize>) {
        if let Op::Name(name) = &target.op {
            let id = self.variables.create(name);
            self.scope.push(Binding { id, parameter_count });
            target.op = Op::Variable(id);
        }
    }
}
