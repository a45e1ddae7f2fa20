//! Where a Fast DDS library is probed. Anyone may have made the file, so it is only read, never mapped.

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use object::elf::{DT_SONAME, FileHeader64, SHF_EXECINSTR, SHT_DYNSYM, STT_FUNC};
use object::read::StringTable;
use object::read::elf::{Dyn, FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian, ReadRef, SectionIndex};
use rosmon_common::probe::Layout;

/// Each takes a sample as it enters a writer's history: a reliable writer's, and a best-effort one's.
/// Their namespace differs between versions.
const FUNCTIONS: [&str; 2] = [
    "rtps14StatefulWriter30unsent_change_added_to_historyEPNS1_13CacheChange_t",
    "rtps15StatelessWriter30unsent_change_added_to_historyEPNS1_13CacheChange_t",
];
/// Linux would step through this in a second trap, but it emulates the `push` that follows.
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
/// Fast DDS has about 10,000 symbols, of at most 2 KiB.
const MAX_SYMBOLS: usize = 200_000;
const MAX_NAME_BYTES: usize = 256;
const ENDIAN: LittleEndian = LittleEndian;

type Sections<'a, R> = SectionTable<'a, FileHeader64<LittleEndian>, R>;

#[derive(Debug, PartialEq, Eq)]
pub struct Library {
    pub version: (u32, u32),
    pub layout: Layout,
    /// In the file.
    pub offsets: Vec<u64>,
}

pub fn is_fast_dds(file_name: &[u8]) -> bool {
    let rest = [&b"libfastrtps"[..], b"libfastdds"].map(|it| file_name.strip_prefix(it));
    matches!(
        rest,
        [Some([b'.' | b'-', ..]), _] | [_, Some([b'.' | b'-', ..])]
    )
}

impl Library {
    pub fn read<'a>(file: impl ReadRef<'a>) -> Result<Self> {
        let header =
            FileHeader64::<LittleEndian>::parse(file).context("it is no 64-bit library")?;
        let sections = header.sections(header.endian()?, file)?;
        let (major, minor) = version(&sections, file).context("it does not state its version")?;
        let layout = Layout::of_version(major, minor)
            .with_context(|| format!("rosmon does not know Fast DDS {major}.{minor}"))?;
        Ok(Self {
            version: (major, minor),
            layout,
            offsets: offsets(&sections, file)?,
        })
    }
}

/// A table of texts, in one read.
fn names<'a, R: ReadRef<'a>>(
    sections: &Sections<'a, R>,
    index: SectionIndex,
    file: R,
) -> Result<&'a [u8]> {
    Ok(sections.section(index)?.data(ENDIAN, file)?)
}

/// From the library's own name, as in `libfastrtps.so.2.14`. A copy may be called anything.
fn version<'a, R: ReadRef<'a>>(sections: &Sections<'a, R>, file: R) -> Option<(u32, u32)> {
    let (entries, index) = sections.dynamic(ENDIAN, file).ok()??;
    let names = names(sections, index, file).ok()?;
    let entry = entries.iter().find(|it| it.d_tag(ENDIAN) == DT_SONAME)?;
    let name = entry.string(ENDIAN, StringTable::new(names, 0, names.len() as u64));
    let (_, version) = str::from_utf8(name.ok()?).ok()?.split_once(".so.")?;
    let mut numbers = version.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn offsets<'a, R: ReadRef<'a>>(sections: &Sections<'a, R>, file: R) -> Result<Vec<u64>> {
    let symbols = sections.symbols(ENDIAN, file, SHT_DYNSYM)?;
    ensure!(symbols.len() <= MAX_SYMBOLS, "it has too many symbols");
    let names = names(sections, symbols.string_section(), file)?;
    let offset = |function: &str| {
        let finder = memmem::Finder::new(function);
        let symbol = symbols.iter().find(|it| {
            let rest = names.get(it.st_name(ENDIAN) as usize..).unwrap_or_default();
            let start = &rest[..rest.len().min(MAX_NAME_BYTES)];
            let name = &start[..memchr::memchr(0, start).unwrap_or(start.len())];
            it.st_type() == STT_FUNC
                && name.starts_with(b"_ZN8eprosima")
                && finder.find(name).is_some()
        })?;
        let section = (sections.section(SectionIndex(symbol.st_shndx(ENDIAN).into()))).ok()?;
        let within = symbol
            .st_value(ENDIAN)
            .checked_sub(section.sh_addr(ENDIAN))?;
        let is_code = section.sh_flags(ENDIAN) & u64::from(SHF_EXECINSTR) != 0;
        let offset = section.sh_offset(ENDIAN).checked_add(within)?;
        let first = file.read_bytes_at(offset, ENDBR64.len() as u64).ok()?;
        let skipped = if first == ENDBR64 { first.len() } else { 0 };
        (is_code && within < section.sh_size(ENDIAN)).then_some(offset + skipped as u64)
    };
    let offsets: Option<_> = FUNCTIONS.into_iter().map(offset).collect();
    offsets.context("it lacks the functions that are probed")
}
