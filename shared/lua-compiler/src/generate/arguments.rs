//! Generates `args`. The schema's `script/arguments.rs` describes the wire format.

use chat_rounds_schema::{
    layout::FieldType,
    script::{ArgumentType, ScriptDescriptor},
};

use super::text::{format_function, format_record, format_struct_codes};

pub fn generate_arguments(script: &ScriptDescriptor) -> String {
    if script.arguments.is_empty() {
        return String::new();
    }
    let position = script.leading_records.len() + 1;
    let mut decoder = Decoder {
        variables: Vec::new(),
        statements: Vec::new(),
        list_offset: position.to_string(),
    };
    let fields = script.arguments.iter();
    let args =
        format_record(fields.map(|&(name, argument)| (name, decoder.decode(name, argument))));

    let packed_fields =
        script.arguments.iter().flat_map(|(_, argument)| argument.list_packed_fields());
    let (variables, codes) = (decoder.variables.join(", "), format_struct_codes(packed_fields));
    let mut body = vec![format!("local {variables} = struct.unpack({codes}, ARGV[{position}])")];
    body.extend(decoder.statements);
    body.push(format!("return {args}"));
    format_function("decode_arguments()", &body) + "local args = decode_arguments()\n"
}

struct Decoder {
    /// The variables that receive the packed fields, in order.
    variables: Vec<String>,
    /// The statements that run after the packed fields are read.
    statements: Vec<String>,
    /// An expression for the position in `ARGV` that the next list's first item follows.
    list_offset: String,
}

impl Decoder {
    /// Returns an expression for the value of the argument `name`.
    fn decode(&mut self, name: &str, argument: ArgumentType) -> String {
        match argument {
            ArgumentType::Optional(inner) => {
                let is_present = self.add_variable(format!("has_{name}"));
                let value = self.decode(name, *inner);
                self.statements.extend([
                    format!("local optional_{name}"),
                    format!("if {is_present} == 1 then optional_{name} = {value} end"),
                ]);
                format!("optional_{name}")
            }
            ArgumentType::List(item) => {
                let length = self.add_variable(format!("length_of_{name}"));
                let value =
                    format_conversion(*item, &format!("ARGV[{} + index]", self.list_offset));
                self.list_offset += &format!(" + {length}");
                self.statements.extend([
                    format!("local list_{name} = {{}}"),
                    format!("for index = 1, {length} do list_{name}[index] = {value} end"),
                ]);
                format!("list_{name}")
            }
            _ => format_conversion(argument, &self.add_variable(format!("v_{name}"))),
        }
    }

    fn add_variable(&mut self, name: String) -> String {
        self.variables.push(name.clone());
        name
    }
}

/// Returns an expression that converts the number or string `raw_value` to the argument's type.
fn format_conversion(argument: ArgumentType, raw_value: &str) -> String {
    match argument {
        ArgumentType::Scalar(FieldType::Flag) => format!("{raw_value} == 1"),
        ArgumentType::Record(layout) => format!("unpack_{}({raw_value})", layout.name),
        _ => raw_value.into(),
    }
}
