//! From what a user names to a tree: a folder, one file, an archive or an image.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::archive::{self, Spool};
use super::content::{Content, File};
use super::{Item, Tree, disk, pnp};
use crate::record::Problem;
use crate::support::path;

fn refused(problem: Problem) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.message)
}

impl Tree {
    /// Lists an input on the threads of the current pool.
    pub(crate) fn from_path(input: &Path) -> io::Result<Self> {
        let real = input.canonicalize()?;
        let metadata = real.metadata()?;
        if metadata.is_dir() {
            let items = disk::list(&real)?;
            return Self::from_items(real, items).unwrapped(&Spool::default());
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is neither a folder nor a regular file; save it to a file first"));
        }
        let name = path::escape(input.file_name().unwrap_or_default().as_bytes());
        let file = File {
            path: path::child("/", &name).into(),
            size: metadata.len(),
            content: Content::Stored(disk::open(&real)?.into(), 0),
        };
        Self::from_file(file, Some(&real))
    }

    /// `place` is where the file lies on disk, if it does.
    pub(super) fn from_file(file: File, place: Option<&Path>) -> io::Result<Self> {
        let (opened, spool) = (file.open(Path::new("")).map_err(refused)?, Spool::default());
        let items = match archive::sniff(&opened).map_err(refused)? {
            None => return Ok(Self::from_items(PathBuf::new(), vec![Item::File(file)])),
            Some(archive::Kind::Asar) => {
                let beside = place
                    .map(|place| place.with_added_extension("unpacked"))
                    .filter(|beside| beside.symlink_metadata().is_ok_and(|it| it.is_dir()));
                let unpacked = beside
                    .map(|root| disk::list(&root).map(|items| Self::from_items(root, items)))
                    .transpose()?
                    .unwrap_or_default();
                archive::read_asar(opened, "/", |inner| {
                    let file = unpacked.file(inner)?;
                    let on_disk = file.raw_path().cloned().unwrap_or_else(|| unpacked.root.join(&file.path[1..]));
                    Some(archive::Node::File(file.size, Content::Disk(Some(on_disk))))
                })
            }
            Some(kind) => archive::read(opened, kind, "/", &spool),
        };
        Self::from_items(PathBuf::new(), items.map_err(refused)?).unwrapped(&spool)
    }

    /// The file system of the image that this tree is the saved form of, or else the tree itself.
    fn unwrapped(self, spool: &Spool) -> io::Result<Self> {
        let tree = match archive::read_image(&self, spool).map_err(refused)? {
            Some((items, launch)) => Self { launch, ..Self::from_items(PathBuf::new(), items) },
            None => self,
        };
        Ok(tree.with_mounts(spool))
    }

    /// Adds what Node or Electron reads out of archives in place: each `.asar`, and the zips of Yarn's Plug'n'Play.
    pub(super) fn with_mounts(mut self, spool: &Spool) -> Self {
        let (plugged, mut items) = pnp::read(&self);
        let asars = self.files.iter().filter(|file| file.path.ends_with(".asar"));
        let archives: Vec<&File> = asars.chain(plugged.zips().into_iter().filter_map(|zip| self.file(zip))).collect();
        let mount = |file: &&File| {
            let (root, unpacked) = (format!("{}!", file.path), format!("{}.unpacked", file.path));
            let items = self.open(file).and_then(|opened| match file.path.ends_with(".asar") {
                true => {
                    archive::read_asar(opened, &root, |inner| Some(archive::Node::Link(format!("{unpacked}{inner}"))))
                }
                false => archive::read(opened, archive::Kind::Zip, &root, spool),
            });
            items.unwrap_or_else(|problem| vec![Item::Problem(file.path.to_string(), problem)])
        };
        items.par_extend(archives.par_iter().flat_map_iter(mount));
        self.plugged = plugged;
        self.with(items)
    }
}
