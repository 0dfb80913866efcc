use goblin::pe::options::{ParseMode, ParseOptions};
use goblin::pe::{PE, header};

use super::{Slice, abi};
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
    for import in &pe.imports {
        let numbered = import.name.starts_with("ORDINAL ")
            && ["ws2_32.dll", "wsock32.dll"].iter().any(|name| import.dll.eq_ignore_ascii_case(name));
        slice.import(SYMBOLS.winsock(import.ordinal).filter(|_| numbered).unwrap_or(&import.name));
    }
    let delayed = delayed_imports(&pe, bytes).unwrap_or_default();
    for (library, symbols) in &delayed {
        slice.header.needs.push((*library).to_owned());
        symbols.iter().for_each(|symbol| slice.import(symbol));
    }
    pe.exports.iter().filter_map(|export| export.name).for_each(|name| slice.export(name));

    let mut imported = pe
        .imports
        .iter()
        .map(|import| &*import.name)
        .chain(delayed.iter().flat_map(|(_, symbols)| symbols.iter().copied()));
    if !slice.registers && imported.any(|name| name == "node_module_register") {
        let section = pe.sections.iter().find(|section| section.name().is_ok_and(|name| name == ".data"));
        let version = section
            .and_then(|section| abi::module_version(data(bytes, section), if pe.is_64 { 8 } else { 4 }, |_| false));
        slice.header.abi = version.or(slice.header.abi);
    }
    Ok(slice)
}

fn data<'a>(bytes: &'a [u8], section: &goblin::pe::section_table::SectionTable) -> &'a [u8] {
    abi::part(bytes, section.pointer_to_raw_data.into(), section.size_of_raw_data.into())
}

/// Each delay-loaded library with its symbols. Addons import Node itself this way, and goblin does not read the table.
fn delayed_imports<'a>(pe: &PE, bytes: &'a [u8]) -> Option<Vec<(&'a str, Vec<&'a str>)>> {
    let at = |address: u32| {
        pe.sections.iter().take(96).find_map(|section| {
            data(bytes, section)
                .get(address.checked_sub(section.virtual_address)? as usize..)
                .filter(|rest| !rest.is_empty())
        })
    };
    let word = |bytes: &[u8], offset: usize| Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
    let text =
        |bytes: &'a [u8]| std::ffi::CStr::from_bytes_until_nul(&bytes[..bytes.len().min(1024)]).ok()?.to_str().ok();

    let header = pe.header.optional_header?;
    let table = at(header.data_directories.get_delay_import_descriptor()?.virtual_address)?;
    let libraries = table.chunks_exact(32).take(128).map_while(|descriptor| {
        let thunks = at(word(descriptor, 16)?)?.chunks_exact(if pe.is_64 { 8 } else { 4 }).take(8192);
        let named = thunks
            .take_while(|thunk| thunk.iter().any(|&byte| byte != 0))
            .filter(|thunk| thunk[thunk.len() - 1] < 0x80);
        let symbols = named.filter_map(|thunk| text(at(word(thunk, 0)?)?.get(2..)?)).collect();
        Some((text(at(word(descriptor, 4)?)?)?, symbols))
    });
    Some(libraries.collect())
}
