//! Typed script signatures. `scripts!` declares each script's path, its argument struct and its
//! reply type, and `reply!` declares a reply that has several fields.

mod arguments;
mod reply;
#[cfg(feature = "redis")]
mod reply_decoding;

pub(crate) use self::reply::declare_reply;
#[cfg(feature = "redis")]
pub use self::reply_decoding::ReadFields;
pub use self::{
    arguments::{Argument, ArgumentType, EncodedArguments, Packed, StringArgument},
    reply::{FlatList, Reply, ReplyDescriptor, ReplyReader, ReplyType},
};
use crate::{
    layout::{Layout, LayoutDescriptor},
    records::{CallContext, WriteTarget},
};

/// The first element of a reply `{ 'ok', result }`.
pub const SUCCESS_TAG: &str = "ok";
/// The first element of a reply `{ 'push', result, ... }`, in which a push payload follows.
pub const PUSH_TAG: &str = "push";

/// A script's signature as data, from which the Lua compiler generates code.
pub struct ScriptDescriptor {
    /// The file's path under `lua/`, without the extension.
    pub path: &'static str,
    /// The name of the argument struct.
    pub rust_name: &'static str,
    /// The records that precede the script's own arguments, one in each element of `ARGV`. Lua
    /// gets each as a variable with its layout's name.
    pub leading_records: &'static [&'static LayoutDescriptor],
    pub arguments: &'static [(&'static str, ArgumentType)],
    pub reply: ReplyType,
}

/// The argument struct of a script declared with `scripts!`.
pub trait Script {
    type Reply: Reply;

    const DESCRIPTOR: &'static ScriptDescriptor;

    fn encode_arguments(&self) -> EncodedArguments;
}

/// A script that belongs to no tenant.
pub trait GlobalScript: Script {
    const LEADING_RECORDS: &'static [&'static LayoutDescriptor] = &[];
}

/// A script that runs on one tenant's keys.
pub trait TenantScript: Script {
    const LEADING_RECORDS: &'static [&'static LayoutDescriptor] = &[CallContext::DESCRIPTOR];
}

/// A script that runs a transaction on one conversation and its participants' keys.
pub trait TransactionScript: Script {
    const LEADING_RECORDS: &'static [&'static LayoutDescriptor] =
        &[CallContext::DESCRIPTOR, WriteTarget::DESCRIPTOR];
}

/// Declares a module's scripts, and lists them in its `SCRIPTS` constant. Each has a kind
/// (`global`, `tenant` or `transaction`), a path, an argument struct and a reply type.
macro_rules! declare_scripts {
    (@kind global $name:ident) => { $crate::scripts!(@impl GlobalScript $name); };
    (@kind tenant $name:ident) => { $crate::scripts!(@impl TenantScript $name); };
    (@kind transaction $name:ident) => { $crate::scripts!(@impl TransactionScript $name); };
    (@impl $kind_trait:ident $name:ident) => {
        use $crate::script::$kind_trait as Kind;
        impl Kind for $name {}
    };
    ($(
        $(#[$meta:meta])*
        $kind:ident $path:literal: $visibility:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty,)*
        } -> $reply:ty;
    )*) => {
        $(
            $(#[$meta])*
            $visibility struct $name {
                $($(#[$field_meta])* $field_visibility $field: $type,)*
            }

            const _: () = {
                use $crate::script;

                $crate::scripts!(@kind $kind $name);

                impl script::Script for $name {
                    type Reply = $reply;

                    const DESCRIPTOR: &'static script::ScriptDescriptor = &script::ScriptDescriptor {
                        path: $path,
                        rust_name: stringify!($name),
                        leading_records: <Self as Kind>::LEADING_RECORDS,
                        arguments: &[$((stringify!($field), <$type as script::Argument>::TYPE)),*],
                        reply: <$reply as script::Reply>::TYPE,
                    };

                    fn encode_arguments(&self) -> script::EncodedArguments {
                        script::EncodedArguments::default()$(.with(&self.$field))*
                    }
                }
            };
        )*

        pub(crate) const SCRIPTS: &[&$crate::script::ScriptDescriptor] =
            &[$(<$name as $crate::script::Script>::DESCRIPTOR),*];
    };
}
pub(crate) use declare_scripts;
