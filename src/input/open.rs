//! Turns the path that a user names into a tree. It may be a folder, a single file, an archive or a container image.

use std::io;
use std::path::{Path, PathBuf};

use super::archive::{self, Format, Member};
use super::content::{Content, File, Opened};
use super::problem::ambiguous_archive;
use super::spool::Spool;
use super::tree::{Item, Tree};
use super::{disk, pnp};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::{os, path, text};

/// Turns a problem with the input as a whole into an error, since there is no scan to report it in.
pub(super) fn input_error(problem: Problem) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.message)
}

impl Tree {
    /// Lists an input on the threads of the current pool.
    pub(crate) fn from_path(input: &Path) -> io::Result<Self> {
        let real = input.canonicalize()?;
        let metadata = real.metadata()?;
        if metadata.is_dir() {
            return Self::from_folder(&real)?.unpack();
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is neither a folder nor a regular file; save it to a file first"));
        }
        let name = path::escape(input.file_name().unwrap_or_default().as_encoded_bytes());
        let content = Content::Stored(os::open_listed(&real)?.into(), 0);
        Self::from_file(File::new(path::child("/", &name), metadata.len(), content), Some(&real))
    }

    fn from_folder(root: &Path) -> io::Result<Self> {
        Ok(Self::from_items(root.to_owned(), disk::list(root)?))
    }

    /// Returns the entries of `file` if it is an archive, and else a tree of that one file.
    /// `on_disk` is where the file lies, unless it is in memory.
    pub(super) fn from_file(file: File, on_disk: Option<&Path>) -> io::Result<Self> {
        let opened = file.open(Path::new("")).map_err(input_error)?;
        let spool = Spool::default();
        spool.allow_for(file.size);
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
                let mut tree = Self::from_items(PathBuf::new(), items);
                tree.spool = spool;
                return Ok(tree);
            }
            Some(Format::Asar) => {
                let unpacked = match on_disk.map(|asar| asar.with_added_extension("unpacked")) {
                    Some(folder) if folder.is_dir() && !folder.is_symlink() => Self::from_folder(&folder)?,
                    _ => Self::default(),
                };
                archive::read_asar(opened, "/", &spool, &|inner| {
                    let file = unpacked.file(inner)?;
                    Some(Member::File(file.size, Content::Disk(Some(file.disk_path(&unpacked.root)))))
                })
            }
            Some(format) => archive::read(opened, format, "/", &spool),
        };
        spool.check().map_err(input_error)?;
        items.extend(listed.map_err(input_error)?);
        let mut tree = Self::from_items(PathBuf::new(), items);
        tree.spool = spool;
        tree.unpack()
    }

    /// Replaces a saved image with the file system of its container, and then mounts the archives that run in place.
    fn unpack(mut self) -> io::Result<Self> {
        let image = archive::read_image(&self, &self.spool);
        if let Some(mut image) = self.spool.check().and(image).map_err(input_error)? {
            image.spool = std::mem::take(&mut self.spool);
            self = image;
        }
        let tree = self.with_mounts();
        tree.spool.check().map_err(input_error)?;
        Ok(tree)
    }

    /// Adds the files that Node or Electron reads out of archives in place: each `.asar`, and the zips of Yarn's
    /// Plug'n'Play. They appear under `<archive>!/`.
    pub(super) fn with_mounts(mut self) -> Self {
        let (table, mut items) = self.read_pnp_tables();
        let asars = self.files().iter().filter(|file| file.path.ends_with(".asar")).map(|file| (file, Format::Asar));
        let zips = table.zips().into_iter().filter_map(|zip| Some((self.file(zip)?, Format::Zip)));
        for (file, format) in asars.chain(zips).filter(|(file, _)| !self.is_opened(file)) {
            self.allow_for(file);
            match self.open(file).and_then(|opened| self.mount(&file.path, opened, format)) {
                Ok(inner) => items.extend(inner),
                Err(problem) => items.push(Item::Problem(file.path.to_string(), problem)),
            }
        }
        self.pnp = table;
        self.with_items(items)
    }

    /// Returns whether the content of an archive is part of this tree already.
    pub(super) fn is_opened(&self, archive: &File) -> bool {
        self.entries.contains_key(format!("{}!", archive.path).as_str())
    }

    /// Raises the budget for an archive that is about to be opened, unless it came out of another.
    pub(super) fn allow_for(&self, archive: &File) {
        if !matches!(archive.content, Content::Stored(..)) && !archive.path.contains("!/") {
            self.spool.allow_for(archive.size);
        }
    }

    /// Lists the archive that lies at a path of this tree.
    pub(super) fn mount(&self, path: &str, opened: Opened, format: Format) -> Result<Vec<Item>, Problem> {
        let root = format!("{path}!");
        if format == Format::Asar {
            let beside = |inner: &str| {
                let to_parent = "../".repeat(inner.matches('/').count());
                Some(Member::Link(format!("{to_parent}{}.unpacked{inner}", path::name(path))))
            };
            archive::read_asar(opened, &root, &self.spool, &beside)
        } else {
            archive::read(opened, format, &root, &self.spool)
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
