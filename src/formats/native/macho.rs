//! Reads a Mach-O file from its load commands and symbols. A universal file gives one slice for each architecture.

use goblin::error::{Error, Result};
use goblin::mach::constants::cputype;
use goblin::mach::load_command::CommandVariant;
use goblin::mach::{MachO, header};

use super::abi;
use super::slice::Slice;

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Slice>> {
    let [0xca, 0xfe, 0xba, magic, 0, 0, 0, count, ref table @ ..] = *bytes else { return Ok(vec![slice(bytes)?]) };
    // Each entry has the CPU type and subtype, then an offset and a size of 4 bytes each, or of 8.
    let (entry_size, width) = if magic == 0xbf { (32, 8) } else { (20, 4) };
    let table =
        table.get(..usize::from(count) * entry_size).ok_or(Error::Malformed("its table of slices is cut".into()))?;
    let number = |bytes: &[u8]| bytes[..width].iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let parts =
        table.chunks(entry_size).map(|entry| abi::part(bytes, number(&entry[8..]), number(&entry[8 + width..])));
    // A universal static library holds archives, which nothing loads.
    parts.filter(|part| !part.starts_with(b"!<arch>")).map(slice).collect()
}

/// Reads a Mach-O file for one architecture.
fn slice(bytes: &[u8]) -> Result<Slice> {
    let macho = MachO::parse(bytes, 0)?;
    let mut slice = Slice {
        executable: macho.header.filetype == header::MH_EXECUTE,
        search_paths: macho.rpaths.iter().map(|&path| path.to_owned()).collect(),
        ..Slice::default()
    };
    let arch = match macho.header.cputype {
        cputype::CPU_TYPE_X86_64 => Some("x64"),
        cputype::CPU_TYPE_X86 => Some("ia32"),
        cputype::CPU_TYPE_ARM64 => Some("arm64"),
        cputype::CPU_TYPE_ARM => Some("arm"),
        cputype::CPU_TYPE_POWERPC => Some("ppc"),
        cputype::CPU_TYPE_POWERPC64 => Some("ppc64"),
        _ => None,
    };
    let ios = macho.load_commands.iter().any(|command| match command.command {
        // These are the platforms iOS and iOS Simulator.
        CommandVariant::BuildVersion(build) => matches!(build.platform, 2 | 7),
        CommandVariant::VersionMinIphoneos(_) => true,
        _ => false,
    });
    slice.header.arch = arch.map(str::to_owned);
    slice.header.platform = Some(if ios { "ios" } else { "darwin" }.into());
    slice.header.soname = macho.name.map(str::to_owned);
    // The first entry stands for the file itself.
    slice.header.needs = macho.libs.iter().skip(1).map(|&name| name.to_owned()).collect();

    // A C name has one more underscore, and may have a suffix such as `$DARWIN_EXTSN`.
    let symbols = |defined: bool| {
        let all = macho.symbols().map_while(Result::ok);
        let wanted = all.filter(move |(_, symbol)| symbol.is_global() && symbol.is_undefined() != defined);
        wanted.filter_map(|(name, _)| name.strip_prefix('_')?.split('$').next())
    };
    slice.add_symbols(symbols(false), symbols(true), || {
        let segment = macho.segments.iter().find(|segment| segment.name().is_ok_and(|name| name == "__DATA"))?;
        abi::module_version(segment.data, if macho.is_64 { 8 } else { 4 }, |_| false)
    });
    Ok(slice)
}
