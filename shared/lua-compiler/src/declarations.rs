//! The Rust declarations that scripts are compiled against.

use std::collections::BTreeMap;

use chat_rounds_schema::{
    constants,
    layout::LayoutDescriptor,
    list_layouts, members,
    script::{ReplyDescriptor, ReplyType, ScriptDescriptor},
    scripts::list_scripts,
};

pub struct Declarations {
    pub(crate) scripts: Vec<&'static ScriptDescriptor>,
    /// By their names in Lua.
    pub(crate) layouts: BTreeMap<&'static str, &'static LayoutDescriptor>,
    /// By their names in Lua.
    pub(crate) replies: BTreeMap<&'static str, &'static ReplyDescriptor>,
    /// The constants and member builders, as a library that every file includes.
    pub(crate) prelude: String,
}

impl Declarations {
    /// Collects the `schema` crate's declarations. Fails if two of them share a name in Lua.
    pub fn from_schema() -> Result<Self, String> {
        let constants = constants::list_lua_constants().into_iter();
        let constants = constants.map(|(name, value)| format!("local {name} = {value}\n"));
        let prelude = constants.chain([members::generate_lua()]).collect();
        Self::new(list_scripts().collect(), list_layouts(), prelude)
    }

    pub(crate) fn new(
        scripts: Vec<&'static ScriptDescriptor>,
        layouts: Vec<&'static LayoutDescriptor>,
        prelude: String,
    ) -> Result<Self, String> {
        layouts.iter().copied().try_for_each(check_defaults)?;
        let reply_types = scripts.iter().flat_map(|script| script.reply.flatten());
        let replies = reply_types.filter_map(|reply_type| match reply_type {
            ReplyType::Struct(reply) => Some(reply),
            _ => None,
        });
        Ok(Self {
            layouts: index_by_name(layouts, |layout| (layout.name, layout.rust_name))?,
            replies: index_by_name(replies, |reply| (reply.name, reply.rust_name))?,
            scripts,
            prelude,
        })
    }
}

/// Lua completes a short record by appending the packed defaults. After a field of variable size,
/// it cannot tell at which offset to start, so all offsets must give the same bytes.
fn check_defaults(layout: &LayoutDescriptor) -> Result<(), String> {
    let has_variable_size = layout.fields.iter().any(|(_, field)| field.size().is_none());
    if has_variable_size && (layout.pack_defaults)().iter().any(|&byte| byte != 0) {
        let name = layout.rust_name;
        return Err(format!("`{name}` has a text or blob field, so every default must be zero"));
    }
    Ok(())
}

/// `get_names` returns a descriptor's names in Lua and in Rust.
fn index_by_name<T>(
    descriptors: impl IntoIterator<Item = &'static T>,
    get_names: impl Fn(&T) -> (&'static str, &'static str),
) -> Result<BTreeMap<&'static str, &'static T>, String> {
    let mut index = BTreeMap::new();
    for descriptor in descriptors {
        let (lua_name, rust_name) = get_names(descriptor);
        if let Some((_, other)) = index.insert(lua_name, descriptor).map(&get_names)
            && other != rust_name
        {
            return Err(format!("`{other}` and `{rust_name}` are both `{lua_name}` in Lua"));
        }
    }
    Ok(index)
}
