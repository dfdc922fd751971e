//! Everything that Rust and Lua must agree on. Each item is declared once, here: Rust uses the
//! declaration directly, and the Lua compiler generates the matching Lua from it at build time.
//!
//! Declarations:
//! - [`keys`]: the name of every Redis key.
//! - [`members`]: the formats of set and sorted set members.
//! - [`records`]: the packed records.
//! - [`constants`]: shared numbers.
//! - [`scripts`](mod@scripts): each script's path, arguments and reply.
//! - [`ScriptError`]: the errors that scripts return.
//!
//! The macros and traits behind them are in [`layout`](mod@layout) and [`script`]. The `redis`
//! feature adds the conversions to and from the Redis client's types.

pub mod constants;
pub mod keys;
pub mod layout;
pub mod members;
pub mod records;
pub mod script;
mod script_error;
pub mod scripts;

pub use self::script_error::ScriptError;
use self::{
    layout::{Layout, LayoutDescriptor, ListItem, declare_layout as layout},
    script::{ReplyType, declare_reply as reply, declare_scripts as scripts},
};

/// Returns each layout that Lua may use, once: [`records::LAYOUTS`], and those in any script's
/// arguments or reply.
pub fn list_layouts() -> Vec<&'static LayoutDescriptor> {
    let mut layouts = [records::LAYOUTS, &[ListItem::DESCRIPTOR]].concat();
    for script in scripts::list_scripts() {
        layouts.extend(script.arguments.iter().filter_map(|(_, argument)| argument.find_layout()));
        for reply_type in script.reply.flatten() {
            if let ReplyType::Layout(layout) = reply_type {
                layouts.push(layout);
            }
        }
    }
    layouts.sort_by_key(|layout| (layout.name, layout.rust_name));
    layouts.dedup_by_key(|layout| (layout.name, layout.rust_name));
    layouts
}
