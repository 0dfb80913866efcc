//! Native and WASM files, written from scratch.

/// `bytes` with each number appended in little-endian order, at the given width.
fn put(bytes: &mut Vec<u8>, width: usize, numbers: &[u64]) {
    numbers.iter().for_each(|number| bytes.extend(&number.to_le_bytes()[..width]));
}

/// A table of C strings, with the offset of each.
fn strings(names: &[&str]) -> (Vec<u8>, Vec<u64>) {
    let mut table = vec![0];
    let offsets = names.iter().map(|name| (table.len() as u64, table.extend(name.bytes().chain([0]))).0).collect();
    (table, offsets)
}

#[derive(Clone, Copy, Default)]
pub struct Library<'a> {
    pub name: Option<&'a str>,
    pub needs: &'a [&'a str],
    pub search: Option<&'a str>,
    pub imports: &'a [&'a str],
    pub exports: &'a [&'a str],
    /// ELF only: the versions that it asks of the first needed library.
    pub versions: &'a [&'a str],
    /// ELF only: the version in a static `node_module`.
    pub module_version: Option<u32>,
}

pub const ADDON: Library = Library {
    name: None,
    needs: &[],
    search: None,
    imports: &[],
    exports: &["napi_register_module_v1"],
    versions: &[],
    module_version: None,
};

impl Library<'_> {
    /// An x86-64 shared object: one writable segment, and the sections that describe it.
    pub fn elf(&self) -> Vec<u8> {
        let names =
            [self.imports, self.exports, self.needs, self.versions, self.name.as_slice(), self.search.as_slice()]
                .concat();
        let (table, offsets) = strings(&names);
        let at = |name: &str| offsets[names.iter().position(|known| *known == name).unwrap()];
        let mut file = vec![0; 64 + 2 * 56];
        let mut append = |bytes: &[u8]| {
            file.resize(file.len().next_multiple_of(8), 0);
            (file.len() as u64, file.extend(bytes)).0
        };

        let mut symbols = vec![0; 24];
        for (section, name) in
            self.imports.iter().map(|name| (0, name)).chain(self.exports.iter().map(|name| (1, name)))
        {
            put(&mut symbols, 4, &[at(name), 0x12 | section << 16, 0, 0, 0, 0]);
        }
        let (mut hash, mut needed, mut module) = (Vec::new(), Vec::new(), Vec::new());
        put(&mut hash, 4, &[0, symbols.len() as u64 / 24]);
        if let (Some(library), false) = (self.needs.first(), self.versions.is_empty()) {
            put(&mut needed, 4, &[1 | (self.versions.len() as u64) << 16, at(library), 16, 0]);
            self.versions.iter().for_each(|version| put(&mut needed, 4, &[0, 0, at(version), 16]));
        }
        self.module_version
            .into_iter()
            .for_each(|version| put(&mut module, 8, &[version.into(), 0, 0x1000, 0x2000, 0, 0x3000, 0, 0]));
        let (table_at, symbols_at, hash_at, needed_at, _) =
            (append(&table), append(&symbols), append(&hash), append(&needed), append(&module));

        let mut dynamic = Vec::new();
        self.needs.iter().for_each(|name| put(&mut dynamic, 8, &[1, at(name)]));
        self.name.iter().for_each(|name| put(&mut dynamic, 8, &[14, at(name)]));
        self.search.iter().for_each(|path| put(&mut dynamic, 8, &[29, at(path)]));
        put(&mut dynamic, 8, &[5, table_at, 10, table.len() as u64, 6, symbols_at, 11, 24, 4, hash_at, 0, 0]);
        let dynamic_at = append(&dynamic);
        let mut sections = vec![0; 64];
        put(&mut sections, 8, &[3 << 32, 0, table_at, table_at, table.len() as u64, 0, 1, 0]);
        put(
            &mut sections,
            8,
            &[
                0x6fff_fffe << 32,
                0,
                needed_at,
                needed_at,
                needed.len() as u64,
                1 | u64::from(!needed.is_empty()) << 32,
                8,
                0,
            ],
        );
        let sections_at = append(&sections);

        let mut header = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\x3e\0\x01\0\0\0".to_vec();
        put(&mut header, 8, &[0, 64, sections_at]);
        put(&mut header, 2, &[0, 0, 64, 56, 2, 64, 3, 1]);
        put(&mut header, 8, &[1 | 6 << 32, 0, 0, 0, sections_at, sections_at, 8]);
        put(
            &mut header,
            8,
            &[2 | 6 << 32, dynamic_at, dynamic_at, dynamic_at, dynamic.len() as u64, dynamic.len() as u64, 8],
        );
        file[..header.len()].copy_from_slice(&header);
        file
    }

    /// A 64-bit Mach-O bundle for a CPU type: 7 is x64, 12 is arm64.
    pub fn macho(&self, cpu: u64) -> Vec<u8> {
        let mut commands = Vec::new();
        let named =
            self.needs.iter().map(|name| (0xc, 24, name)).chain(self.search.iter().map(|path| (0x8000_001c, 12, path)));
        for (kind, fixed, name) in named {
            let (start, size) = (commands.len(), (fixed + name.len() + 1).next_multiple_of(8));
            put(&mut commands, 4, &[kind, size as u64, fixed as u64]);
            commands.resize(start + fixed, 0);
            commands.extend(name.bytes());
            commands.resize(start + size, 0);
        }
        let names: Vec<_> = self.imports.iter().chain(self.exports).map(|name| format!("_{name}")).collect();
        let (table, offsets) = strings(&names.iter().map(String::as_str).collect::<Vec<_>>());
        let (symbols_at, count) = (32 + commands.len() as u64 + 24, names.len() as u64);
        put(&mut commands, 4, &[2, 24, symbols_at, count, symbols_at + 16 * count, table.len() as u64]);

        let mut file = Vec::new();
        let listed = (self.needs.len() + self.search.iter().len() + 1) as u64;
        put(&mut file, 4, &[0xfeed_facf, 0x0100_0000 | cpu, 0, 8, listed, commands.len() as u64, 0, 0]);
        file.extend(commands);
        for (index, offset) in offsets.into_iter().enumerate() {
            put(&mut file, 4, &[offset, if index < self.imports.len() { 0x01 } else { 0x010f }, 0, 0]);
        }
        [file, table].concat()
    }

    /// An x64 DLL that delay-loads its imports from the first needed file, as addons do from Node.
    pub fn pe(&self) -> Vec<u8> {
        const BASE: u64 = 0x1000;
        let hinted: Vec<_> = self.imports.iter().map(|name| format!("\0\0{name}")).collect();
        let (mut data, offsets) =
            strings(&[self.needs[0]].into_iter().chain(hinted.iter().map(String::as_str)).collect::<Vec<_>>());
        let thunks = BASE + data.len() as u64;
        put(&mut data, 8, &offsets[1..].iter().map(|offset| BASE + offset).chain([0]).collect::<Vec<_>>());
        let table = BASE + data.len() as u64;
        put(&mut data, 4, &[1, BASE + offsets[0], 0, thunks, thunks, 0, 0, 0]);
        data.resize((data.len() + 32).next_multiple_of(0x200), 0);

        let mut file = b"MZ".to_vec();
        file.resize(0x3c, 0);
        put(&mut file, 4, &[0x80]);
        file.resize(0x80, 0);
        put(&mut file, 4, &[0x4550, 0x8664 | 1 << 16, 0, 0, 0, 240 | 0x2022 << 16]);
        put(
            &mut file,
            4,
            &[
                0x20b, 0, 0, 0, 0, 0, 0, 1, 0x1000, 0x200, 6, 0, 6, 0, 0x2000, 0x200, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                16,
            ],
        );
        (0..16).for_each(|directory| put(&mut file, 4, &if directory == 13 { [table, 64] } else { [0, 0] }));
        file.extend(b".rdata\0\0");
        put(&mut file, 4, &[data.len() as u64, BASE, data.len() as u64, 0x200, 0, 0, 0, 0x4000_0040]);
        file.resize(0x200, 0);
        [file, data].concat()
    }
}

pub fn universal(slices: &[Vec<u8>]) -> Vec<u8> {
    let (mut header, mut body) = (vec![0xcafe_babe, slices.len() as u32], Vec::new());
    for slice in slices {
        let cpu = u32::from_le_bytes(slice[4..8].try_into().unwrap());
        header.extend([cpu, 0, (8 + 20 * slices.len() + body.len()) as u32, slice.len() as u32, 0]);
        body.extend(slice);
    }
    header.into_iter().flat_map(u32::to_be_bytes).chain(body).collect()
}

/// A module that imports `env.log`, and exports the function `run` and a memory.
pub fn wasm() -> Vec<u8> {
    wat::parse_str(r#"(module (import "env" "log" (func)) (func (export "run")) (memory (export "memory") 1))"#)
        .unwrap()
}
