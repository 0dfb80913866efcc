//! Turns the path that a user names into a tree. It may be a folder, a single file, an archive or a container image.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::archive::{self, Format, Member, Spool};
use super::content::{self, Content, File};
use super::problem::ambiguous_archive;
use super::tree::{Item, Tree};
use super::{disk, pnp};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::{path, text};

/// Turns a problem with the input as a whole into an error, since there is no scan to report it in.
fn input_error(problem: Problem) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.message)
}

impl Tree {
    /// Lists an input on the threads of the current pool.
    pub(crate) fn from_path(input: &Path) -> io::Result<Self> {
        let real = input.canonicalize()?;
        let metadata = real.metadata()?;
        if metadata.is_dir() {
            return Self::from_folder(&real)?.unpack(&Spool::default());
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is neither a folder nor a regular file; save it to a file first"));
        }
        let name = path::escape(input.file_name().unwrap_or_default().as_bytes());
        let content = Content::Stored(content::open_on_disk(&real)?.into(), 0);
        Self::from_file(File { path: path::child("/", &name).into(), size: metadata.len(), content }, Some(&real))
    }

    fn from_folder(root: &Path) -> io::Result<Self> {
        Ok(Self::from_items(root.to_owned(), disk::list(root)?))
    }

    /// Returns the entries of `file` if it is an archive, and else a tree of that one file.
    /// `on_disk` is where the file lies, unless it is in memory.
    pub(super) fn from_file(file: File, on_disk: Option<&Path>) -> io::Result<Self> {
        let opened = file.open(Path::new("")).map_err(input_error)?;
        let spool = Spool::default();
        let format = Format::detect(&opened).map_err(input_error)?;
        // npm skips whatever it cannot read at the start of a tarball, and unpacks the entries that follow.
        let is_named_tar = [".tgz", ".tar.gz", ".tar"].iter().any(|ending| file.path.ends_with(ending));
        let mut items = Vec::new();
        if is_named_tar && matches!(format, None | Some(Format::Zip | Format::Asar)) {
            let message = "it is named like a tar archive, but does not start like one; check or rename the file";
            items.push(Item::Problem("/".to_owned(), ambiguous_archive(message)));
        }
        let listed = match format {
            None => {
                items.push(Item::File(file));
                return Ok(Self::from_items(PathBuf::new(), items));
            }
            Some(Format::Asar) => {
                let unpacked = match on_disk.map(|asar| asar.with_added_extension("unpacked")) {
                    Some(folder) if folder.is_dir() && !folder.is_symlink() => Self::from_folder(&folder)?,
                    _ => Self::default(),
                };
                archive::read_asar(opened, "/", &|inner| {
                    let file = unpacked.file(inner)?;
                    Some(Member::File(file.size, Content::Disk(Some(file.disk_path(&unpacked.root)))))
                })
            }
            Some(format) => archive::read(opened, format, "/", &spool),
        };
        spool.check().map_err(input_error)?;
        items.extend(listed.map_err(input_error)?);
        Self::from_items(PathBuf::new(), items).unpack(&spool)
    }

    /// Replaces a saved image with the file system of its container, and then mounts the archives that run in place.
    fn unpack(self, spool: &Spool) -> io::Result<Self> {
        let image = archive::read_image(&self, spool);
        let tree = image.map(|image| image.unwrap_or(self).with_mounts(spool));
        spool.check().and(tree).map_err(input_error)
    }

    /// Adds the files that Node or Electron reads out of archives in place: each `.asar`, and the zips of Yarn's
    /// Plug'n'Play. They appear under `<archive>!/`.
    pub(super) fn with_mounts(mut self, spool: &Spool) -> Self {
        let (table, mut items) = self.read_pnp_tables();
        let asars = self.files().iter().filter(|file| file.path.ends_with(".asar"));
        let archives: Vec<&File> = asars.chain(table.zips().into_iter().filter_map(|zip| self.file(zip))).collect();
        items.par_extend(archives.par_iter().flat_map_iter(|file| {
            self.mount(file, spool).unwrap_or_else(|problem| vec![Item::Problem(file.path.to_string(), problem)])
        }));
        self.pnp = table;
        self.with_items(items)
    }

    /// Lists an asar or zip archive that is a file of this tree.
    fn mount(&self, file: &File, spool: &Spool) -> Result<Vec<Item>, Problem> {
        let opened = self.open(file)?;
        let root = format!("{}!", file.path);
        if file.path.ends_with(".asar") {
            archive::read_asar(opened, &root, &|inner| Some(Member::Link(format!("{}.unpacked{inner}", file.path))))
        } else {
            archive::read(opened, Format::Zip, &root, spool)
        }
    }

    /// Returns the merged Plug'n'Play tables of all projects in the tree, and the problems with them.
    fn read_pnp_tables(&self) -> (pnp::PnpTable, Vec<Item>) {
        let mut table = pnp::PnpTable::default();
        let mut problems = Vec::new();
        let is_loader = |file: &&File| file.path.ends_with("/.pnp.cjs") && !file.path.contains("/node_modules/");
        for loader in self.files().iter().filter(is_loader) {
            let folder = path::parent(&loader.path);
            let data = self.file(&path::child(folder, ".pnp.data.json")).unwrap_or(loader);
            let bytes = self.read(data, limits::LOCKFILE_BYTES, Code::PnpUnread);
            if let Err(problem) = bytes.and_then(|bytes| table.add(folder, &text::decode(&bytes))) {
                problems.push(Item::Problem(data.path.to_string(), problem));
            }
        }
        (table, problems)
    }
}
