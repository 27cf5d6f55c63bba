//! Compiles the `.proto` files with protox, so that the build needs no `protoc`.

use std::{error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=protos");
    let mut files =
        fs::read_dir("protos")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    tonic_prost_build::configure().bytes(".").compile_fds(protox::compile(files, ["protos"])?)?;
    Ok(())
}
