//! Reads a Windows PE file from its headers and its import, delay-import and export tables.

use goblin::pe::options::{ParseMode, ParseOptions};
use goblin::pe::{PE, header};

use super::abi;
use super::slice::Slice;
use crate::catalog::SYMBOLS;

pub(super) fn read(bytes: &[u8]) -> goblin::error::Result<Slice> {
    // Windows loads files whose certificates or resources a strict reader refuses.
    let mut options = ParseOptions::default();
    options.parse_attribute_certificates = false;
    options.parse_resources = false;
    let pe = PE::parse_with_opts(bytes, &options).or_else(|strict| {
        let whole =
            |pe: &PE| pe.sections.iter().all(|section| data(bytes, section).len() == section.size_of_raw_data as usize);
        let lenient = PE::parse_with_opts(bytes, &options.with_parse_mode(ParseMode::Permissive));
        lenient.ok().filter(|pe| !pe.sections.is_empty() && whole(pe)).ok_or(strict)
    })?;

    let mut slice = Slice { executable: !pe.is_lib, ..Slice::default() };
    let arch = match pe.header.coff_header.machine {
        header::COFF_MACHINE_X86_64 => Some("x64"),
        header::COFF_MACHINE_X86 => Some("ia32"),
        header::COFF_MACHINE_ARM64 => Some("arm64"),
        header::COFF_MACHINE_ARM | header::COFF_MACHINE_ARMNT => Some("arm"),
        _ => None,
    };
    slice.header.arch = arch.map(str::to_owned);
    slice.header.platform = Some("win32".into());
    slice.header.soname = pe.name.map(str::to_owned);
    slice.header.needs = pe.libraries.iter().map(|&name| name.to_owned()).collect();
    let mut imports = Vec::new();
    for import in &pe.imports {
        // Winsock's functions are often imported by number, and the catalog has their names.
        let is_winsock_ordinal = import.name.starts_with("ORDINAL ")
            && ["ws2_32.dll", "wsock32.dll"].iter().any(|name| import.dll.eq_ignore_ascii_case(name));
        let known_name = if is_winsock_ordinal { SYMBOLS.winsock(import.ordinal) } else { None };
        imports.push(known_name.unwrap_or(&import.name));
    }
    for (library, symbols) in delayed_imports(&pe, bytes).unwrap_or_default() {
        slice.header.needs.push(library.to_owned());
        imports.extend(symbols);
    }
    slice.add_symbols(imports.into_iter(), pe.exports.iter().filter_map(|export| export.name), || {
        let section = pe.sections.iter().find(|section| section.name().is_ok_and(|name| name == ".data"))?;
        abi::module_version(data(bytes, section), if pe.is_64 { 8 } else { 4 }, |_| false)
    });
    Ok(slice)
}

/// Returns the bytes of a section, or nothing if they lie outside the file.
fn data<'a>(bytes: &'a [u8], section: &goblin::pe::section_table::SectionTable) -> &'a [u8] {
    abi::part(bytes, section.pointer_to_raw_data.into(), section.size_of_raw_data.into())
}

/// Returns each delay-loaded library with its symbols. Addons import Node itself this way, and goblin does not read the
/// table.
fn delayed_imports<'a>(pe: &PE, bytes: &'a [u8]) -> Option<Vec<(&'a str, Vec<&'a str>)>> {
    let bytes_at = |address: u32| {
        pe.sections.iter().take(96).find_map(|section| {
            let rest = data(bytes, section).get(address.checked_sub(section.virtual_address)? as usize..);
            rest.filter(|rest| !rest.is_empty())
        })
    };
    let word = |bytes: &[u8], offset: usize| Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
    let text =
        |bytes: &'a [u8]| std::ffi::CStr::from_bytes_until_nul(&bytes[..bytes.len().min(1024)]).ok()?.to_str().ok();

    let header = pe.header.optional_header?;
    let table = bytes_at(header.data_directories.get_delay_import_descriptor()?.virtual_address)?;
    // A descriptor has the address of the library's name at offset 4, and that of its name table at offset 16.
    // An entry of that table whose top bit is set imports by number.
    let libraries = table.chunks_exact(32).take(128).map_while(|descriptor| {
        let thunks = bytes_at(word(descriptor, 16)?)?.chunks_exact(if pe.is_64 { 8 } else { 4 }).take(8192);
        let named = thunks
            .take_while(|thunk| thunk.iter().any(|&byte| byte != 0))
            .filter(|thunk| thunk[thunk.len() - 1] < 0x80);
        let symbols = named.filter_map(|thunk| text(bytes_at(word(thunk, 0)?)?.get(2..)?)).collect();
        Some((text(bytes_at(word(descriptor, 4)?)?)?, symbols))
    });
    Some(libraries.collect())
}
