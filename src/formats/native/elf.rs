//! Reads an ELF file from its header, notes, dynamic section and dynamic symbols.

use goblin::elf::{Elf, header, program_header};
use rustc_hash::FxHashSet;

use super::abi;
use super::slice::Slice;

pub(super) fn read(bytes: &[u8]) -> goblin::error::Result<Slice> {
    let elf = Elf::parse(bytes)?;
    // A shared library may have an interpreter too, and a static PIE has none.
    let pie = elf.dynamic.as_ref().is_some_and(|dynamic| dynamic.info.flags_1 & goblin::elf::dynamic::DF_1_PIE != 0);
    let search_paths = elf.rpaths.iter().chain(&elf.runpaths).flat_map(|paths| paths.split(':'));
    let mut slice = Slice {
        executable: elf.header.e_type == header::ET_EXEC || pie || elf.interpreter.is_some() && elf.soname.is_none(),
        search_paths: search_paths.map(str::to_owned).collect(),
        ..Slice::default()
    };
    let platform = platform(&elf, bytes);
    let glibc = newest_version(&elf, "GLIBC_");
    slice.header.arch = arch(&elf).map(str::to_owned);
    slice.header.platform = Some(platform.to_owned());
    slice.header.soname = elf.soname.map(str::to_owned);
    if platform == "linux" {
        slice.header.libc = libc(&elf, glibc.is_some()).map(str::to_owned);
    }
    slice.header.glibc_min = glibc;
    slice.glibcxx_min = newest_version(&elf, "GLIBCXX_");
    slice.header.needs = elf.libraries.iter().map(|&name| name.to_owned()).collect();

    let symbols = |defined: bool| {
        let wanted = elf.dynsyms.iter().filter(move |symbol| (symbol.st_shndx != 0) == defined);
        wanted.filter_map(|symbol| elf.dynstrtab.get_at(symbol.st_name))
    };
    slice.add_symbols(symbols(false), symbols(true), || module_version(&elf, bytes));
    Ok(slice)
}

/// Returns the architecture as Node's `process.arch` names it.
fn arch(elf: &Elf) -> Option<&'static str> {
    Some(match elf.header.e_machine {
        header::EM_X86_64 => "x64",
        header::EM_386 => "ia32",
        header::EM_AARCH64 => "arm64",
        header::EM_ARM => "arm",
        header::EM_PPC64 => "ppc64",
        header::EM_PPC => "ppc",
        header::EM_S390 if elf.is_64 => "s390x",
        header::EM_S390 => "s390",
        header::EM_RISCV if elf.is_64 => "riscv64",
        header::EM_LOONGARCH => "loong64",
        header::EM_MIPS => match (elf.is_64, elf.little_endian) {
            (true, true) => "mips64el",
            (false, true) => "mipsel",
            _ => "mips",
        },
        _ => return None,
    })
}

/// Returns the operating system, going by the notes, then the OS ABI, then the needed libraries.
fn platform(elf: &Elf, bytes: &[u8]) -> &'static str {
    let notes = elf.iter_note_headers(bytes).into_iter().flatten().map_while(Result::ok);
    let noted = notes.take(64).find_map(|note| match note.name {
        "Android" => Some("android"),
        "FreeBSD" => Some("freebsd"),
        "OpenBSD" => Some("openbsd"),
        "NetBSD" => Some("netbsd"),
        "OHOS" => Some("openharmony"),
        _ => None,
    });
    noted.unwrap_or(match elf.header.e_ident[header::EI_OSABI] {
        header::ELFOSABI_FREEBSD => "freebsd",
        header::ELFOSABI_OPENBSD => "openbsd",
        header::ELFOSABI_NETBSD => "netbsd",
        header::ELFOSABI_SOLARIS => "sunos",
        _ if elf.libraries.contains(&"libc.so.7") => "freebsd",
        _ if elf.libraries.contains(&"liblog.so") => "android",
        _ => "linux",
    })
}

/// Returns the C library that a Linux file is linked against, if the file shows it.
fn libc(elf: &Elf, needs_glibc_version: bool) -> Option<&'static str> {
    let mut names = elf.libraries.iter().copied().chain(elf.interpreter.map(crate::support::path::name));
    if needs_glibc_version || names.clone().any(|name| name == "libc.so.6" || name.starts_with("ld-linux")) {
        Some("glibc")
    } else if names.any(|name| name == "libc.so" || name.starts_with("libc.musl-") || name.starts_with("ld-musl-")) {
        Some("musl")
    } else {
        None
    }
}

/// Returns the highest symbol version with this prefix that the file needs, which is that of the oldest library that
/// can serve it.
fn newest_version(elf: &Elf, prefix: &str) -> Option<String> {
    let mut versions = Vec::new();
    for need in elf.verneed.as_ref()?.iter().take(1024) {
        // libgcc has a version `GLIBC_2.0` of its own, on musl too.
        if elf.dynstrtab.get_at(need.vn_file).is_some_and(|file| !file.starts_with("libgcc")) {
            let names = need.iter().take(1024).filter_map(|aux| elf.dynstrtab.get_at(aux.vna_name));
            versions.extend(names.filter_map(|name| name.strip_prefix(prefix)).map(|version| match version {
                // Packed relocations have a version without a number, which came with glibc 2.36.
                "ABI_DT_RELR" => "2.36",
                numbered => numbered,
            }));
        }
    }
    let numbers = |version: &str| version.split('.').map(|part| part.parse::<u32>().ok()).collect::<Option<Vec<_>>>();
    let (_, highest) = versions.into_iter().filter_map(|version| Some((numbers(version)?, version))).max()?;
    Some(highest.to_owned())
}

/// Searches the writable segments for the addon's ABI version.
fn module_version(elf: &Elf, bytes: &[u8]) -> Option<String> {
    let relocated: FxHashSet<u64> = elf.dynrelas.iter().chain(elf.dynrels.iter()).map(|reloc| reloc.r_offset).collect();
    let writable =
        elf.program_headers.iter().filter(|segment| segment.p_type == program_header::PT_LOAD && segment.is_write());
    writable.take(8).find_map(|segment| {
        let (data, width) = (abi::part(bytes, segment.p_offset, segment.p_filesz), if elf.is_64 { 8 } else { 4 });
        abi::module_version(data, width, |offset| relocated.contains(&segment.p_vaddr.wrapping_add(offset as u64)))
    })
}
