fn main() {
    // `include_dir!` embeds `web/`, but does not make Cargo rebuild when a file is added there.
    println!("cargo::rerun-if-changed=web");
}
