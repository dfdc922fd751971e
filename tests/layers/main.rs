//! Checks that imports run one way between the layers, the service's features and the files.

mod import_graph;

use std::{fs, path::PathBuf};

use self::import_graph::{ImportGraph, build_import_graph};

/// The layers of `shared/src`, from top to bottom. A module may use its own layer and lower ones.
/// Any other top-level module is a utility, which is below all of them.
const LAYERS: &[&str] =
    &["lambda", "http", "service", "db", "aws", "push_transport", "auth", "model"];

fn get_repository_path(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn list_layer_violations(graph: &ImportGraph) -> Vec<String> {
    let get_depth = |module: &str| {
        let layer = module.split("::").next();
        LAYERS.iter().position(|&name| Some(name) == layer).unwrap_or(LAYERS.len())
    };
    let edges = graph.iter().flat_map(|(from, targets)| targets.iter().map(move |to| (from, to)));
    let violations = edges.filter(|(from, to)| get_depth(to) < get_depth(from));
    violations.map(|(from, to)| format!("{from} -> {to}")).collect()
}

/// Merges each module into its ancestor with at most `depth` path segments.
fn merge_modules(graph: &ImportGraph, depth: usize) -> ImportGraph {
    let truncate = |module: &String| module.split("::").take(depth).collect::<Vec<_>>().join("::");
    let mut merged = ImportGraph::new();
    for (module, targets) in graph {
        let module = truncate(module);
        let targets = targets.iter().map(truncate).filter(|target| *target != module);
        merged.entry(module.clone()).or_default().extend(targets);
    }
    merged
}

/// Returns the modules along one cycle, beginning and ending with the same one.
fn find_cycle(mut graph: ImportGraph) -> Option<Vec<String>> {
    // After the modules without dependencies are removed, every remaining path leads to a cycle.
    while let Some((leaf, _)) = graph.iter().find(|(_, targets)| targets.is_empty()) {
        let leaf = leaf.clone();
        graph.remove(&leaf);
        graph.values_mut().for_each(|targets| _ = targets.remove(&leaf));
    }
    let mut path = vec![graph.keys().next()?.clone()];
    loop {
        let next = graph[path.last()?].first()?.clone();
        let start = path.iter().position(|module| *module == next);
        path.push(next);
        if let Some(start) = start {
            return Some(path.split_off(start));
        }
    }
}

#[test]
fn shared_layers_import_downwards_only() {
    let graph = build_import_graph(&get_repository_path("shared/src"));
    assert!(merge_modules(&graph, 1)["service"].contains("db"), "the graph lacks its edges");
    assert_eq!(list_layer_violations(&graph), [""; 0]);
}

#[test]
fn no_crate_has_a_cycle_between_files_or_directories() {
    let functions = fs::read_dir(get_repository_path("functions")).unwrap();
    let others = ["shared", "shared/archive", "shared/lua-compiler", "shared/schema", "local"];
    let crates =
        functions.map(|entry| entry.unwrap().path()).chain(others.map(get_repository_path));
    let mut cycles = Vec::new();
    for directory in crates {
        let graph = build_import_graph(&directory.join("src"));
        for depth in [1, 2, usize::MAX] {
            let cycle = find_cycle(merge_modules(&graph, depth));
            cycles.extend(cycle.map(|cycle| format!("{}: {cycle:?}", directory.display())));
        }
    }
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn upward_import_and_cycle_are_found_through_a_reexport() {
    let directory = tempfile::tempdir().unwrap();
    let files = [
        ("lib.rs", "mod http; mod model; pub use http::App;"),
        ("http.rs", "use crate::model::{self, Id}; pub struct App(Id);"),
        ("model.rs", "pub struct Id; fn get_app() -> Option<crate::App> { None }"),
    ];
    for (name, text) in files {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let graph = build_import_graph(directory.path());
    assert_eq!(list_layer_violations(&graph), ["model -> http"]);
    assert_eq!(find_cycle(graph).unwrap(), ["http", "model", "http"]);
}
