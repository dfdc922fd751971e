//! Builds the graph of which source file uses items of which other file, within one crate.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{Item, ItemMod, ItemUse, UseTree, Visibility, visit::Visit};

/// Maps each module, such as `service::push::resync`, to the modules that define what it uses. The
/// crate root is the empty string.
pub type ImportGraph = BTreeMap<String, BTreeSet<String>>;

type ItemPath = Vec<String>;

/// One source file, without its inline test module.
#[derive(Default)]
struct Module {
    /// The path of each name that a `use` brings into scope.
    imports: BTreeMap<String, ItemPath>,
    /// Each path in the code and in a private `use`. A re-export is not a use.
    used_paths: Vec<ItemPath>,
}

/// `source_directory` contains the crate's `lib.rs`.
pub fn build_import_graph(source_directory: &Path) -> ImportGraph {
    let mut modules = BTreeMap::new();
    load_module(&source_directory.join("lib.rs"), Vec::new(), &mut modules);
    let list_dependencies = |(name, module): (&ItemPath, &Module)| {
        let targets = module.used_paths.iter().map(|path| resolve_path(&modules, name, path));
        let targets = targets.filter(|(target, is_module)| target != name && !is_module);
        (name.join("::"), targets.map(|(target, _)| target.join("::")).collect())
    };
    modules.iter().map(list_dependencies).collect()
}

fn load_module(file_path: &Path, name: ItemPath, modules: &mut BTreeMap<ItemPath, Module>) {
    let file = syn::parse_file(&fs::read_to_string(file_path).unwrap()).unwrap();
    let directory = match file_path.ends_with("mod.rs") || name.is_empty() {
        true => file_path.parent().unwrap().into(),
        false => file_path.with_extension(""),
    };
    for item in &file.items {
        if let Item::Mod(child @ ItemMod { content: None, .. }) = item
            && child.ident != "tests"
        {
            let child_name = child.ident.to_string();
            let paths = [format!("{child_name}.rs"), format!("{child_name}/mod.rs")];
            let path =
                paths.map(|path| directory.join(path)).into_iter().find(|path| path.exists());
            load_module(&path.unwrap(), [&name[..], &[child_name]].concat(), modules);
        }
    }
    let mut module = Module::default();
    module.visit_file(&file);
    modules.insert(name, module);
}

/// Returns the module that defines the item at `path`, following re-exports, and whether that item
/// is the module itself. A path into another crate resolves to `origin`.
fn resolve_path(
    modules: &BTreeMap<ItemPath, Module>,
    origin: &ItemPath,
    path: &[String],
) -> (ItemPath, bool) {
    let mut current = origin.clone();
    for (index, segment) in path.iter().enumerate() {
        let child = [&current[..], std::slice::from_ref(segment)].concat();
        let import = modules[&current].imports.get(segment).filter(|path| path[0] != *segment);
        // A function often has the name of its file, and only a module can have segments after it.
        let is_last = index + 1 == path.len();
        let is_child = modules.contains_key(&child) && !(is_last && import.is_some());
        match (segment.as_str(), import) {
            ("crate", _) => current.clear(),
            ("super", _) => _ = current.pop(),
            ("self", _) => {}
            _ if is_child => current = child,
            (_, Some(import)) => {
                return resolve_path(modules, &current, &[import, &path[index + 1..]].concat());
            }
            _ => return (current, false),
        }
    }
    (current, true)
}

impl Module {
    fn add_imports(&mut self, tree: &UseTree, mut path: ItemPath, is_reexport: bool) {
        let (item, alias) = match tree {
            UseTree::Path(parent) => {
                path.push(parent.ident.to_string());
                return self.add_imports(&parent.tree, path, is_reexport);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_imports(tree, path.clone(), is_reexport);
                }
                return;
            }
            UseTree::Name(name) => (name.ident.to_string(), None),
            UseTree::Rename(rename) => (rename.ident.to_string(), Some(rename.rename.to_string())),
            UseTree::Glob(_) => ("*".into(), None),
        };
        path.extend((item != "self").then_some(item));
        self.imports.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone());
        self.used_paths.extend((!is_reexport).then_some(path));
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, _inline_module: &ItemMod) {}

    fn visit_visibility(&mut self, _visibility: &Visibility) {}

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_imports(&item.tree, Vec::new(), !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A single name is local, or its `use` has been counted.
        if path.segments.len() > 1 {
            let segments = path.segments.iter().map(|segment| segment.ident.to_string());
            self.used_paths.push(segments.collect());
        }
        syn::visit::visit_path(self, path);
    }
}
