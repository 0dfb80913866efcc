//! The trees that the benchmark derives from the given one.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use node_scan::js::Dialect;

/// Every regular file under a folder, sorted.
pub fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.file_type()? {
                kind if kind.is_dir() && entry.file_name() != ".git" => pending.push(entry.path()),
                kind if kind.is_file() => files.push(entry.path()),
                _ => {}
            }
        }
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

fn twin(file: &Path, from: &Path, to: &Path) -> io::Result<PathBuf> {
    let twin = to.join(file.strip_prefix(from).map_err(io::Error::other)?);
    twin.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(twin)
}

fn scripts(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_script = |file: &PathBuf| {
        file.extension().is_some_and(|extension| extension == "js" || extension == "cjs" || extension == "mjs")
    };
    Ok(files(folder)?.into_iter().filter(is_script).collect())
}

/// Every tenth JavaScript file.
pub fn tenth(from: &Path, to: &Path) -> io::Result<()> {
    scripts(from)?.iter().step_by(10).try_for_each(|file| fs::copy(file, twin(file, from, to)?).map(drop))
}

/// A repository of 1,000 files: the service among the fixtures, and JavaScript files spread evenly over the tree as its sources.
pub fn repository(from: &Path, to: &Path) -> io::Result<()> {
    let service = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/repos/service");
    let (own, scripts) = (files(&service)?, scripts(from)?);
    own.iter().try_for_each(|file| fs::copy(file, twin(file, &service, to)?).map(drop))?;
    let wanted = 1_000 - own.len();
    for (number, file) in scripts.iter().step_by((scripts.len() / wanted).max(1)).cycle().take(wanted).enumerate() {
        let folder = to.join(format!("src/part-{}", number / 20));
        fs::create_dir_all(&folder)?;
        fs::copy(file, folder.join(format!("{number}{}.js", if number % 5 == 0 { ".test" } else { "" })))?;
    }
    Ok(())
}

/// Ten copies, in each of which every piece of code ends differently, so that none is analysed for another.
pub fn ten(from: &Path, to: &Path) -> io::Result<()> {
    for file in files(from)? {
        let (name, bytes) = (file.to_string_lossy(), fs::read(&file)?);
        let map = serde_json::from_slice::<serde_json::Value>(if name.ends_with("js.map") { &bytes } else { &[] }).ok();
        for copy in 0..10 {
            let (twin, mark) = (twin(&file, from, &to.join(copy.to_string()))?, format!("\n// copy {copy}\n"));
            if let Some(mut map) = map.clone() {
                for content in
                    map.get_mut("sourcesContent").and_then(|contents| contents.as_array_mut()).into_iter().flatten()
                {
                    *content = content.as_str().map(|text| format!("{text}{mark}")).into();
                }
                fs::write(twin, map.to_string())?;
            } else if Dialect::of(&name).is_some() {
                fs::write(twin, [&bytes, mark.as_bytes()].concat())?;
            } else {
                fs::hard_link(&file, &twin).or_else(|_| fs::write(&twin, &bytes))?;
            }
        }
    }
    Ok(())
}
