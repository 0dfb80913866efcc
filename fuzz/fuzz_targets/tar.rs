//! Tar headers and the way in which npm unpacks them. Checksums are repaired, so that a changed header is still read.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut archive = data.to_vec();
    for block in archive.as_chunks_mut::<512>().0.iter_mut().filter(|block| block[257..].starts_with(b"ustar")) {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().map(|&byte| u32::from(byte)).sum();
        block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    node_scan_fuzz::scan_input(&archive);
});
