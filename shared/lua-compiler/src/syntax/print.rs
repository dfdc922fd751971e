//! Prints a resolved syntax tree as Lua. The tree keeps its parentheses, so none are added.

use super::ast::{Expression, Kind, Op, Statement, VariableId, Variables};

pub fn print_block(block: &[Statement], variables: &Variables) -> String {
    let mut printer = Printer { variables, output: String::new() };
    printer.print_block(block);
    printer.output
}

struct Printer<'a> {
    variables: &'a Variables,
    output: String,
}

impl Printer<'_> {
    /// There is no indentation: Redis must receive, hash and scan every byte on a first call.
    fn print_block(&mut self, block: &[Statement]) {
        for statement in block {
            self.output += &self.format_first_line(statement);
            self.output.push('\n');
            let Some((body, else_block)) = statement.blocks.split_first() else { continue };
            self.print_block(body);
            if let Some(else_block) = else_block.first().filter(|block| !block.is_empty()) {
                self.output += "else\n";
                self.print_block(else_block);
            }
            self.output += if statement.kind == Kind::Breakable { "until true\n" } else { "end\n" };
        }
    }

    fn format_first_line(&self, statement: &Statement) -> String {
        let targets = self.format_list(&statement.targets);
        let values = self.format_list(&statement.values);
        match statement.kind {
            Kind::Function => {
                let (name, parameters) = targets.split_once(", ").unwrap_or((&targets, ""));
                format!("local function {name}({parameters})")
            }
            Kind::Local if values.is_empty() => format!("local {targets}"),
            Kind::Local => format!("local {targets} = {values}"),
            Kind::Assign => format!("{targets} = {values}"),
            Kind::Call => values,
            Kind::If => format!("if {values} then"),
            Kind::NumericFor => format!("for {targets} = {values} do"),
            Kind::GenericFor => format!("for {targets} in {values} do"),
            Kind::While => format!("while {values} do"),
            Kind::Do => "do".into(),
            Kind::Breakable => "repeat".into(),
            Kind::Return => format!("return {values}"),
            Kind::Break => "break".into(),
        }
    }

    fn format_list(&self, expressions: &[Expression]) -> String {
        let items = expressions.iter().map(|expression| self.format_expression(expression));
        items.collect::<Vec<_>>().join(", ")
    }

    fn format_expression(&self, Expression { op, operands }: &Expression) -> String {
        let operand = |index: usize| self.format_expression(&operands[index]);
        let operands_from = |index: usize| self.format_list(&operands[index..]);
        match op {
            Op::Literal(text) | Op::Name(text) => text.clone(),
            Op::Variable(id) | Op::FieldVariable(id) => self.format_variable(*id),
            Op::Field(name) => format!("{}.{name}", operand(0)),
            Op::Index => format!("{}[{}]", operand(0), operand(1)),
            Op::Call => format!("{}({})", operand(0), operands_from(1)),
            Op::MethodCall(name) => format!("{}:{name}({})", operand(0), operands_from(1)),
            Op::LocalCall(id) => format!("{}({})", self.format_variable(*id), operands_from(0)),
            Op::Unary(operator) => format!("{operator} {}", operand(0)),
            Op::Binary(operator) => format!("{} {operator} {}", operand(0), operand(1)),
            Op::Parentheses => format!("({})", operand(0)),
            Op::List => format!("{{ {} }}", operands_from(0)),
            Op::Record(names) => {
                let format_field = |(index, name)| format!("{name} = {}", operand(index));
                let fields: Vec<_> = names.iter().enumerate().map(format_field).collect();
                format!("{{ {} }}", fields.join(", "))
            }
        }
    }

    /// The id makes the name unique, so no variable shadows another. Whole names would double the
    /// script's size, so only the initial remains.
    fn format_variable(&self, id: VariableId) -> String {
        format!("{}_{:x}", &self.variables.get_name(id)[..1], id.0)
    }
}
