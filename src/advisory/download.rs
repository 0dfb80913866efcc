//! Fetches a zip of advisories. The file on disk is replaced only by one that has been read to its end and holds advisories.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use ureq::http::{StatusCode, Uri, header};

use super::database::{Data, Database, DatabaseError, Unreadable};
use crate::limits;
use crate::support::digest::Digest;
use crate::support::{http, store};

pub enum Download {
    Fetched(Data),
    /// The server says that the file on disk is still current.
    Unchanged(Data),
}

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("it is no URL that starts with https:// or http://")]
    InvalidUrl,
    #[error(transparent)]
    Http(#[from] ureq::Error),
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("{} in it cannot be read ({})", .0.file, .0.cause)]
    Damaged(Unreadable),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Database(#[from] DatabaseError),
}

/// What the server said of the file on disk, by which it can tell whether that is still current.
#[derive(Default, Serialize, Deserialize)]
struct Validators {
    /// The digest of the URL, which may hold a password.
    url: String,
    etag: Option<String>,
    last_modified: Option<String>,
}

/// Brings the zip at `file` up to date from `url`. The folder of the file also serves as the cache of [`Database::open`].
pub fn download(url: &str, file: &Path) -> Result<Download, DownloadError> {
    let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    let uri = uri.ok_or(DownloadError::InvalidUrl)?;
    let folder = store::Folder::create(store::folder_of(file), &[])?;
    let (validators_file, url_digest) = (file.with_extension("validators"), Digest::of(url.as_bytes()).hex());
    let saved = store::read(&validators_file, limits::MANIFEST_BYTES).ok();
    let saved = saved.and_then(|bytes| serde_json::from_slice::<Validators>(&bytes).ok());
    // A file that is damaged must be fetched again, whatever the server thinks of it.
    let current =
        Database::open(file, Some(folder.path())).ok().filter(|database| database.data().unreadable.is_empty());
    let saved = saved.filter(|saved| saved.url == url_digest && current.is_some()).unwrap_or_default();

    let mut request = http::downloader(limits::DOWNLOAD_SECONDS).get(uri);
    for (name, value) in [(header::IF_NONE_MATCH, saved.etag), (header::IF_MODIFIED_SINCE, saved.last_modified)] {
        if let Some(value) = value {
            request = request.header(name, value);
        }
    }
    let (head, mut body) = request.call()?.into_parts();
    match (head.status, current) {
        (StatusCode::NOT_MODIFIED, Some(current)) => return Ok(Download::Unchanged(current.data().clone())),
        (StatusCode::OK, _) => {}
        (status, _) => return Err(DownloadError::Status(status)),
    }

    let mut content = body.with_config().limit(limits::DOWNLOAD_BYTES).reader();
    let fetched = store::write_beside(file, true, |out| io::copy(&mut content, out).map(drop))?;
    let data = Database::open(fetched.path(), None)?.data().clone();
    if let Some(first) = data.unreadable.first() {
        return Err(DownloadError::Damaged(first.clone()));
    }
    fetched.persist(file).map_err(|error| error.error)?;
    let value = |name| Some(head.headers.get(name)?.to_str().ok()?.to_owned());
    let validators =
        Validators { url: url_digest, etag: value(header::ETAG), last_modified: value(header::LAST_MODIFIED) };
    store::replace(&validators_file, false, |out| Ok(serde_json::to_writer(out, &validators)?))?;
    Ok(Download::Fetched(data))
}
